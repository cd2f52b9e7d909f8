"""Regular expressions for personal details and credentials, and for the code and links that only resemble them."""

import re

_SEPARATOR = r"[ .\-\u00a0\u2010-\u2015]"
# The last label of a domain is letters, which rules out `react@18.2.0` and `x@W.T`.
_EMAIL = r"""(?<![\w.+-])[\w.+-]{1,64}(?:@|\s?\[at\]\s?)
    (?:[\w-]+(?:\.|\s?\[dot\]\s?))+[^\W\d_]{2,}[\w-]*"""
_URL = r"""(?:https?://|\bwww\.|\b[a-z0-9-]{1,63}\.(?:com|org|net|io|me|gg|ly|be|tv)/)
    (?:(?!\]\()[^\s<>"`])*[^\s<>"`.,;:!?)\]']"""
_HANDLE = r"(?<![\w/])/?u/[\w-]{3,} | (?<![\w@])@(?=\w*[A-Za-z]{2})[A-Za-z_]\w{2,}(?:\.\w+)*"
_GROUPED_PHONE = rf"""\+\d{{1,3}}(?:{_SEPARATOR}?\(?\d\)?){{7,12}}
    | (?:1{_SEPARATOR})?(?:\(\d{{3}}\){_SEPARATOR}?|\d{{3}}{_SEPARATOR})\d{{3}}{_SEPARATOR}\d{{4}}"""
_PHONE = rf"""(?<![A-Za-z\d$€£])(?<!\d[.,-]) (?:{_GROUPED_PHONE}) (?![A-Za-z\d]|[.,-]\d)
    | (?<![\w$€£.,/-]) (?:0\d{{1,4}}[ -]\d{{3,4}}[ -]?\d{{3,4}} | [02-9]\d{{9,10}}) (?![\w-]|[.,]\d)"""

EMAIL = re.compile(f"(?P<EMAIL>{_EMAIL})", re.VERBOSE)
CONTACT = re.compile(f"(?P<EMAIL>{_EMAIL}) | (?P<PHONE>{_PHONE})", re.VERBOSE)
DETAIL = re.compile(
    rf"""(?P<LINK>\[(?P<label>[^\[\]\n]{{1,300}})\]\((?P<target>{_URL})\))
        | (?P<EMAIL>{_EMAIL}) | (?P<URL>{_URL}) | (?P<HANDLE>{_HANDLE}) | (?P<PHONE>{_PHONE})""",
    re.VERBOSE,
)
# Ids and file names join their parts without spaces, and a file's name loses the end of an address with its suffix.
JOINED_PHONE = re.compile(r"(?P<PHONE>(?<!\d)\d{3}([ ._-])\d{3}\2\d{4}(?!\d))")
CUT_EMAIL = re.compile(r"\w@[^\W\d]")
CREDENTIAL = re.compile(
    r"""(?P<TOKEN>\b(?: sk-(?=[\w-]*\d)[\w-]{20,} | hf_[A-Za-z\d]{20,}\w* | gh[pousr]_\w{20,} | A[KS]IA[0-9A-Z]{16}
        | eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]+ ) | (?<=/r/)[0-9a-f]{32} | (?<=/prolific/)[0-9a-f]{32})""",
    re.VERBOSE,
)
MTURK_ID = re.compile(r"(?P<ID>\bA(?=[A-Z]*\d)(?=\d*[A-Z])[0-9A-Z]{11,13}\b)")
# Many databases make ids of this shape, so an item may have one as its own.
PROLIFIC_ID = re.compile(r"(?P<ID>\b[5-7][0-9a-f]{23}\b)")
# Every match of the patterns above contains a match of this one, in Python's syntax and in Arrow's alike.
CANDIDATE = (
    r"@|\[at\]|://|www\.|\.(?:com|org|net|io|me|gg|ly|be|tv)/|u/|\+{digit}|{digit}{{3}}"
    r"|sk-[^ ]{{20}}|hf_|gh[pousr]_|A[KS]IA|eyJ|[0-9a-f]{{24}}|A[0-9A-Z]{{11}}"
)

# A backtick after a letter is an apostrophe. A fence that is never closed was cut off with its reply.
CODE = re.compile(
    r"```(?s:.*?)``` | ^[ ]*~~~(?s:.*?)^[ ]*~~~ | ^[ ]*```(?s:.*) | (?<![\w`])`[^`\n]{1,1000}`"
    r"| <(code|pre)>(?s:.{0,20000}?)</\1>",
    re.VERBOSE | re.MULTILINE,
)
# What follows `@name` where it is a decorator, a call, a package's scope or a CSS rule, in code without a fence.
AFTER_DECORATOR = re.compile(
    r"""\( | /[a-z] | [ ]+(?:decorator|annotation)s?\b | [ ]\([a-z-]+:
        | [ ]*\r?\n[ \t]*(?:@[\w.]+(?:\(.*\))?[ ]*\r?\n[ \t]*){0,9}
          (?:def|class|async[ ]def|public|private|protected|export|fun|func|void)[ ].*[({:]""",
    re.VERBOSE,
)
# In code, `x@self.weight` is a matrix product and `git@github.com` is a host.
REAL_ADDRESS = re.compile(r"(?!git@).*(?:\.|\[dot\]\s?)(?:[a-z]{2}|com|org|net|edu|gov|info|biz|example|test)", re.I)
PERSONAL_URL = re.compile(
    r"""(?:^|[/.])(?:
            (?:facebook|instagram|twitter|x|tiktok|linkedin|snapchat|onlyfans|patreon|gofundme|venmo|calendly|imgur
              |dropbox|tumblr|pinterest|flickr|blogspot|wordpress|substack|docs\.google|drive\.google)\.com
            | (?:t|wa|fb|paypal)\.me | discord\.gg | linktr\.ee | cash\.app | bsky\.app | zoom\.us | orcid\.org
        )(?![\w.-])
        | ^(?!.*\bapi\b).*/(?:u|user|users|profile|people|members)/\w | /[@~]\w
        | (?:github|gitlab)\.com/[\w-]+/?$ | //[^/]*@""",
    re.VERBOSE | re.IGNORECASE,
)
PERSONAL_LABEL = re.compile(r"\b(?:my|our|me|mine|his|her)\b", re.IGNORECASE)
# In code or JSON, digits without separators are a phone number only after one of these.
PHONE_LABEL = re.compile(r"phone|\btel|mobile|\bcell|fax|contact|whatsapp|sms|dial", re.IGNORECASE)
