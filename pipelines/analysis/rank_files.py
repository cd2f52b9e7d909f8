"""`rank` on files."""

from collections.abc import Sequence
from dataclasses import replace

from empdata.corpora.formats.any_file import Source
from empdata.corpora.ratings.comparison_columns import ComparisonFlags
from empdata.corpora.ratings.comparisons import read_comparisons
from empdata.pipelines.analysis.rank import RankOptions, rank
from empdata.pipelines.conclusions.vote_design import build_file_comparisons
from empdata.schemas.outcome import Outcome


def rank_files(sources: Sequence[Source], flags: ComparisonFlags, options: RankOptions) -> Outcome:
    found = read_comparisons(sources, flags)
    c, notes = build_file_comparisons(found, found.notes), found.notes
    if found.grouped is not None and c.cluster is None:
        notes.append(
            "No column says which rows judge the same texts, so the intervals take every row as an independent draw. "
            "--within or --item names one."
        )
    outcome = rank(c, options)
    return replace(outcome, notes=notes + outcome.notes)
