"""Against a loopback server built from OpenAI's API reference. Its answers are made up by the tests."""

import json
import re
import subprocess
import threading
import time
from collections import Counter

import pandas as pd
import pytest
from fake_openai import completion, failure, material
from kit import EMPDATA, QUESTIONS, configure, dump, rate, refused, run
from loopback import serve
from studio_accounts import same

from empdata.annotate.model import batch


class FakeOpenAI:
    """`odd` holds the next replies to chat calls. A batch ends when `finish` is called."""

    def __init__(self):
        self.calls, self.odd, self.files, self.batches, self.lose_creation = [], [], {}, [], False
        self.is_listing, self.token_limit, self.refuse_creation = True, None, []

    def __call__(self, request):
        path = request.path.removeprefix("/v1/").split("?")[0]
        if path == "chat/completions":
            self.calls.append((time.monotonic(), request))
            reply = self.odd.pop(0) if self.odd else completion(same(3))
            return reply() if callable(reply) else reply
        if path == "files":
            return 200, {"id": self.store([json.loads(line) for line in re.findall(rb'\{"custom_id".*', request.body)])}
        if path.startswith("files/"):
            if (name := path.split("/")[1]) not in self.files:
                return failure(404, "invalid_request_error", "No such File object.")
            return 200, "\n".join(map(json.dumps, self.files[name])).encode() if "content" in path else {"id": name}
        if path.startswith("batches/"):
            found = [one for one in self.batches if path == f"batches/{one['id']}"]
            return (200, found[0]) if found else failure(404, "invalid_request_error", "No batch found.")
        if request.method == "POST":
            return self.refuse_creation.pop() if self.refuse_creation else self.create(request.json)
        return 200, {"object": "list", "data": self.batches if self.is_listing else [], "has_more": False}

    def create(self, batch):
        self.batches.append(made := batch | {"id": f"batch{len(self.batches)}", "status": "in_progress"})
        reply = None if self.lose_creation else (200, made | {"status": "validating"})
        queued = [self.files[one["input_file_id"]] for one in self.batches if one["status"] == "in_progress"]
        if self.token_limit and self.tokens_a_call * sum(map(len, queued)) > self.token_limit:
            message = f"Enqueued token limit reached for m. Limit: {self.token_limit:,} enqueued tokens."
            made |= {"status": "failed", "errors": {"data": [{"code": "token_limit_exceeded", "message": message}]}}
        return reply

    def store(self, lines):
        self.files[name := f"file{len(self.files)}"] = lines
        return name

    def finish(self, failing=0, status="completed"):
        """An answer quotes its story, so that one filed under the wrong item shows."""
        for one in (one for one in self.batches if one["status"] == "in_progress"):
            lines = self.files[one["input_file_id"]][::-1]
            good = [
                {
                    "custom_id": line["custom_id"],
                    "response": {
                        "status_code": 200,
                        "body": completion(same(2, json.loads(line["body"]["messages"][-1]["content"])["Story A"]))[1],
                    },
                }
                for line in lines[failing:]
            ]
            bad = [
                {"custom_id": line["custom_id"], "response": None, "error": {"code": "batch_expired"}}
                for line in lines[:failing]
            ]
            one |= {
                "status": status,
                "output_file_id": self.store(good),
                "error_file_id": self.store(bad) if bad else None,
            }


@pytest.fixture
def model(prepared):
    prepared.sample_pairs(8)
    fake = FakeOpenAI()
    with serve(fake) as url:
        configure(
            prepared,
            llm__model="m",
            llm__base_url=f"{url}/v1",
            llm__concurrency=1,
            llm__input_price=2,
            llm__output_price=10,
        )
        yield fake


def empathy(workspace):
    return workspace.sql("SELECT value FROM current_judgments WHERE question = 'empathy' ORDER BY item_id")[
        "value"
    ].tolist()


def test_a_model_rates_by_the_protocols_schema_and_stays_out_of_peoples_figures(prepared, model):
    result = run("annotate", "--protocol", "empathic-similarity")
    assert (result["answered"], empathy(prepared)) == (8, ["3"] * 8)
    assert result["cost"] == pytest.approx(8 * (100 * 2 + 20 * 10) / 1e6)
    request = model.calls[0][1]
    assert request.json["response_format"]["json_schema"]["schema"]["properties"]["moral"]["enum"] == [1, 2, 3, 4]
    assert list(material(request)) == ["Story A", "Story B"]
    assert run("agreement")[0]["ratings"] == 0
    before = dump(prepared)
    assert (run("annotate")["cached"], len(model.calls), dump(prepared)) == (8, 8, before)
    configure(prepared, llm__temperature=0.5)
    assert run("annotate", "--dry-run")["rater"] != result["rater"]


