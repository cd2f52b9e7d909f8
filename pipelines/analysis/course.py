"""What a workspace's report says of the study's course: its rounds, comments, decisions and what is left to rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from empdata.corpora.store import comments, decisions, remotes, rounds
from empdata.corpora.store.database import Store
from empdata.pipelines.analysis.assessment import Findings
from empdata.pipelines.analysis.completion import completion
from empdata.pipelines.analysis.disputes import disputes
from empdata.pipelines.analysis.rounds import by_round
from empdata.reports.agreement.summary import AgreementOptions
from empdata.schemas.config import RatingsConfig
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings


@dataclass(frozen=True)
class Course:
    findings: Findings = field(default_factory=Findings)
    # The rows of `agreement --by round`, each with whether its round `counts` and `is_open`.
    rounds: Sequence[Row] = ()
    # By item, the most flagged first.
    comments: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    # Items with a decision.
    decided: frozenset[str] = frozenset()
    # What a reader must know before any figure.
    caveat: str = ""


def course(
    store: Store,
    protocol: Protocol,
    settings: RatingsConfig,
    ratings: Ratings,
    of_rounds: Mapping[str, Ratings],
    *,
    new_raters: bool,
    is_default: bool,
) -> Course:
    """`is_default` says whether commands take this protocol without --protocol."""
    with store.read() as db:
        named, said = rounds.every(db, protocol.name), comments.every(db, protocol.name)
        decided, work = decisions.in_force(db, protocol)[0], completion(db, protocol, settings)
        target = remotes.last_target(db) or "web"
    by_item: dict[str, list[Row]] = {}
    for row in said:
        by_item.setdefault(row["item"], []).append(row)
    flags = {item: sum(row["flagged"] for row in own) for item, own in by_item.items()}
    ordered = sorted(by_item, key=lambda item: (-flags[item], -len(by_item[item]), item))
    disputed, rated = disputes(store, protocol, ratings, 0), [one for one in named if of_rounds.get(one.name)]
    latest = ratings.counted.distinct("version") & {protocol.version}
    findings = Findings(
        unsettled=disputed.disputed - disputed.settled,
        flagged_items=[item for item in ordered if flags[item]],
        rounds=[one.name for one in named],
        outdated_rounds=[
            one.name for one in rated if latest and one.counts and not latest & of_rounds[one.name].distinct("version")
        ],
        open_round=next((one.name for one in named if one.is_open), None),
        left=work.total("wanted") - work.total("done") if work.total("sent") else 0,
        protocol=None if is_default else protocol.name,
        target=target,
    )
    states = {one.name: {"counts": one.counts, "is_open": one.is_open} for one in named}
    rows = by_round(of_rounds, AgreementOptions(new_raters=new_raters))
    return Course(
        findings,
        [row | states.get(row["group"], {"counts": True, "is_open": False}) for row in rows],
        {item: by_item[item] for item in ordered},
        frozenset(one.item_id for one in decided),
    )
