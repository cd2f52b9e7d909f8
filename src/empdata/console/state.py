"""All that the console's pages show, as the commands give it."""

from dataclasses import dataclass, field

from empdata.commands import agreeing, rating, standing
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import meta, remotes
from empdata.pipelines.analysis.disputes import Disputes, disputes
from empdata.pipelines.analysis.rater_check import check_stored
from empdata.pipelines.rating import comments
from empdata.pipelines.rating.preview import preview
from empdata.reports.agreement.summary import AgreementOptions
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.study import Study

# How many disputes and comments it keeps at hand. `adjudicate --out` and `comments` have all.
MOST = 200


@dataclass(frozen=True)
class State:
    # When its reading began, in seconds since 1970.
    at: float
    problems: list[str]
    name: str = ""
    # None if the study could not be read.
    protocol: Protocol | None = None
    status: Row = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    agreement: list[Row] = field(default_factory=list)
    rounds: list[Row] = field(default_factory=list)
    raters: list[Row] = field(default_factory=list)
    comments: list[Row] = field(default_factory=list)
    disputes: Disputes | None = None
    preview: dict[str, tuple[bytes, str]] = field(default_factory=dict)
    is_simulated: bool = False


def state_of(study: Study, at: float, problems: list[str]) -> State:
    protocol, status, ratings = study.protocol(), standing.status(study), study.ratings()
    checks: list[Row] = []
    if ratings.counted and ratings.has_raters:
        checks = check_stored(study.store, protocol, ratings, study.config.door.min_accuracy).table or []
    with study.store.read() as db:
        excluded, kinds = meta.excluded_raters(db), ratings.distinct("kind")
    of_rater = {row["rater"]: row for row in checks}
    raters = [
        row | {"check": of_rater.get(row["rater"]), "is_excluded": row["rater"] in excluded}
        for row in status.counts["by_rater"]
    ]
    return State(
        at,
        problems,
        study.config.name,
        protocol,
        status.counts,
        status.notes,
        agreeing.agreement_by_round(study, None, AgreementOptions()).table or [],
        rating.rounds(study).table or [],
        sorted(raters, key=lambda row: not (row["check"] and row["check"]["flagged"])),
        comments.listed(study.store, protocol.name, None).table or [],
        disputes(study.store, protocol, ratings, MOST),
        preview(study.job(), study.config.door),
        "simulated" in kinds,
    )


def pullable(study: Study) -> list[str]:
    """Prolific's raters answer at the door too. MTurk's results come as files, or cost a call to fetch."""
    with study.store.read() as db:
        on_server = ["label-studio"] if remotes.of_target(db, "label-studio") else []
    return (["web"] if Inbox.of(study.root).exists() else []) + on_server
