"""Ids that a spreadsheet or pandas has rewritten. Ratings are never joined or parted by that without a word."""

import re
from collections.abc import Callable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from empdata.schemas.errors import InputError, counted, listing, quoted

Where = Callable[[pd.DataFrame], str]
_SCIENTIFIC = r"(^|/)[0-9]([.,][0-9]+)?[eE]\+[1-9][0-9]($|/)"
_LONG, _ENDS_IN_ZEROS = r"(^|/)[0-9]{16,}($|/)", r"(^|/)[0-9]{15}0+($|/)"
# Only an id that has one of these can be another's spelling, or a rounded one.
_UNUSUAL = r"[^a-z0-9_-]|^0[0-9]|[0-9]{16}"
# Terminal colour codes, soft hyphens, zero-width spaces and direction marks.
_INVISIBLE = r"\x1b\[[0-9;]*m|[\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"
# What a spreadsheet or pandas writes for an id that is missing.
_MISSING_ID = r"^(#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)|NaN|<NA>)$"


def with_plain_ids(frame: pd.DataFrame, column: str, where: Where, notes: list[str]) -> pd.DataFrame:
    """With one spelling for each item, rater or candidate."""
    cells = frame[column]
    names = pa.array(cells.cat.categories if cells.dtype == "category" else cells.unique(), pa.large_string())
    if not _any(names, _UNUSUAL):
        return frame
    if _any(names, f"{_SCIENTIFIC}|{_ENDS_IN_ZEROS}"):
        _check_rounding(frame, column, where, notes)
    if _any(names, _MISSING_ID):
        missing = frame[_has(cells.astype(str), _MISSING_ID)]
        raise InputError(
            f"{where(missing)}: the {column} is {quoted(missing[column].iloc[0])}, which marks a missing value and "
            "is no id. Fill it in, or remove the row."
        )
    keys = _normalize_spelling(names, is_text=column == "item")
    unpadded = _in_each_part(keys, r"0+([0-9]+)")
    if pc.count_distinct(unpadded).as_py() == len(names):
        return frame
    known = pd.DataFrame({"key": keys.to_pylist(), "unpadded": unpadded.to_pylist()}, index=names.to_pylist())
    known = known[known["unpadded"].duplicated(keep=False)]
    rows = frame[cells.isin(known.index)].astype({"item": str, "rater": str})
    rows = rows.join(known, on=column)
    if padded := _spellings(rows, column, "unpadded", "key"):
        if not _are_told_apart(rows, column, "unpadded", "key"):
            raise InputError(
                f"{where(rows[rows[column].isin(padded[0])])}: the {column} is {_both(padded)}. A spreadsheet drops "
                f"leading zeros, so these may be one {column}.\nWrite each id in one way. If they differ, rename one."
            )
        notes.append(f"{_both(padded)} count as different {column}s, since {_why_apart(column)}.")
    if not (spelled := _spellings(rows, column, "key", column)):
        return frame
    if _are_told_apart(rows, column, "key", column):
        notes.append(f"{_both(spelled)} count as different {column}s, since {_why_apart(column)}.")
        return frame
    notes.append(f"{_both(spelled)} count as one {column}. If they are not, rename one.")
    uses = rows[column].value_counts().to_dict()
    best = {name: min(group, key=lambda one: (len(one), -uses[one], one)) for group in spelled for name in group}
    plain = cells.astype(str)
    return frame.assign(**{column: plain.map(best).fillna(plain).astype(str)})


def merge_label_spellings(labels: pd.Series[str], notes: list[str]) -> pd.Series[str]:
    """Return group `labels` with the most frequent spelling of each, ignoring case, spacing and a final period."""
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    keys = _normalize_spelling(pa.array(counts.index, pa.large_string()), is_text=False)
    if pc.count_distinct(keys).as_py() == len(keys):
        return labels
    preferred = counts.index.to_series().groupby(keys.to_pylist()).transform("first")
    merged = [f"{quoted(label)} as {quoted(spelling)}" for label, spelling in preferred.items() if label != spelling]
    notes.append(f"Other spellings of a group were read: {listing(merged)}.")
    return labels.map(preferred).astype(labels.dtype)


