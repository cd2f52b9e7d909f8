"""Gather what the HTML report shows."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from empdata.corpora.formats.writing import write_text
from empdata.corpora.ratings.groups import assign_groups
from empdata.corpora.ratings.stored_comparisons import comparisons_of
from empdata.corpora.store import imported_items, items, judgments, meta, texts
from empdata.corpora.store.database import Store
from empdata.pipelines.analysis import budget, rater_check
from empdata.pipelines.analysis.agreement import OVERALL, agreement
from empdata.pipelines.analysis.assessment import assess
from empdata.pipelines.analysis.course import Course
from empdata.pipelines.analysis.disputes import most_disputed
from empdata.pipelines.analysis.grading import RELIABLE
from empdata.pipelines.analysis.rank import RankOptions, rank
from empdata.pipelines.analysis.rank_stored import by_group, ranking_method
from empdata.pipelines.analysis.rater_flags import sort_by_evidence
from empdata.pipelines.cleaning.lengths import count_sentences, count_words
from empdata.pipelines.conclusions.reported import Conclusions, conclusion_facts
from empdata.reports.aggregation.plain import mean
from empdata.reports.agreement.summary import AgreementOptions, compute_perfect_bound
from empdata.reports.render.documents import document
from empdata.reports.render.tables import agreement_cells, remarks, rendered
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings
from empdata.schemas.records import Item
from empdata.schemas.scale import Scale

_DISPUTED = 8
_MOST_GROUPS = 30
_MOST_COMMENTED = 20


def report(
    ratings: Ratings,
    out: Path,
    title: str,
    texts_of: dict[str, list[str]],
    checked: Outcome | None = None,
    about: Row | None = None,
    conclusions: Conclusions | None = None,
    *,
    new_raters: bool = False,
    course: Course | None = None,
) -> Outcome:
    course = course or Course()
    questions, table = ratings.counted.by_question, agreement(ratings, None, AgreementOptions(new_raters=new_raters))
    checks = (checked or rater_check.check(ratings)).table if ratings.has_raters else None
    raters = sort_by_evidence(sorted(checks or [], key=lambda row: -row["ratings"]))
    flagged = {row["rater"] for row in raters if row["flagged"]} - ratings.excluded
    without = agreement(replace(ratings, excluded=ratings.excluded | flagged), OVERALL).table if flagged else None
    overall = [row for row in table.table or [] if row["split"] == OVERALL]
    compared = [rated for rated in questions if rated.scale.unit == "candidate"]
    rankings = [one for rated in compared for one in _rankings(rated, about)]
    disputed, commented = _disputed(ratings, texts_of, course.decided, about), list(course.comments)[:_MOST_COMMENTED]
    perfect_questions = {row["question"] for row in overall if (row["reliability"] or 0) > 1 - 1e-9}
    plans = budget.plan(ratings, RELIABLE, None, None).table or []
    findings = replace(
        course.findings,
        raters=raters,
        needed={row["question"]: row["ratings_per_item"] for row in plans},
        split_half={one["question"]: one["reliability"] for one in rankings if not one["by"]},
        split_half_by={one["by"]: one["reliability"] for one in rankings if one["by"]},
        perfect_bounds={
            one.name: compute_perfect_bound(one.first_pass) for one in questions if one.name in perfect_questions
        },
        has_groups=bool(conclusions and conclusions.results),
        disputed=[one["item"] for one in disputed],
    )
    answer = assess(overall, findings)
    linked = {"questions": [row["question"] for row in overall], "raters": [row["rater"] for row in raters]}
    linked |= {"items": list(findings.disputed), "comments": commented}
    # By number, since a name may hold any character.
    anchors = {(kind, name): f"{kind}-{at}" for kind, own in linked.items() for at, name in enumerate(own, 1)}
    facts = {
        "answer": answer,
        "caveat": course.caveat,
        "anchors": anchors,
        "links": {kind: f"#{kind}" for kind in (*linked, "rounds")} | {key: f"#{at}" for key, at in anchors.items()},
        "rounds": course.rounds,
        "comments": [{"item": key, "texts": texts_of.get(key, []), "said": course.comments[key]} for key in commented],
        "commented": len(course.comments),
        "decided": len(course.decided),
        "title": title,
        "empdata": version("empdata"),
        "notes": table.notes,
        "agreement": table.table,
        "remarks": remarks(table.table or []),
        "overall": overall,
        "without_flagged": {row["question"]: row["alpha"] for row in without or []},
        "distributions": [_distribution(rated) for rated in questions if rated.scale.unit != "candidate"],
        "rankings": rankings,
        "spans": [rated.name for rated in questions if rated.scale.unit == "token"],
        "correlations": _correlations(questions),
        "bins": [found for rated in questions if (found := _by_bin(rated))],
        "raters": raters,
        "excluded": len(ratings.excluded),
        "disputed": disputed,
        "study": about,
        "new_raters": new_raters,
        "agreement_latex": rendered(agreement_cells(table.table or []), "latex"),
        **conclusion_facts(conclusions or Conclusions(), ratings.notes),
    }
    write_text(out, document("report.html", facts))
    counts: Row = {"raters": len(raters), "flagged": len(flagged)}
    counts = (counts if ratings.has_raters else dict.fromkeys(counts)) | {"verdict": answer.headline}
    return Outcome({"report": str(out), "questions": len(questions)} | counts, ratings.notes)


def describe(store: Store, protocol: Protocol, kinds: Sequence[str], summarizer: str | None) -> Row:
    """What a workspace's report says of its texts and their sampling."""
    method = ranking_method(store, protocol)
    with store.read() as db:
        kept, served = [] if protocol.fields else texts.kept(db), list(imported_items.serving(db, protocol).values())
        columns = {"text": [text["text"] for text in kept]} | {
            name: [field[text["text_id"]]["value"] for text in kept if text["text_id"] in field]
            for name, field in judgments.fields(db, summarizer).items()
            if not name.endswith("theme")
        }
        columns |= {name: [item["fields"][name] for item in served] for name in protocol.fields}
        return {
            "lengths": [_lengths(name, values) for name, values in columns.items() if values],
            "funnel": [] if protocol.fields else meta.funnel(db),
            "protocol": protocol,
            "texts": len(served or kept),
            "model_written": any(one["written_by"] == "model" for one in served or kept),
            "kinds": sorted(judgments.rater_kinds(db, protocol) & set(kinds)),
            "sampling": None if protocol.fields else next(reversed(items.samplings(db)), None),
            "split": meta.recall(db, "split"),
            "groupings": _groupings(served),
            "contexts": imported_items.group_of(served, context, "--within")
            if (context := imported_items.shared_context(protocol, served))
            else {},
            "ranking_method": method,
        }


