"""Which kinds of rater count in a file: people if it has any, else simulated raters, else models."""

from collections.abc import Collection, Iterable

import pandas as pd

from empdata.schemas.errors import counted, listing, quoted

MODEL, SIMULATED = "model", "simulated"


def normalize_kinds(cells: pd.Series[str]) -> pd.Series[str]:
    return cells.astype("string").fillna("").str.strip().str.lower().replace("llm", MODEL)


def find_uncounted_kinds(kinds: Iterable[str]) -> set[str]:
    """Return those of the normalized `kinds` that must not be pooled with the others. Any other kind is a person's."""
    present = set(kinds)
    if present - {MODEL, SIMULATED}:
        return present & {MODEL, SIMULATED}
    return present - {SIMULATED} if SIMULATED in present else set()


def describes_items(raters: pd.Series[str], is_uncounted: pd.Series[bool]) -> bool:
    """Whether a rater has counted and uncounted rows. The column kind is then the items', such as who wrote a reply."""
    return bool(raters[is_uncounted].isin(set(raters[~is_uncounted].unique()) - {""}).any())


def select_counted_rows(
    rows: pd.DataFrame, named_raters: Collection[str], notes: list[str], *, with_models: bool
) -> pd.DataFrame:
    """Return `rows` without those of an uncounted kind. A flag decides on the `named_raters`, so they are kept."""
    if "kind" not in rows:
        return rows
    kinds = normalize_kinds(rows["kind"])
    rows, uncounted_kinds = rows.assign(kind=kinds), find_uncounted_kinds(kinds.unique())
    is_uncounted = kinds.isin(uncounted_kinds - {MODEL} if with_models else uncounted_kinds)
    if describes_items(rows["rater"], is_uncounted):
        return rows
    is_uncounted &= ~rows["rater"].isin(named_raters)
    if is_uncounted.any():
        raters = listing([quoted(name) for name in rows["rater"][is_uncounted].unique()])
        notes.append(
            f"{counted(int(is_uncounted.sum()), 'rating')} by {raters} left out: by the column kind, they are not "
            "people's. `estimate` and `agreement --with-models` use a model's ratings."
        )
    return rows[~is_uncounted]
