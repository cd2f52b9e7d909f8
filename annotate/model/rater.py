"""A model as a rater: which calls are still due, and its judgments from the cached replies."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

from empdata.annotate.model import prompt
from empdata.annotate.model.calls import Call, answers_in
from empdata.annotate.tasks import Task
from empdata.corpora.store import caches, judgments, meta, raters
from empdata.corpora.store.database import Store
from empdata.schemas.config import LlmConfig
from empdata.schemas.hashing import digest
from empdata.schemas.items import reordered
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Example, Protocol
from empdata.schemas.records import Answers, Judgment
from empdata.schemas.revised_text import combine_forms, get_earlier_forms


@dataclass(frozen=True)
class Plan:
    calls: list[Call]
    # Items whose samples all have a usable reply, with those replies: one order's, and then the other's.
    answered: dict[str, list[str]]
    failed: dict[str, str]
    in_batches: int
    shortest_answered: Call | None


@dataclass(frozen=True)
class ModelRater:
    store: Store
    protocol: Protocol
    model: str
    settings: LlmConfig
    examples: tuple[Example, ...] = ()
    samples: int = 1
    # For answers to one item under several conditions.
    occasion: str = ""

    @property
    def rater_id(self) -> str:
        """The model, the prompt and the parameters together identify the rater."""
        asked = prompt.instructions(self.protocol, self.examples)
        return f"{self.model}#{digest(asked, self.settings.temperature, self.samples)[:6]}"

    @property
    def orders(self) -> list[list[int]]:
        """Models favour a place on the page, so a set is asked in its own order and in reverse."""
        places = list(range(len(self.protocol.letters)))
        return [places, places[::-1]] if places else [[]]

    @property
    def batches_key(self) -> str:
        return f"batches:{self.model}"

    def open_batches(self) -> dict[str, Row]:
        with self.store.read() as db:
            return meta.recall(db, self.batches_key) or {}

    def plan(self, tasks: Sequence[Task], *, retry_failed: bool = False) -> Plan:
        with self.store.read() as db:
            known, batches = caches.last_llm_calls(db, self.model), meta.recall(db, self.batches_key) or {}
        sent = {call["request_hash"] for batch in batches.values() for call in batch["calls"].values()}
        shared: Row = {"model": self.model, "response_format": prompt.response_format(self.protocol)}
        shared |= {} if self.settings.temperature is None else {"temperature": self.settings.temperature}
        system = {"role": "system", "content": prompt.instructions(self.protocol, self.examples)}
        # By hash: two items that read the same share one call.
        due, replies, failed, in_batches = dict[str, Call](), defaultdict(list), {}, 0
        good = []
        paid = sent | {request_hash for request_hash, row in known.items() if row["problem"] is None}

        def build_call(task: Task, order: list[int], sample: int) -> Call:
            """Return the call on the current texts, unless one on their earlier masking is already paid for."""
            calls = []
            for texts in combine_forms(task.leads):
                message = {"role": "user", "content": prompt.material(self.protocol, reordered(texts, order))}
                request = shared | {"messages": [system, message]}
                calls.append(Call(task.item_id, request, sample, 1, self.settings.attempts))
                if calls[-1].request_hash in paid:
                    return calls[-1]
            return calls[0]

        for task in tasks:
            for order, sample in product(self.orders, range(self.samples)):
                call = build_call(task, order, sample)
                last = known.get(call.request_hash)
                if last and last["problem"] is None:
                    replies[task.item_id].append(last["reply"])
                    # A request that has an earlier masking must never be sent again as the test call.
                    good += [] if any(map(get_earlier_forms, task.leads)) else [call]
                elif call.request_hash in sent:
                    in_batches += 1
                elif last is None:
                    due.setdefault(call.request_hash, call)
                elif last["attempt"] < call.last_attempt or retry_failed:
                    more = last["attempt"] if retry_failed else 0
                    due.setdefault(
                        call.request_hash,
                        replace(call, attempt=last["attempt"] + 1, last_attempt=call.last_attempt + more),
                    )
                else:
                    failed[task.item_id] = last["problem"]
        answered = {item: found for item, found in replies.items() if len(found) == self.samples * len(self.orders)}
        shortest = min(good, key=lambda call: len(call.request["messages"][-1]["content"]), default=None)
        return Plan(list(due.values()), answered, failed, in_batches, shortest)

    def record(self, tasks: Sequence[Task], answered: dict[str, list[str]]) -> dict[str, Answers]:
        """Store and give each item's answer. Where there are several orders or samples, each is stored beside it."""
        rows, found, who, now = list[Judgment](), {}, self.rater_id, meta.now()
        for task in (task for task in tasks if task.item_id in answered):
            given = self._by_occasion(task, answered[task.item_id])
            found[task.item_id] = given[self.occasion][0]
            rows += [
                Judgment(item_id=task.item_id, question=name, rater_id=who, value=value, rated_at=now)
                | {"occasion": occasion, "shown": shown}
                for occasion, (answers, shown) in given.items()
                for name, value in answers.items()
            ]
        if rows:
            with self.store.write() as db:
                raters.add(db, self.rater_id, "model", self.model)
                judgments.add(db, self.protocol, rows, "llm")
        return found

    def _by_occasion(self, task: Task, replies: list[str]) -> dict[str, tuple[Answers, list[str] | None]]:
        protocol, found = self.protocol, dict[str, tuple[Answers, list[str] | None]]()
        samples = []
        for at, reply in enumerate(replies):
            shown = list(reordered(task.members, self.orders[at // self.samples]))
            samples.append(protocol.renamed(answers_in(protocol, reply, task.texts), shown))
            if len(replies) > 1:
                name = f"order-{at // self.samples + 1}" if shown else ""
                name += f" sample-{at % self.samples + 1}" if self.samples > 1 else ""
                found[name.strip()] = samples[-1], shown or None
        return {self.occasion: (_vote(protocol, samples) | _summed(protocol, samples, task.members), None)} | found


def _summed(protocol: Protocol, samples: list[Answers], members: Sequence[str]) -> Answers:
    """A comparison's answer, from each item's mean place. Two orders that contradict each other make a tie."""
    found: Answers = {}
    for question in protocol.comparing:
        tiers = [question.tiers(answer, members) for sample in samples if (answer := sample[question.name])]
        means = dict(zip(members, map(fmean, zip(*tiers, strict=True)), strict=False))
        found[question.name] = question.from_tiers(means) if tiers else None
    return found


def _vote(protocol: Protocol, samples: list[Answers]) -> Answers:
    """The most frequent answer; none for a tie. Words, spans and subcategories come from the winning side."""
    voted: Answers = {}
    for question in (one for one in protocol.rated if not one.needs_item):
        parent = question.parent
        ranked = Counter(
            sample[question.name] for sample in samples if not parent or sample[parent] == voted[parent]
        ).most_common(2)
        is_tie = len(ranked) == 2 and ranked[0][1] == ranked[1][1] and not parent
        voted[question.name] = None if is_tie or not ranked else ranked[0][0]
    return max(samples, key=lambda sample: sum(sample[name] == value for name, value in voted.items())) | voted
