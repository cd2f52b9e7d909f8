"""Examples for a model's prompt, from what people answered in the train split."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from empdata.annotate.tasks import Task
from empdata.corpora.ratings.stored import from_store
from empdata.pipelines.embedding.embed import Embedder
from empdata.pipelines.rating.tasks import Job
from empdata.reports.aggregation.plain import consensus
from empdata.schemas.errors import InputError
from empdata.schemas.hashing import digest
from empdata.schemas.protocol import Example
from empdata.schemas.questions.comparing import Comparing
from empdata.schemas.questions.span import Spans
from empdata.schemas.scale import parse_number


def examples(
    job: Job, embedder: Embedder, tasks: Sequence[Task], count: int, *, contrastive: bool
) -> dict[str, Example]:
    """By item: ones on which people agreed, spread over the first question's answers."""
    protocol, task_of = job.protocol, {task.item_id: task for task in tasks}
    with job.store.read() as db:
        ratings = from_store(db, protocol, ["human"]).counted
    agreed: dict[str, dict[str, str]] = {}
    for rated in ratings.where(ratings.has("split", "train")).by_question:
        labels, question = consensus(rated).label, protocol.by_name.get(rated.name)
        for item, label in zip(rated.items, labels, strict=True):
            if item in task_of and question and not np.isnan(label) and not isinstance(question, Spans):
                answer = rated.scale.name(label)
                if isinstance(question, Comparing):
                    answer = question.renamed(answer, task_of[item].members, protocol.letters)
                agreed.setdefault(item, {})[rated.name] = answer
    main = protocol.rated[0].name if protocol.rated else ""
    pool = sorted((item for item in agreed if main in agreed[item]), key=lambda item: digest(job.seed, item))
    # From the ends of the scale inward, so that a few examples show its range.
    given = {agreed[item][main] for item in pool}
    order = sorted(given, key=lambda value: (parse_number(value) or 0, value))
    values = sorted(order, key=lambda value: -abs(order.index(value) - (len(order) - 1) / 2))
    groups = [[item for item in pool if agreed[item][main] == value] for value in values]
    spread = [item for turn in zip_longest(*groups) for item in turn if item]
    if len(spread) < count or (contrastive and sum(map(bool, groups)) < 2):
        raise InputError(
            f"People agree on {len(spread)} train items, too few or too alike for {count} examples. Ask for fewer."
        )
    about = {item: (task_of[item].leads, agreed[item][main]) for item in spread}
    chosen = _contrasts(embedder, spread, about, count) if contrastive else spread[:count]
    titles = ["people's answer", "like the one before, but people answered otherwise"]
    return {
        item: Example(title=titles[at % 2 * contrastive], texts=list(task_of[item].leads), answers=agreed[item], why="")
        for at, item in enumerate(chosen)
    }


def _contrasts(
    embedder: Embedder, spread: list[str], about: dict[str, tuple[tuple[str, ...], str]], count: int
) -> list[str]:
    """Each example is followed by the most similar item that got another answer."""
    vector_of = embedder.vectors(text for texts, _ in about.values() for text in texts)
    vectors = {item: np.mean([vector_of[text] for text in texts], axis=0) for item, (texts, _) in about.items()}
    chosen: list[str] = []
    for item in spread:
        others = [other for other in spread if about[other][1] != about[item][1] and other not in chosen]
        if len(chosen) < count and item not in chosen and others:
            chosen += [item, others[int(np.argmax([vectors[other] @ vectors[item] for other in others]))]]
    return chosen
