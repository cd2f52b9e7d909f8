"""A text whose masking has changed, with the forms in which raters or models may have seen it before."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Self

# An item with many revised texts has more combinations of their forms than are worth trying.
_MAX_COMBINATIONS = 256


class RevisedText(str):
    """Equal to its current form. Span offsets and cached model calls may refer to any of `earlier_forms`."""

    earlier_forms: tuple[str, ...]
    original: str

    def __new__(cls, text: str, earlier_forms: Sequence[str] = ()) -> Self:
        """`earlier_forms` come newest first, and end with the original."""
        revised = super().__new__(cls, text)
        revised.earlier_forms = tuple(form for form in dict.fromkeys(earlier_forms) if form != text)
        revised.original = earlier_forms[-1] if earlier_forms else text
        return revised


def get_earlier_forms(text: str) -> tuple[str, ...]:
    """Return the forms that `text` had before, newest first."""
    return text.earlier_forms if isinstance(text, RevisedText) else ()


def get_original(text: str) -> str:
    """Return `text` as it was before any masking."""
    return text.original if isinstance(text, RevisedText) else text


def revise_text(old_text: str, new_text: str) -> str:
    """Return `new_text`, with `old_text` and its earlier forms as earlier forms."""
    return (
        old_text
        if new_text == old_text
        else RevisedText(new_text, (str(old_text), *get_earlier_forms(old_text), get_original(old_text)))
    )


def combine_forms(texts: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield `texts` as they are, and then the combinations of their earlier forms."""
    distinct = list(dict.fromkeys(texts))
    for forms in islice(product(*((text, *get_earlier_forms(text)) for text in distinct)), _MAX_COMBINATIONS):
        form_by_text = dict(zip(distinct, forms, strict=True))
        yield tuple(form_by_text[text] for text in texts)
