"""What the card tells of how a study was run: its rounds, exclusions, decisions, practice and pay."""

from collections import Counter
from collections.abc import Collection, Sequence

import pyarrow.compute as pc

from empdata.corpora.ratings.stored import by_round
from empdata.corpora.store import conduct, decisions, judgments, meta, rounds
from empdata.corpora.store.database import Db
from empdata.pipelines.analysis.agreement import OVERALL, agreement
from empdata.pipelines.release.checks import Scrubber
from empdata.pipelines.release.content import Results
from empdata.reports.render.tables import ends, figure
from empdata.schemas.decisions import ADJUDICATED
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.scale import number_text


def account(db: Db, every: Sequence[Results], kinds: Sequence[str], rater_ids: Collection[str], scrub: Scrubber) -> Row:
    """`rater_ids` are all who did any of the work."""
    protocols = [one.content.protocol for one in every]
    told: Row = {
        "rounds": {protocol.name: found for protocol in protocols if (found := _rounds(db, protocol, kinds, scrub))},
        "adjudicated": _adjudicated(every),
        "practice": conduct.practice(db, [protocol.name for protocol in protocols]),
        "worked_out": _pay(meta.recall(db, "pay")),
    }
    # A study that has none of these keeps the card that it had, which gave only the number of exclusions.
    reasons, authors = conduct.exclusions(db, rater_ids) if any(told.values()) else {}, decisions.authors(db)
    exclusions = Counter[str]()
    for reason, count in reasons.items():
        exclusions[scrub.mask_remark(reason, authors)] += count
    return told | {"exclusions": list(exclusions.items())}


def _rounds(db: Db, protocol: Protocol, kinds: Sequence[str], scrub: Scrubber) -> list[Row]:
    named, given = {one.name: one for one in rounds.every(db, protocol.name)}, by_round(db, protocol, kinds)
    rows: list[Row] = []
    before: list[Protocol] = []
    for name in given:
        ratings = given[name].counted
        versions = sorted(ratings.distinct("version") - {judgments.UNASKED})
        asked = [judgments.stored_protocol(db, version) for version in versions]
        table = agreement(ratings.first_pass, OVERALL).table if ratings else []
        rows.append(
            {"name": scrub.mask_metadata(name), "counts": name not in named or named[name].counts, "versions": versions}
            | {"again": scrub.mask_metadata(named[name].again or "") if name in named else None}
            | {"rated": len(ratings.items), "raters": len(ratings.raters)}
            | {"alphas": [(row["question"], figure(row["alpha"]), ends(row["alpha_ci"])) for row in table or []]}
            | {"wording": _wording(before, asked)}
        )
        before = asked or before
    return rows


def _wording(before: Sequence[Protocol], now: Sequence[Protocol]) -> str:
    """How a round's versions differ from those of the round before, and from each other."""

    def changes(these: Sequence[Protocol]) -> str:
        return ", ".join(dict.fromkeys(part for old in these for new in now for part in _differences(old, new)))

    if not now:
        return "no ratings"
    if before:
        return f"changed: {changed}" if (changed := changes(before)) else "as in the round before"
    return f"changed during the round: {changed}" if (changed := changes(now)) else "the first"


def _differences(old: Protocol, new: Protocol) -> list[str]:
    parts = {"title": "title", "instructions": "instructions", "examples": "examples"}
    parts |= dict.fromkeys(("item", "noun", "show"), "how items are shown")
    found = [words for key, words in parts.items() if getattr(old, key) != getattr(new, key)]
    for name in old.by_name | new.by_name:
        first, second = old.by_name.get(name), new.by_name.get(name)
        if not first or not second:
            found.append(f"question {name} {'added' if second else 'removed'}")
        elif first.signature != second.signature:
            found.append(f"the scale of {name}")
        elif first != second:
            found.append(f"the wording of {name}")
    return found


def _adjudicated(every: Sequence[Results]) -> Row | None:
    decided = [one.labels["author"].filter(pc.equal(one.labels["method"], ADJUDICATED)) for one in every]
    if not (authors := [author for own in decided for author in own.to_pylist()]):
        return None
    return {
        "labels": len(authors),
        "of": sum(len(one.labels) - one.labels["label"].null_count for one in every),
        "people": len(set(authors)),
    }


def _pay(pay: Row | None) -> str | None:
    if not pay:
        return None
    if pay["basis"] == "hourly":
        return f"{number_text(pay['rate'])} for each hour of active work"
    hourly = f", which came to a median of {pay['hourly']:.2f} an hour" if pay["hourly"] else ""
    return f"{number_text(pay['rate'])} for each item{hourly}"