def test_an_answer_off_the_scale_is_never_clamped(prepared, model):
    model.odd = [completion(same(5))] * 3
    result = run("annotate", "--limit", 2)
    assert (result["answered"], result["failed"], empathy(prepared)) == (1, 1, ["3"])
    assert "scale runs from 1 to 4" in result["notes"][-1]


def test_retry_after_a_server_error_and_a_timeout_are_waited_out(prepared, model):
    configure(prepared, llm__timeout=1)
    model.odd = [
        (429, failure(429, "requests")[1], {"retry-after": "1"}),
        failure(500, "server_error"),
        lambda: time.sleep(2),
    ]
    assert run("annotate", "--limit", 1)["answered"] == 1
    assert len(model.calls) == 4
    assert model.calls[1][0] - model.calls[0][0] >= 1


def test_an_exhausted_quota_stops_at_once_and_keeps_what_was_paid_for(prepared, model):
    model.odd = [completion(same(1)), failure(429, "insufficient_quota", code="credit_balance_exhausted")]
    assert "no quota left" in refused("annotate", code=1)
    assert (len(model.calls), empathy(prepared)) == (2, ["1"])


def test_calls_keep_to_the_rate_limit(prepared, model):
    configure(prepared, llm__concurrency=8, llm__requests_per_minute=300)
    start = time.monotonic()
    run("annotate")
    assert model.calls[-1][0] - start >= 7 * 60 / 300


def test_a_dry_run_estimates_and_a_cost_limit_stops_in_time(prepared, model):
    estimate = run("annotate", "--dry-run")
    assert (estimate["calls"], model.calls) == (8, [])
    assert estimate["cost"] == pytest.approx(
        (estimate["input_tokens"] * 2 + estimate["output_tokens"] * 10) / 1e6, abs=1e-4
    )
    assert run("annotate", "--dry-run", "--batch")["cost"] == pytest.approx(estimate["cost"] / 2, abs=1e-4)
    configure(prepared, llm__concurrency=8)
    costly = completion(same(3))[1] | {"usage": {"prompt_tokens": 1000, "completion_tokens": 2000}}
    model.odd = [(200, costly)] * 8
    result = run("annotate", "--max-cost", 0.08)
    assert (result["answered"], result["left"], result["cost"]) == (3, 5, pytest.approx(3 * 0.022))
    configure(prepared, llm__input_price=None)
    assert "llm.input_price" in refused("annotate", "--max-cost", 1)


def test_samples_are_all_kept_and_the_majority_counts(prepared, model):
    model.odd = [completion(same(value, f"said {value}")) for value in (1, 4, 4, 1, 2, 3)]
    assert "1 item had a tied vote" in run("annotate", "--limit", 2, "--samples", 3)["notes"][-1]
    assert empathy(prepared) == ["4"]
    assert "said 4" in prepared.sql("SELECT value FROM current_judgments")["value"].tolist()
    assert sorted(
        prepared.sql("SELECT value FROM judgments WHERE question = 'moral' AND occasion != ''")["value"]
    ) == list("112344")


@pytest.mark.parametrize("more", [[], ["--contrastive"]])
def test_examples_come_from_train_alone_and_are_not_rated_themselves(prepared, model, more):
    pairs = prepared.sample_pairs(8)
    rate(
        prepared,
        [
            (item, rater, name, 1 + 3 * (at % 2))
            for at, item in enumerate(pairs.sort_values("split")["item_id"])
            for rater in "xy"
            for name in QUESTIONS
        ],
    )
    assert run("annotate", "--examples", 4, *more)["answered"] == 4
    system = model.calls[0][1].json["messages"][0]["content"]
    shown = json.loads(run("sql", "SELECT parameters FROM runs WHERE command = 'annotate'")[0]["parameters"])[
        "examples"
    ]
    assert set(pairs.set_index("item_id")["split"][shown]) == {"train"}
    answers = re.findall(r'Answer: \{"empathy": "(\d)"', system)
    assert (sorted(answers), answers[0] != answers[1]) == (list("1144"), True)
    assert not [request for _, request in model.calls if request.json["messages"][-1]["content"] in system]
    assert "too few" in refused("annotate", "--examples", 8)


def test_a_kill_halfway_repeats_only_the_calls_in_flight(prepared, model):
    configure(prepared, llm__concurrency=2)
    both_in_flight = threading.Barrier(2, action=lambda: process.kill())
    model.odd = [completion(same(3))] * 4 + [lambda: (both_in_flight.wait(60), None)[1]] * 2
    with subprocess.Popen([*EMPDATA, "annotate"]) as process:
        assert process.wait(90) == -9
    run("annotate")
    assert Counter(Counter(request.body for _, request in model.calls).values()) == {1: 6, 2: 2}
    assert run("sql", "SELECT count(*) AS n FROM judgments WHERE origin = 'llm'") == [{"n": 8 * 5}]


