"""`rank` in a workspace: scores for items, which become their labels, or for groups of them such as systems."""

from dataclasses import replace

import numpy as np
import pandas as pd

from empdata.corpora.ratings.groups import assign_groups
from empdata.corpora.ratings.stored_comparisons import as_shown, comparisons_of, of_groups
from empdata.corpora.store import imported_items, labels, meta
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.analysis.aggregate import aggregate, label_rows
from empdata.pipelines.analysis.rank import RankOptions, favoured_places, position_rows, rank
from empdata.pipelines.conclusions.vote_design import add_shared_units
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Mask, Ratings


def rank_stored(
    store: Store,
    protocol: Protocol,
    ratings: Ratings,
    options: RankOptions,
    question: str | None,
    by: str | None,
    within: str | None,
) -> Outcome:
    if within and not by:
        raise InputError("--within needs --by in a workspace, since an item's own score comes from one context.")
    rated, notes = _chosen(protocol, ratings, question)
    compared, is_first = comparisons_of(rated), ~rated.has("round", "top-up")
    with store.write() as db:
        if by:
            served = imported_items.serving(db, protocol).values()
            within = imported_items.shared_context(protocol, served) if within is None else within
            context_of = imported_items.group_of(served, within, "--within") if within else {}
            group_of = assign_groups(by, imported_items.group_of(served, by, "--by"), notes)
            compared, is_first = by_group(compared, is_first, group_of, context_of, notes)
        found = rank(compared, options, compared.where(is_first))
        if not by:
            notes.append(_store_scores(db, protocol, ratings, options.method))
        biases = position_rows(as_shown(db, protocol, rated.name))
    if not by and found.counts["connected_groups"] > 1:
        notes.insert(0, "If the groups are posts, --by NAME scores an attribute, such as system, across them.")
    counting = [row for row in biases if row["rater"] not in ratings.excluded]
    notes = favoured_places(counting, is_shuffled=True) + notes
    counts = {"question": rated.name} | found.counts | {"position_bias": biases}
    return replace(found, counts=counts, notes=[*ratings.notes, *found.notes, *notes])


def position_table(store: Store, protocol: Protocol) -> list[Row]:
    """For each rater and model, on the protocol's first comparison."""
    with store.read() as db:
        return position_rows(as_shown(db, protocol, protocol.comparing[0].name)) if protocol.comparing else []


def ranking_method(store: Store, protocol: Protocol) -> str | None:
    """Return the --method that `rank` last stored scores by, or None if it used the default."""
    with store.read() as db:
        method: str | None = meta.recall(db, f"ranking:{protocol.name}")
        # A store without the second key has "counting" from when that was the default for every design.
        return method if meta.recall(db, f"ranking is explicit:{protocol.name}") or method != "counting" else None


def _chosen(protocol: Protocol, ratings: Ratings, question: str | None) -> tuple[Ratings, list[str]]:
    names = [one.name for one in protocol.comparing]
    if not names:
        raise InputError(
            f"The protocol {protocol.name} compares nothing. Give one that does with --protocol, "
            "or name files of comparisons, as in `empdata rank votes.csv`."
        )
    if question not in (None, *names):
        raise InputError(f"--question is {quoted(question)}, but the comparisons are {listing(names)}.")
    name = question or names[0]
    rated = next((one for one in ratings.counted.by_question if one.name == name), None)
    if rated is None:
        raise InputError(
            "\n".join([f"There are no answers to {name} yet. Collect some, and pull them.", *ratings.notes])
        )
    if question or len(names) == 1:
        return rated, []
    return rated, [f"These are for {name}. --question gives {listing(names[1:])}."]


def by_group(
    c: Comparisons, is_first: Mask, group_of: dict[str, str], context_of: dict[str, str], notes: list[str]
) -> tuple[Comparisons, Mask]:
    """Answers about the replies to one post are no independent draws, so the design says what the rows share."""
    if unknown := [name for name in c.names if name not in group_of]:
        is_known = np.array([name in group_of for name in c.names])[c.candidates].all(axis=1)
        if not is_known.any():
            raise InputError(f"--by: every set has an item without a value, such as {listing(unknown, 3)}.")
        notes.append(f"{counted(len(unknown), 'item')} in no group left out, with their sets: {listing(unknown, 3)}.")
        c, is_first, group_of = c.where(is_known), is_first[is_known], group_of | dict.fromkeys(unknown, "")
    contexts = pd.factorize(pd.Series([(context_of.get(name) or (name,)) for name in c.names]))[0]
    grouped = add_shared_units(of_groups(c, group_of), c.candidates, contexts)
    is_mixed = np.ptp(grouped.candidates, axis=1) > 0
    if not is_mixed.any():
        raise InputError("--by: in every set, all items are of one group, so no two groups were compared.")
    if alike := int((~is_mixed).sum()):
        notes.append(f"{counted(alike, 'comparison')} within one group left out.")
    return grouped.where(is_mixed), is_first[is_mixed]


def _store_scores(db: Db, protocol: Protocol, ratings: Ratings, method: str | None) -> str:
    """The labels of its other questions stay as `aggregate` left them."""
    names = [question.name for question in protocol.comparing]
    scores = label_rows(aggregate(ratings.of_questions(names), ranking=method))
    labels.replace_questions(db, protocol.name, names, scores)
    meta.remember(db, f"ranking:{protocol.name}", method)
    meta.remember(db, f"ranking is explicit:{protocol.name}", method is not None)
    if ratings.scales.keys() <= set(names):
        meta.remember(db, f"labels:{protocol.name}", ratings.fingerprint)
    used_methods = listing(sorted({one["method"] for one in scores}))
    meta.add_run(db, "rank", protocol=protocol.name, method=method or used_methods)
    return f"The items' labels are now their scores by {used_methods}."
