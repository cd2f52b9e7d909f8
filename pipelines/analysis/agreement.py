"""Agreement per question: overall, per split, or by another grouping."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from empdata.corpora.ratings.reading import natural
from empdata.pipelines.conclusions.small_groups import describe_small_groups, find_small_groups
from empdata.reports.agreement.alpha import alpha
from empdata.reports.agreement.summary import AgreementOptions, agreement_row
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.names import SPLITS
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.ratings import Ratings

if TYPE_CHECKING:
    from empdata.corpora.store.database import Store
    from empdata.schemas.protocol import Protocol

OVERALL = "all"


def agreement_options(
    ci: bool, everything: bool, engine: str, *, by: Sequence[str], with_models: bool, new_raters: bool = False
) -> AgreementOptions:
    if by and with_models:
        raise InputError("--with-models takes --split, but not --by.")
    if new_raters and not ci:
        raise InputError("--new-raters widens the intervals, but --no-ci leaves them out. Give only one of the two.")
    if new_raters and with_models:
        raise InputError(
            "--new-raters can't be combined with --with-models or --model-rater: a model is tested against "
            "these very people. Run the two separately."
        )
    if engine not in ("fast", "reference"):
        raise InputError(f"--engine is {quoted(engine)}, but the engines are fast and reference.")
    return AgreementOptions(ci, everything, engine == "reference", new_raters)


def agreement(
    ratings: Ratings, split: str | None = None, options: AgreementOptions | None = None, *, by: Sequence[str] = ()
) -> Outcome:
    """On the first pass only: topped-up items are the hard ones, and their extra ratings would pull it down."""
    options, notes = options or AgreementOptions(), list(ratings.notes)
    questions, present = [rated.first_pass for rated in ratings.by_question], ratings.first_pass.distinct("split")
    if split not in (None, OVERALL, *present):
        have = f"The ratings are in {listing(sorted(present))}." if present else "These ratings have no split column."
        raise InputError(f"There are no ratings in split {quoted(split)}. {have}")
    each = [] if by else [name for name in SPLITS if name in present] + sorted(present - {*SPLITS, OVERALL})
    rows = []
    for name in [split] if split else [OVERALL, *each]:
        inside = [rated if name == OVERALL else rated.where(rated.has("split", name)) for rated in questions]
        rows += [_row(rated, {"split": name} | ({"group": OVERALL} if by else {}), options) for rated in inside]
        if not by:
            continue
        small = [find_small_groups(rated) for rated in inside]
        if hidden := set[str]().union(*small):
            notes.append(describe_small_groups(len(hidden)))
        # A group without ratings of a question gets an empty row, unless that would name a hidden group.
        shown = {group for rated, own in zip(inside, small, strict=True) for group in rated.distinct("group") - own}
        for group in sorted(shown, key=natural):
            place = {"split": name, "group": group}
            rows += [
                _row(rated.where(rated.has("group", group)), place, options)
                for rated, own in zip(inside, small, strict=True)
                if group not in own
            ]
    if later := int(ratings.has("round", "top-up").sum()):
        notes.append(f"These figures leave out {counted(later, 'top-up rating')}, which went to the hardest items.")
    if ratings.excluded:
        notes.append(f"Without {counted(len(ratings.excluded), 'excluded rater')}; alpha_with_excluded has them.")
    if options.reference:
        notes.append("Alpha is from the krippendorff package.")
    return Outcome({}, notes, with_all_keys(rows))


def agreement_so_far(
    store: Store,
    protocol: Protocol,
    ratings: Ratings,
    split: str | None,
    options: AgreementOptions,
    by: Sequence[str],
) -> Outcome:
    """In a workspace, a split without ratings is no error: its rows say why they have no figures."""
    # Here, so that agreement on files doesn't wait for DuckDB to load.
    from empdata.corpora.ratings.stored import why_no_ratings

    if split not in (None, OVERALL, *SPLITS):
        raise InputError(f"--split is {quoted(split)}, but the splits are {', '.join(SPLITS)}.")
    if ratings and split in (None, OVERALL, *ratings.distinct("split")):
        return agreement(ratings, split, options, by=by)
    with store.read() as db:
        reason = f"there are no ratings in {split} yet" if ratings else why_no_ratings(db)
    rows = [
        {"question": question.name, "split": split or OVERALL}
        | agreement_row(Ratings.from_codes([], [], [], question.scale), options)
        | {"note": f"agreement is undefined: {reason}"}
        for question in protocol.rated
    ]
    return Outcome({}, list(ratings.notes), with_all_keys(rows))


def with_all_keys(rows: list[Row]) -> list[Row]:
    """Only spans have an F1."""
    longest = max(rows, key=len, default={})
    return [dict.fromkeys(longest) | row for row in rows]


def _row(rated: Ratings, place: Row, options: AgreementOptions) -> Row:
    row = {"question": rated.name} | place | agreement_row(rated.counted, options)
    return row | {"alpha_with_excluded": alpha(rated, interval=False).value} if rated.excluded else row
