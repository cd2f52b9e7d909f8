"""Which columns of a file of comparisons hold the candidates, the choices and the rater."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.columns import check_distinct, is_id, named
from empdata.corpora.ratings.reading import natural
from empdata.schemas.errors import InputError, listing, quoted

# The usual names, each list in the order in which they are tried. A candidate's column adds its place: item_a.
_CANDIDATE = (
    "candidate", "item", "itemid", "option", "model", "system", "id", "reply", "response", "story", "text",
    "generator", "",
)  # fmt: skip
_BEST = ("best", "best item", "winner", "preferred", "preference", "choice", "chosen")
_WORST = ("worst", "worst item", "loser", "rejected")
_RATER = ("rater", "rater id", "annotator", "annotator id", "judge", "worker", "worker id", "participant")
_COUNT = ("count", "counts", "vote count", "votes", "n votes", "num votes", "frequency", "freq", "times", "weight", "n")
# MT-Bench's judges give a verdict for each order.
_BEST_BY_ORDER = ("g1_winner", "g2_winner")
_PLACE = r"([a-f]|[0-9]{1,2}|left|right)"
WINNER_IS = ("candidate", "place")


@dataclass(frozen=True)
class ComparisonFlags:
    """What the user said. A column that is None is found by its usual names, and one that is "" is not read."""

    candidate: Sequence[str] = ()
    # Several are a verdict for each order.
    best: str | Sequence[str] | None = None
    worst: str | None = None
    rater: str | None = None
    tie: Sequence[str] = ()
    winner_is: str | None = None
    by: str | None = None
    within: str | None = None
    sheet: Sequence[str] = ()
    item: str | None = None
    # NAME, or COLUMN=NAME.
    question: str | None = None
    count: str | None = None
    exclude: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.winner_is not in (None, *WINNER_IS):
            raise InputError(f"--winner-is is {quoted(self.winner_is)}, but takes {' or '.join(WINNER_IS)}.")

    @property
    def best_names(self) -> Sequence[str]:
        return [self.best] if isinstance(self.best, str) else self.best or ()

    @property
    def header_names(self) -> list[str]:
        given = [*self.candidate, *self.best_names, self.worst, self.rater, self.within, self.item]
        usual = [stem + place for stem in _CANDIDATE if stem for place in "12ab"]
        return [*filter(None, given), *usual, *_BEST, *_WORST, *_RATER]


@dataclass(frozen=True)
class ComparisonColumns:
    """Positions in a table's header."""

    candidates: list[int]
    # With --by, the column of each candidate's group.
    groups: list[int]
    best: list[int]
    worst: int | None
    rater: int | None
    within: int | None
    item: int | None
    count: int | None

    @property
    def choices(self) -> list[int]:
        return self.best if self.worst is None else [*self.best, self.worst]

    @property
    def used(self) -> list[int]:
        others = [column for column in (self.rater, self.within, self.item, self.count) if column is not None]
        return [*self.candidates, *self.groups, *self.choices, *others]

    @property
    def has_places(self) -> bool:
        """Columns such as winner and loser don't say where a candidate stood."""
        return set(self.choices).isdisjoint(self.candidates)

    def described(self, table: Table) -> str:
        roles: dict[str, Sequence[int | None]] = {"candidates": self.candidates, "groups": self.groups}
        roles |= {"best": self.best, "worst": [self.worst], "rater": [self.rater], "within": [self.within]}
        roles |= {"item": [self.item], "count": [self.count]}
        names = {role: [quoted(table.header[at], 40) for at in ats if at is not None] for role, ats in roles.items()}
        return "; ".join(f"{role} {listing(found)}" for role, found in names.items() if found)


def reshape_votes(table: Table, flags: ComparisonFlags) -> Table:
    """Turn one-hot columns such as winner_model_a into one, and drop MTurk's prefixes unless flags have them."""
    given, names = (
        set(map(plain_name, flags.header_names)),
        [re.sub(r"^(Input|Answer)\.", "", name) for name in table.header],
    )
    if len(set(names)) == len(names) and not any("." in name for name in flags.candidate):
        header = [old if plain_name(old) in given else new for old, new in zip(table.header, names, strict=True)]
        table = replace(table, header=header)
    indicators = {index: name[7:] for index, name in enumerate(table.header) if re.match(r"(?i)winner[_ .].", name)}
    if flags.best_names or table.find(*_BEST) is not None or len(indicators) < 2:
        return table
    cells = [[cell.strip().casefold() for cell in table.columns[index]] for index in indicators]
    if not set().union(*cells) <= {"", "0", "1", "0.0", "1.0", "true", "false"}:
        return table
    winners = [
        " and ".join(name for name, cell in zip(indicators.values(), row, strict=True) if cell in ("1", "1.0", "true"))
        for row in zip(*cells, strict=True)
    ]
    return table.with_columns({"winner": winners}, indicators)