def test_batch_results_out_of_order_reach_their_items_and_failed_ones_go_again(prepared, model, monkeypatch):
    monkeypatch.setattr(batch, "MOST_REQUESTS", 5)
    assert [run("annotate", *flags)["pending"] for flags in (["--batch"], ["--batch"], [])] == [8, 8, 8]
    assert (len(model.batches), model.calls) == (2, [])
    model.finish(failing=1, status="expired")
    second = run("annotate", "--batch")
    assert (second["answered"], second["pending"]) == (6, 2)
    model.finish()
    assert run("annotate", "--batch")["answered"] == 2
    quoted = """SELECT j.value = f.value AS right FROM judgments j
                JOIN item_texts t ON t.item_id = j.item_id AND role = 'a'
                JOIN judgments f ON f.item_id = 'text:' || t.text_id AND f.question = 'summary'
                WHERE j.question = 'explanation'"""
    assert prepared.sql(quoted)["right"].tolist() == [True] * 8


def test_a_batch_whose_reply_was_lost_is_not_made_twice(model):
    model.lose_creation = True
    refused("annotate", "--batch", code=1)
    model.finish()
    assert (run("annotate", "--batch")["answered"], len(model.batches)) == (8, 1)


def test_results_that_the_server_has_deleted_are_asked_for_again(model):
    run("annotate", "--batch")
    model.finish()
    model.files.clear()
    result = run("annotate")
    assert (result["answered"], result["pending"]) == (8, 0)
    assert "30 days. 8 calls must be made and paid for again" in result["notes"][0]


def test_a_batch_that_the_listing_leaves_out_is_fetched_by_its_id(model):
    model.is_listing = False
    assert [run("annotate", "--batch")["pending"] for _ in range(2)] == [8, 8]
    model.finish()
    assert (run("annotate", "--batch")["answered"], len(model.batches), model.calls) == (8, 1, [])


@pytest.mark.parametrize("gives_up", [False, True])
def test_a_batch_that_another_key_made_is_paid_for_again_only_on_request(model, gives_up):
    run("annotate", "--batch")
    model.finish()
    theirs, model.batches = model.batches, []
    first = run("annotate", "--retry-failed")
    assert (first["pending"], run("annotate")["pending"], model.calls) == (8, 8, [])
    assert "another key" in first["notes"][0]
    model.batches = [] if gives_up else theirs
    assert (run("annotate", "--retry-failed")["answered"], len(model.calls)) == (8, 8 * gives_up)


def test_a_batch_that_was_never_made_is_sent_again(model, monkeypatch):
    model.refuse_creation = [failure(500, "server_error"), failure(400, "invalid_request_error")]
    for _ in range(2):
        refused("annotate", "--batch", code=1)
    assert "never confirmed" in run("annotate", "--batch")["notes"][0]
    assert model.batches == []
    monkeypatch.setattr(batch, "LISTING_DELAY", 0)
    model.refuse_creation = [failure(429, "requests")]
    assert (run("annotate", "--batch")["pending"], len(model.batches)) == (8, 1)


@pytest.mark.parametrize("density", [1, 3])
def test_batches_keep_to_the_limit_on_enqueued_tokens(model, density):
    """At three times the tokens that English takes, the stated limit alone would not do."""
    model.tokens_a_call = density * run("annotate", "--dry-run")["input_tokens"] // 8
    model.token_limit = 3 * model.tokens_a_call
    results = []
    while not results or results[-1]["pending"]:
        results.append(run("annotate", "--batch"))
        model.finish()
        assert len(results) < 12
    assert (sum(one["answered"] for one in results), results[-1]["failed"]) == (8, 0)
    assert "not sent yet" in str(results[1]["notes"])
    assert "--max-cost" not in str(results)
    assert sum(len(model.files[one["input_file_id"]]) for one in model.batches if one["status"] == "completed") == 8


def test_fidelity_lists_the_summary_that_is_about_something_else_first(study):
    rows = pd.DataFrame(
        {
            "id": ["a", "b"],
            "text": ["My dog died last night.", "I passed my exam."],
            "summary": ["A dog has died.", "Taxes are due in April."],
            "event": ["A loss.", "An exam."],
        }
    )
    study.ingest(rows, fields={"summary": "summary", "event": "event"}, model_written=["summary", "event"])
    study.ingest(rows, fields={"event": "event"})
    result = run("fidelity")
    assert (result["worst"][0]["id"], result["worst"][0]["field"]) == ("b", "summary")
    assert result["fields"][0] == {
        "field": "event",
        "against": "person",
        "texts": 2,
        "mean": pytest.approx(1),
        "lowest": pytest.approx(1),
    }
