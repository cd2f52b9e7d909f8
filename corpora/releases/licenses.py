"""A licence as its author wrote it, and as the Hugging Face Hub wants it in a card."""

import re

# The identifiers that the Hub accepted in May 2026.
_IDENTIFIERS = [
    "afl-3.0", "agpl-3.0", "apache-2.0", "artistic-2.0", "bigcode-openrail-m", "bigscience-bloom-rail-1.0",
    "bigscience-openrail-m", "bsd", "bsd-2-clause", "bsd-3-clause", "bsd-3-clause-clear", "bsl-1.0", "c-uda", "cc",
    "cc-by-2.0", "cc-by-2.5", "cc-by-3.0", "cc-by-4.0", "cc-by-nc-2.0", "cc-by-nc-3.0", "cc-by-nc-4.0",
    "cc-by-nc-nd-3.0", "cc-by-nc-nd-4.0", "cc-by-nc-sa-2.0", "cc-by-nc-sa-3.0", "cc-by-nc-sa-4.0", "cc-by-nd-4.0",
    "cc-by-sa-3.0", "cc-by-sa-4.0", "cc0-1.0", "cdla-permissive-1.0", "cdla-permissive-2.0", "cdla-sharing-1.0",
    "creativeml-openrail-m", "ecl-2.0", "epl-1.0", "epl-2.0", "etalab-2.0", "eupl-1.1", "eupl-1.2", "gfdl", "gpl",
    "gpl-2.0", "gpl-3.0", "isc", "lgpl", "lgpl-2.1", "lgpl-3.0", "lgpl-lr", "lppl-1.3c", "mit", "mpl-2.0", "ms-pl",
    "ncsa", "odbl", "odc-by", "ofl-1.1", "openmdw-1.0", "openrail", "openrail++", "osl-3.0", "other", "pddl",
    "postgresql", "unknown", "unlicense", "wtfpl", "zlib",
    "apple-amlr", "apple-ascl", "deepfloyd-if-license", "fair-noncommercial-research-license", "gemma",
    "grok2-community", "h-research", "intel-research", "llama2", "llama3", "llama3.1", "llama3.2", "llama3.3", "llama4",
]  # fmt: skip
# Licences that have only one version.
_ALIASES = {"cc0": "cc0-1.0", "odbl-1.0": "odbl", "odc-by-1.0": "odc-by", "pddl-1.0": "pddl"}
_DEED = re.compile(r"https?://(?:www\.)?creativecommons\.org/licenses/([a-z-]+/[\d.]+)/?")
_FILLER = re.compile(r"\b(?:the|licen[sc]e|version|international|universal|v(?=\d))|\.0\b|[^\w.+]|_|\.$")


def _key(written: str) -> str:
    """Without the case, dashes and filler words in which spellings of one licence differ."""
    return _FILLER.sub("", _DEED.sub(r"cc-\1", written.casefold()))


_BY_KEY = {_key(name): name for name in _IDENTIFIERS} | {_key(alias): name for alias, name in _ALIASES.items()}


def identifier(written: str) -> str | None:
    return _BY_KEY.get(_key(written))


def card_keys(written: str | None) -> dict[str, str]:
    """A licence that the Hub doesn't list is `other`, with a name of lower-case letters, digits, dots and dashes."""
    if not written:
        return {}
    if known := identifier(written):
        return {"license": known}
    if re.fullmatch(r"https://\S+", written):
        return {"license": "other", "license_name": "custom", "license_link": written}
    return {"license": "other", "license_name": "-".join(re.findall(r"[a-z0-9.]+", written.lower())) or "custom"}


def spellings(written: str | None) -> list[str | None]:
    """The licence as written, then the other usual ways to write it, such as CC-BY-4.0, CC BY 4.0 and Apache-2.0."""
    if not written or not (known := identifier(written)):
        return [written]
    dashed = [known, known.upper(), known.title()]
    spaced = [name.replace("-", " ") for name in dashed]
    mixed = [re.sub(r"(?i)(?<=^cc)-|-(?=\d)", " ", name) for name in dashed]
    return list(dict.fromkeys([written, *dashed, *spaced, *mixed]))