def comparison_columns(table: Table, flags: ComparisonFlags) -> ComparisonColumns:
    best, worst = _find_best(table, flags.best_names), _one(table, flags.worst, _WORST, "--worst")
    choices = best if worst is None else [*best, worst]
    if flags.candidate:
        candidates = named(table, flags.candidate, "--candidate", choices)
        check_distinct(table, candidates)
        if len(candidates) < 2:
            raise InputError("A comparison has two or more candidates. Repeat --candidate for the column of each.")
    else:
        candidates = _usual_candidates(table, flags.by, choices)
    if not choices:
        raise InputError(
            f"{table.name}: no column says which candidate won.\nIts columns are {table.listed}. Name one with --best."
        )
    check_distinct(table, choices)
    if best[1:] and (worst is not None or not set(best).isdisjoint(candidates)):
        raise InputError(
            "Several --best columns are one verdict for each order. They take no --worst, and are no --candidate."
        )
    groups = _groups(table, flags.by, candidates) if flags.by else []
    rater, within = _one(table, flags.rater, _RATER, "--rater"), _one(table, flags.within, (), "--within")
    item, count = _one(table, flags.item, (), "--item"), _one(table, flags.count, _COUNT, "--count")
    if flags.count is None and count is not None and is_id(table.header[count], table.columns[count]):
        count = None
    return ComparisonColumns(candidates, groups, best, worst, rater, within, item, count)


def _find_best(table: Table, names: Sequence[str]) -> list[int]:
    if names:
        return named(table, [name for name in names if name], "--best")
    if (column := table.find(*_BEST)) is not None:
        return [column]
    return [column for name in _BEST_BY_ORDER if (column := table.find(name)) is not None]


def place_in(title: str) -> str | None:
    """The a of model_a, or the 2 of Item2."""
    found = re.search(r"(?<![0-9])[0-9]{1,2}$|(?i:(?<![^\W_])[a-f]$|left|right)|(?<=[a-z])[A-F]$", title.strip())
    return found[0].casefold() if found else None


def _one(table: Table, given: str | None, usual: Sequence[str], flag: str) -> int | None:
    if given is None:
        return table.find(*usual)
    return table.need(given, flag) if given else None


def _family(table: Table, stem: str) -> list[int]:
    """The columns called by this name and a place, in the order of the places."""
    stem = plain_name(stem)
    fits = re.compile(f"{re.escape(stem)}{_PLACE}|(left|right){re.escape(stem)}").fullmatch
    places = {found[1] or found[2]: name for name in table.header if (found := fits(plain_name(name)))}
    return [table.need(places[place]) for place in sorted(places, key=natural)]


def _usual_candidates(table: Table, by: str | None, choices: list[int]) -> list[int]:
    stems = [stem for stem in _CANDIDATE if not by or stem != plain_name(by)]
    for stem in [*stems, by] if by else stems:
        if len(found := _family(table, stem)) > 1:
            return found
    # Under best and worst, other candidates were shown too, in columns that we didn't find.
    if [plain_name(table.header[at]) for at in choices] in (["winner", "loser"], ["chosen", "rejected"]):
        return choices
    raise InputError(
        f"{table.name}: the candidates' columns have no usual names, such as Item1 and Item2, or model_a and "
        f"model_b.\nIts columns are {table.listed}. Name each with --candidate."
    )


def _groups(table: Table, by: str, candidates: list[int]) -> list[int]:
    found = named(table, [by], "--by") if "*" in by else _family(table, by)
    if len(found) != len(candidates):
        raise InputError(
            f"{table.name}: --by {quoted(by)} needs a column for each of the {len(candidates)} candidates, named like "
            f"{by}_a and {by}_b, or {by}1 and {by}2, but there are {len(found)}.\nIts columns are {table.listed}."
        )
    of_place = {place_in(table.header[at]): at for at in found}
    places = [place_in(table.header[at]) for at in candidates]
    is_paired = len(of_place) == len(found) and set(places) == set(of_place)
    return [of_place[place] for place in places] if is_paired else found
