"""Stable hashes. Stores hold them, so changing one is a change of format."""

import hashlib
import json
import unicodedata


def digest(*parts: object) -> str:
    return hashlib.sha256(encoded(parts)).hexdigest()


def encoded(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def content_hash(text: str) -> str:
    """Equal for texts that differ only in how an editor saved them."""
    plain = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").strip()
    return hashlib.sha256(plain.encode()).hexdigest()
