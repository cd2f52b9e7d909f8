"""A Qualtrics export: a row for each response, and a column for each item. Up to two more header rows come first."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.columns import named
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.base import Layout, LongRows
from empdata.corpora.ratings.layouts.export import Export
from empdata.corpora.sources.survey_export import PARTICIPANT_COLUMNS, QUALTRICS_COLUMNS, UNREAL_STATUS, first_response
from empdata.schemas.errors import InputError, counted, listing, quoted


class Qualtrics(Layout):
    header_names = ("ResponseId",)

    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        is_open = flags.layout == "rater-rows" or (flags.layout is None and (len(flags.rater) < 2 or bool(flags.value)))
        return is_open and not flags.item and all(table.find(name) is not None for name in ("ResponseId", "Finished"))

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        responses, finished = table.columns[table.need("ResponseId")], table.columns[table.need("Finished")]
        start = first_response(responses)
        found = table.find(*PARTICIPANT_COLUMNS, "ResponseId")
        rater = named(table, flags.rater, "--rater") or [found or 0]
        raters = table.together(rater)
        own = [at for at, name in enumerate(table.header) if not QUALTRICS_COLUMNS.fullmatch(plain_name(name))]
        candidates = [at for at in own if at not in rater]
        columns = _item_columns(table, candidates, flags.value, has_wording=start > 0)
        what = f"a Qualtrics export of {counted(len(responses) - start, 'response')}"
        export = Export(
            table, f"{what}, raters in {listing([quoted(table.header[at]) for at in rater])}", list(table.notes)
        )
        status, began = table.or_blank("Status"), table.or_blank("StartDate")
        left_out, seen = Counter[str](), dict[tuple[str, int], str]()
        # A spreadsheet may have rewritten the dates in a form that doesn't sort; the file's order then stands.
        sortable = all(re.match(r"\d{4}-", cell) for cell in began[start:])
        for index in sorted(range(start, len(responses)), key=lambda index: began[index] if sortable else ""):
            name = raters[index].strip()
            answered = [at for at in columns if table.columns[at][index].strip()]
            if finished[index].strip().lower() in ("0", "false"):
                left_out["unfinished"] += 1
            elif UNREAL_STATUS.search(status[index].strip().lower()):
                left_out["previews, tests or spam"] += 1
            else:
                first = [at for at in answered if seen.setdefault((name, at), responses[index]) == responses[index]]
                left_out["retakes, of which the first counts"] += len(first) < len(answered)
                for at in first:
                    export.add(index, columns[at][1], name, {columns[at][0]: [table.columns[at][index]]})
        if +left_out:
            reasons = "; ".join(f"{count} {why}" for why, count in (+left_out).items())
            export.notes.append(f"{table.name}: responses left out: {reasons}.")
        if unused := [table.header[at] for at in candidates if at not in columns]:
            export.notes.append(f'{table.name}: not read as items: {listing(unused)}. To add them, use --value "Q3_*".')
        return export.long_rows(())


def _item_columns(
    table: Table, candidates: list[int], patterns: Sequence[str], *, has_wording: bool
) -> dict[int, tuple[str, str]]:
    """The question and item of each column that holds ratings."""
    found: dict[int, tuple[str, str]] = {}
    for pattern in patterns:
        before, _, after = pattern.partition("*")
        matches = [at for at in candidates if fnmatchcase(table.header[at], pattern)]
        if not matches:
            raise InputError(f"{table.name}: no column matches --value {quoted(pattern)}. It has {table.listed}.")
        question = pattern.strip("*_ ") if "*" in pattern else ""
        found |= {
            at: (question or "value", table.header[at].removeprefix(before).removesuffix(after) or pattern)
            for at in matches
        }
    if patterns:
        return found
    # Loop & Merge calls its columns 1_Q3, 2_Q3 and so on.
    looped = {at: (match[2], match[1]) for at in candidates if (match := re.fullmatch(r"(\d+)_(.+)", table.header[at]))}
    if len(looped) > len(candidates) / 2:
        return looped
    stem = {at: table.columns[at][0][:25] if has_wording else "" for at in candidates}
    common, count = next(iter(Counter(stem.values()).most_common(1)), ("", 0))
    if count < max(2, len(candidates) / 2):
        raise InputError(
            f"{table.name}: which columns are the items is unclear. Name them with a pattern, "
            f'as in --value "Q3_*".\nIts columns are {table.listed}.'
        )
    return {at: ("value", table.header[at]) for at in candidates if stem[at] == common}