def unrated_report(out: Path, title: str, about: Row, notes: list[str]) -> Outcome:
    write_text(out, document("unrated.html", {"title": title, "study": about}))
    return Outcome(
        {"report": str(out), "questions": 0, "raters": 0, "flagged": 0, "verdict": assess([]).headline}, notes
    )


def _groupings(served: Collection[Item]) -> dict[str, dict[str, str]]:
    """The attributes that put the items into a few groups, as `system` does, with each item's group."""
    names = sorted({name for item in served for name in item["attributes"]})
    found = {name: imported_items.group_of(served, name, "report") for name in names}
    most = min(_MOST_GROUPS, len(served) / 2)
    groups = {
        name: assign_groups(name, values, []) for name, values in found.items() if len({*values.values()}) <= most
    }
    return {name: group_of for name, group_of in groups.items() if len({*group_of.values()}) > 1}


def _lengths(name: str, values: list[str]) -> Row:
    """As in the paper's Table 1."""
    sentences, words = (float(np.mean([count(value) for value in values])) for count in (count_sentences, count_words))
    return {"field": name, "texts": len(values), "sentences": sentences, "words": words}


def _is_numeric(rated: Ratings) -> bool:
    return rated.scale.is_ordered or (len(np.unique(rated.value)) == 2 and not rated.scale.words)


