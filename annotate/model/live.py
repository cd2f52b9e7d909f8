"""Calls side by side. A reply is stored before another call starts, so a kill repeats only those in flight."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from empdata.annotate.model.blame import Blame, may_be_the_text
from empdata.annotate.model.calls import Call, cost, judged, unanswered
from empdata.annotate.model.rater import ModelRater, Plan
from empdata.annotate.model.server import FailureError, RefusalError, Server
from empdata.corpora.store import caches
from empdata.schemas.outcome import Row


class LiveRun:
    """A call starts only if the worst case for it and those in flight fits under `most_cost`."""

    def __init__(self, rater: ModelRater, plan: Plan, most_cost: float, advance: Callable[[int], None]) -> None:
        self.rater, self.most_cost, self.advance = rater, most_cost, advance
        self.server, self.blame = Server(rater.settings), Blame(plan.shortest_answered)
        self.waiting, self.spent = deque(plan.calls), 0.0
        self.running: dict[Future[Row], Call] = {}
        self.stop: BaseException | None = None
        # The call that is to show whether the server still answers anything.
        self.test: Call | None = None

    def run(self) -> float:
        """Gives what was spent."""
        with self.server.client, ThreadPoolExecutor(self.rater.settings.concurrency) as pool:
            try:
                while self._start(pool) or self._settle(pool):
                    self._take_replies()
            finally:
                self.server.pace.stop()
        if self.stop:
            raise self.stop
        return self.spent

    def _start(self, pool: ThreadPoolExecutor) -> bool:
        """Whether any call is then in flight."""
        while self.waiting and not (self.stop or self.test or self.blame.is_in_doubt):
            if len(self.running) == self.rater.settings.concurrency or not self._submit(pool, self.waiting[0]):
                break
            self.waiting.popleft()
        return bool(self.running)

    def _submit(self, pool: ThreadPoolExecutor, call: Call) -> bool:
        settings = self.rater.settings
        if self.spent + sum(one.most_cost(settings) for one in (call, *self.running.values())) > self.most_cost:
            return False
        self.running[pool.submit(self.server.complete, call.body(settings))] = call
        return True

    def _settle(self, pool: ThreadPoolExecutor) -> bool:
        """Decide on the rejected calls that no reply has followed. Whether the run goes on."""
        if self.stop or not self.blame.held:
            return False
        if not self.test and self.blame.needs_no_test:
            self._store([])
            return True
        shortest = min(reversed(self.waiting), key=lambda call: call.size, default=None)
        test = self.blame.answered or shortest
        if self.test or not test:
            raise self.blame.on_the_run()
        if test is shortest:
            self.waiting.remove(test)
        self.test = test
        return self._submit(pool, test)

    def _take_replies(self) -> None:
        try:
            wait(self.running, return_when=FIRST_COMPLETED)
            # One write for all the replies that arrive together.
            finished = wait(self.running, timeout=0.02).done
        except KeyboardInterrupt as interrupt:
            # The calls in flight are paid for, so a first Ctrl-C waits for them.
            if self.stop:
                raise
            self._halt(interrupt)
            return
        replies = []
        for future in finished:
            call, error = self.running.pop(future), future.exception()
            if error is None:
                replies.append((call, judged(self.rater.protocol, call.key, future.result())))
            elif isinstance(error, RefusalError | FailureError) and may_be_the_text(error):
                self.blame.held.append((call, error))
            else:
                self._halt(error)
        if replies:
            self.spent += sum(self._cost(call, row) for call, row in replies)
            is_repeat = self.test and self.test is self.blame.answered
            self.test, self.blame.answered = None, self.blame.answered or replies[0][0]
            self._store([] if is_repeat else replies)

    def _halt(self, reason: BaseException) -> None:
        self.stop = self.stop or reason
        self.server.pace.stop()

    def _cost(self, call: Call, row: Row) -> float:
        if row["input_tokens"] is None:
            return call.most_cost(self.rater.settings)
        return cost(self.rater.settings, row["input_tokens"], row["output_tokens"] or 0)

    def _store(self, replies: list[tuple[Call, Row]]) -> None:
        ended = replies + [(call, unanswered(call.key, reason)) for call, reason in self.blame.on_the_texts()]
        with self.rater.store.write() as db:
            caches.add_llm_calls(db, [row for _, row in ended])
        for call, row in ended:
            if row["problem"] and call.attempt < call.last_attempt:
                self.waiting.appendleft(call.again)
            else:
                self.advance(1)
