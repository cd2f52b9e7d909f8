"""Keys under which the spellings of one id or value meet."""

import re
import unicodedata

from empdata.corpora.formats.table import JOINT


def spelling_key(text: str) -> str:
    """The same for Ann and ann, and for 7 and the 7.0 that pandas makes of it."""
    parts = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).split(JOINT)
    return JOINT.join(re.sub(r"^(-?[0-9]+)\.00?$", r"\1", part) for part in parts)


def unpadded_key(text: str) -> str:
    """Also the same for 007 and the 7 that a spreadsheet makes of it."""
    return JOINT.join(re.sub(r"^0+([0-9]+)$", r"\1", part) for part in spelling_key(text).split(JOINT))
