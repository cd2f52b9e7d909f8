"""The placeholders that masking writes in place of personal details."""

PLACEHOLDERS = ("[EMAIL]", "[PHONE]", "[URL]", "[HANDLE]", "[NAME]", "[ID]", "[TOKEN]")


def contains_placeholder(text: str) -> bool:
    """Return whether `text` contains one of `PLACEHOLDERS`."""
    return any(placeholder in text for placeholder in PLACEHOLDERS)