def _distribution(rated: Ratings) -> Row:
    scale, value = rated.scale, rated.value
    if scale.unit:
        tenths = [math.ceil(10 * np.count_nonzero(one.values) / len(one.values)) for one in scale.pieces]
        words = ("none", *(f"up to {at}0%" for at in range(1, 11)))
        scale, value = Scale("nominal", 0, 10, words), np.array(tenths, float)[value.astype(np.intp)]
    distinct, counts = np.unique(value, return_counts=True)
    if len(distinct) > 12 and not scale.words:
        counts, edges = np.histogram(value, 10)
        bars = [
            (f"{low:.3g} to {high:.3g}", count)
            for low, high, count in zip(edges, edges[1:], counts.tolist(), strict=False)
        ]
    else:
        bars = [(scale.name(one), count) for one, count in zip(distinct, counts, strict=True)]
        if len(bars) > 12:
            bars.sort(key=lambda bar: -bar[1])
            bars[11:] = [("others", sum(count for _, count in bars[11:]))]
    return {
        "question": rated.name,
        "bars": [{"name": name, "count": int(count), "share": count / len(value)} for name, count in bars],
    }


def _rankings(rated: Ratings, about: Row | None) -> list[Row]:
    """The scores of each grouping, such as the systems, and then those of the items."""
    compared, is_first = comparisons_of(rated), ~rated.has("round", "top-up")
    # As for the labels: after top-ups, counting would be biased.
    options = RankOptions(about["ranking_method"] if about and is_first.all() else None)
    found = []
    for name, group_of in about["groupings"].items() if about else ():
        notes: list[str] = []
        # An attribute that never differs within a set has no scores.
        with suppress(InputError):
            grouped, is_early = by_group(compared, is_first, group_of, about["contexts"] if about else {}, notes)
            found.append(_ranking(rated.name, name, rank(grouped, options, grouped.where(is_early)), notes))
    return [*found, _ranking(rated.name, None, rank(compared, options, compared.where(is_first)), [])]


def _ranking(question: str, by: str | None, ranked: Outcome, notes: list[str]) -> Row:
    scores = ranked.table or []
    if not by and len(scores) > 2 * _DISPUTED:
        # Scores of unconnected groups can't be set against each other, so they have no highest and lowest.
        is_one_ranking = ranked.counts["connected_groups"] == 1
        scores = scores[:_DISPUTED] + scores[-_DISPUTED:] if is_one_ranking else scores[: 2 * _DISPUTED]
    return {"question": question, "by": by, "scores": scores, "notes": ranked.notes + notes} | ranked.counts


def _correlations(questions: list[Ratings]) -> list[Row]:
    """Between the items' mean ratings, as in the paper's Table 5."""
    means = {rated.name: pd.Series(mean(rated).label, rated.items) for rated in questions[:8] if _is_numeric(rated)}
    rows = []
    for first, second in combinations(means, 2):
        both = pd.DataFrame({"a": means[first], "b": means[second]}).dropna()
        if len(both) > 2 and both.nunique().min() > 1:
            pearson, spearman = both["a"].corr(both["b"]), both["a"].rank().corr(both["b"].rank())
            rows.append({"a": first, "b": second, "items": len(both), "pearson": pearson, "spearman": spearman})
    return rows


def _by_bin(rated: Ratings) -> Row | None:
    if rated.column("bin").isna().all() or not _is_numeric(rated):
        return None
    scale = rated.scale
    labels = pd.DataFrame({"bin": rated.column("bin").groupby(rated.item).first(), "label": mean(rated).label})
    found = labels.groupby("bin")["label"].agg(["mean", "size"]).sort_index(ascending=False)
    span = scale.high - scale.low or 1
    bars = [
        {"bin": int(number), "items": int(size), "mean": centre, "place": (centre - scale.low) / span}
        for number, centre, size in found.itertuples()
    ]
    return {"question": rated.name, "low": scale.low, "high": scale.high, "bars": bars}


def _disputed(
    ratings: Ratings, texts_of: dict[str, list[str]], decided: Collection[str], about: Row | None
) -> list[Row]:
    """Each with a row for each rater."""
    found = most_disputed(ratings, texts_of, _DISPUTED + len(decided), about["protocol"] if about else None)
    rows = []
    for item in [one for one in found if one.id not in decided][:_DISPUTED]:
        answers, said = dict[str, Row](), dict[str, str]()
        for question in item.questions:
            for answer in question.answers:
                answers.setdefault(answer.rater, {})[question.name] = answer.words
                said[answer.rater] = answer.explanation
        row = {"item": item.id, "texts": texts_of.get(item.id, []), "answers": answers, "said": said}
        rows.append(row | {"questions": [question.name for question in item.questions]})
    return rows