def _normalize_spelling(names: pa.Array, *, is_text: bool) -> pa.Array:
    """Return equal keys for spellings of one name. With `is_text`, a period after a letter is significant."""
    if _any(names, r"[^ -~]|\.$"):
        names = pc.replace_substring_regex(pc.utf8_normalize(names, "NFKC"), _INVISIBLE, "")
        names = pc.replace_substring_regex(names, r"^(\S*[0-9])\.$" if is_text else r"^(.*[^.])\.$", r"\1")
    return _in_each_part(pc.replace_substring_regex(pc.utf8_lower(names), r"\s+", " "), r"(-?[0-9]+)\.00?")


def loose_key(name: str) -> str:
    """The same for ids that a person would take for one: 001, 1 and 1.0, or Story_01.txt and story-1."""
    bare = re.sub(r"\.(txt|md|0+)$", "", name.strip().casefold())
    return " ".join(part.lstrip("0") or "0" for part in re.findall(r"(?:^-)?[0-9]+|[^\W\d_]+", bare)) or name


def _any(names: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(names, pattern)).as_py())


def _in_each_part(names: pa.Array, pattern: str) -> pa.Array:
    """Keeps only the pattern's group. Twice, since two parts of an id share the slash between them."""
    part = f"(^|/){pattern}($|/)"
    for _ in range(2):
        # Looking takes a third of the time of replacing.
        if not _any(names, part):
            break
        names = pc.replace_substring_regex(names, part, r"\1\2\3")
    return names


def _spellings(rows: pd.DataFrame, column: str, same: str, different: str) -> list[list[str]]:
    """The groups of names that are the same by one key, and differ by another."""
    each = rows.drop_duplicates(different)
    each = each[each[same].duplicated(keep=False)]
    return sorted(sorted(names) for names in each.groupby(same)[column].agg(list))


def _are_told_apart(rows: pd.DataFrame, column: str, same: str, different: str) -> bool:
    """Whether one rater has rated an item under two of its spellings, which shows that they are two items."""
    together = ["table", "question", "rater" if column == "item" else "item", same]
    return bool(rows[rows["rater"] != ""].drop_duplicates([*together, different]).duplicated(together).any())


def _why_apart(column: str) -> str:
    if column == "candidate":
        return "one row compares both of such a pair"
    return "one rater has rated both of such a pair" if column == "item" else "both of such a pair rate the same item"


def _both(groups: list[list[str]]) -> str:
    more = f" (and {counted(len(groups) - 1, 'more case')} like this)" if groups[1:] else ""
    return f"{quoted(groups[0][0])} and {quoted(groups[0][1])}{more}"


def _check_rounding(frame: pd.DataFrame, column: str, where: Where, notes: list[str]) -> None:
    """A spreadsheet keeps 15 digits of a number, and may save as few as 6."""
    rows = frame.astype({"item": str, "rater": str})
    is_scientific, is_long = _has(rows[column], _SCIENTIFIC), _has(rows[column], _LONG)
    # One long id in ten ends in a zero by itself, but not all those of one file and rater.
    in_zeros = _has(rows[column], _ENDS_IN_ZEROS)[is_long].groupby(
        [rows["table"], rows["rater"]] if column == "item" else rows["table"]
    )
    is_rounded = is_scientific | (in_zeros.transform("all") & (in_zeros.transform("size") >= 5)).reindex(
        rows.index, fill_value=False
    )
    if not is_rounded.any():
        return
    rounded = rows[is_rounded]
    what = f"the {column} {quoted(rounded[column].iloc[0])} looks like a long id that a spreadsheet has rounded"
    are_merged = rounded.duplicated(["table", "question", "item", "rater"]).any()
    # Only raters who have several items would show such a merge, by rating one id twice.
    could_hide = column == "item" and rounded.groupby("rater")["item"].nunique().median() < 3
    are_short = rounded[column].str.count("[0-9]").max() < 12
    if are_merged or could_hide or are_short or (is_long & ~is_rounded).any():
        raise InputError(
            f"{where(rounded)}: {what}. Its last digits are lost, so {column}s can't be told apart or matched.\n"
            f"Take the ids from the original file as text, or name another column with --{column}."
        )
    notes.append(f"{where(rounded.head(1))}: {what}. Ids that differed only after 15 digits now count as one {column}.")


def _has(cells: pd.Series[str], pattern: str) -> pd.Series[bool]:
    return pd.Series(pc.match_substring_regex(pa.array(cells, pa.large_string()), pattern).to_pylist(), cells.index)
