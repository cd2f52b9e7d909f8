"""The one check for personal details, which guards releases, cards, raters' pages and model prompts."""

import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from empdata.pipelines.cleaning import detail_patterns as patterns
from empdata.pipelines.cleaning.account_names import AccountNames
from empdata.schemas.hashing import content_hash
from empdata.schemas.placeholders import PLACEHOLDERS

_SECRET_VARIABLES = (
    "OPENAI_API_KEY",
    "LABEL_STUDIO_API_KEY",
    "PROLIFIC_API_TOKEN",
    "AWS_SECRET_ACCESS_KEY",
    "HF_TOKEN",
)
_MIN_SECRET_LENGTH = 12
_CANDIDATE = re.compile(patterns.CANDIDATE.format(digit=r"\d"))
_ARROW_CANDIDATE = patterns.CANDIDATE.format(digit=r"\pN")
# In a longer value, a common word is no more likely to name a rater than in a story.
_MAX_WORDS_IN_METADATA = 3
_CONTEXT_LENGTH = 30


class Masker:
    """Replaces personal details with placeholders such as [EMAIL], and counts them by kind in `counts`.

    Args:
        accounts: Raters' account names.
        names_by_hash: The names that a model found in each text, by the text's content hash.
        masks_details: If false, links, handles and phone numbers stay. Addresses, credentials and accounts never do.
    """

    def __init__(
        self,
        accounts: Collection[str] = (),
        names_by_hash: Mapping[str, Sequence[str]] | None = None,
        *,
        masks_details: bool = True,
    ) -> None:
        self.accounts, self.names_by_hash, self.masks_details = accounts, names_by_hash or {}, masks_details
        values = (os.environ.get(name, "").strip() for name in _SECRET_VARIABLES)
        self._secrets = [value for value in values if len(value) >= _MIN_SECRET_LENGTH]
        self.counts = Counter[str]()
        # Matches that were left intact, as code or as the target of a Markdown link.
        self.preserved_count = 0

    @cached_property
    def _distinctive_accounts(self) -> AccountNames:
        return AccountNames(self.accounts, distinctive_only=True)

    @cached_property
    def _all_accounts(self) -> AccountNames:
        return AccountNames(self.accounts, distinctive_only=False)

    def get_names(self, original: str) -> Sequence[str]:
        """Return the names that a model found in `original`."""
        return self.names_by_hash.get(content_hash(original), ()) if self.names_by_hash else ()

    def mask_text(
        self, text: str, names: Collection[str] | None = None, *, keep_links: bool = False, is_id: bool = False
    ) -> str:
        """Mask free text. `names` default to those that a model found in it.

        `keep_links` spares URLs and handles, and `is_id` spares strings that only have the shape of a Prolific id.
        """
        names = self.get_names(text) if names is None else names
        text = self._mask_patterns(text, keep_links=keep_links, is_id=is_id)
        return self._mask_names(self._mask_accounts(text, self._distinctive_accounts), names)

    def mask_metadata(self, value: str, *, keep_links: bool = False, is_id: bool = False) -> str:
        """Mask an id, a source or an attribute, in which a rater's name is no accident even if it is a common word."""
        value = self._mask_patterns(value, keep_links=keep_links, is_id=is_id)
        if self.masks_details:
            value = patterns.JOINED_PHONE.sub(self._replace, value)
        is_short = len(value.split()) <= _MAX_WORDS_IN_METADATA
        return self._mask_accounts(value, self._all_accounts if is_short else self._distinctive_accounts)

    def mask_remark(self, text: str, authors: Collection[str] = ()) -> str:
        """Mask a reason that the study's team wrote, which may name any rater or one of `authors`, even in part."""
        accounts = AccountNames([*self.accounts, *authors], distinctive_only=False) if authors else self._all_accounts
        full_names = (name for name in (*self.accounts, *authors) if name.istitle() and " " in name)
        parts = {part for name in full_names for part in name.split() if len(part) > 2 and part.isalpha()}
        return self._mask_names(self._mask_accounts(self._mask_patterns(text), accounts), parts)

    def mask_batch(self, texts: pa.Array | pa.ChunkedArray, mask: Callable[[str], str] | None = None) -> list[str]:
        """Apply `mask`, by default `mask_text`, to the values that Arrow can't rule out. Nulls stay None."""
        accounts = self._all_accounts if mask else self._distinctive_accounts
        is_candidate = pc.is_valid(texts) if self.names_by_hash else pc.match_substring_regex(texts, _ARROW_CANDIDATE)
        for pattern in accounts.build_candidate_patterns():
            is_candidate = pc.or_(is_candidate, pc.match_substring_regex(texts, pattern))
        for secret in self._secrets:
            is_candidate = pc.or_(is_candidate, pc.match_substring(texts, secret))
        masked: list[str] = texts.to_pylist()
        for index in np.flatnonzero(is_candidate.fill_null(False)):
            masked[index] = (mask or self.mask_text)(masked[index])
        return masked

    def _mask_patterns(self, text: str, *, keep_links: bool = False, is_id: bool = False) -> str:
        for secret in self._secrets:
            text = re.sub(f"(?P<TOKEN>{re.escape(secret)})", self._replace, text)
        if not _CANDIDATE.search(text):
            return text
        details = patterns.CONTACT if keep_links else patterns.DETAIL
        text = self._substitute(details if self.masks_details else patterns.EMAIL, text)
        text = self._substitute(patterns.MTURK_ID, patterns.CREDENTIAL.sub(self._replace, text))
        return text if is_id else self._substitute(patterns.PROLIFIC_ID, text)

    def _substitute(self, pattern: re.Pattern[str], text: str) -> str:
        if not pattern.search(text):
            return text
        code_bounds = [offset for block in patterns.CODE.finditer(text) for offset in block.span()]

        def replace_detail(match: re.Match[str]) -> str:
            if not _is_personal(match, is_in_code=bisect_right(code_bounds, match.start()) % 2 == 1):
                self.preserved_count += 1
                return match[0]
            if match.lastgroup == "LINK":
                self.counts["url"] += 1
                return f"{self._substitute(pattern, match['label'])} [URL]"
            return self._replace(match)

        return pattern.sub(replace_detail, text)

    def _mask_accounts(self, text: str, accounts: AccountNames) -> str:
        parts, position = [], 0
        for start, end, kind in accounts.find_spans(text):
            if text[start - 1 : end + 1] not in PLACEHOLDERS:
                self.counts[kind.lower()] += 1
                parts += [text[position:start], f"[{kind}]"]
                position = end
        return "".join([*parts, text[position:]])

    def _mask_names(self, text: str, names: Collection[str]) -> str:
        if not names:
            return text
        alternatives = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return re.sub(rf"(?<![\w\[])(?P<NAME>{alternatives})(?!\w)", self._replace, text)

    def _replace(self, match: re.Match[str]) -> str:
        self.counts[str(match.lastgroup).lower()] += 1
        return f"[{match.lastgroup}]"


def _is_personal(match: re.Match[str], *, is_in_code: bool) -> bool:
    match match.lastgroup:
        case "LINK":
            label = match["label"]
            return bool(patterns.DETAIL.search(label) or patterns.PERSONAL_LABEL.search(label)) or _is_personal_url(
                match["target"]
            )
        case "URL":
            return not is_in_code or _is_personal_url(match[0])
        case "HANDLE":
            return not is_in_code and not patterns.AFTER_DECORATOR.match(match.string, match.end())
        case "EMAIL":
            return not is_in_code or bool(patterns.REAL_ADDRESS.fullmatch(match[0]))
        case "PHONE":
            before = match.string[max(match.start() - _CONTEXT_LENGTH, 0) : match.start()]
            is_number = match[0].isdigit() and (is_in_code or before.rstrip().endswith(('":', "=")))
            return not is_number or bool(patterns.PHONE_LABEL.search(before))
        case _:
            return not is_in_code


def _is_personal_url(url: str) -> bool:
    decoded = unquote(url)
    return any(pattern.search(decoded) for pattern in (patterns.PERSONAL_URL, patterns.CONTACT, patterns.JOINED_PHONE))
