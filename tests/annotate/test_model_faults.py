"""A server that refuses, limits and differs, as OpenAI's, vLLM's, Ollama's and llama.cpp's docs and issues tell."""

import signal
import subprocess
import time

import pandas as pd
import pytest
from fake_openai import completion, failure, material, summary_of
from kit import EMPDATA, cli, configure, refused, run, write
from loopback import serve

from empdata.schemas.protocol import BUILT_IN

STORIES = [f"Invented story {at}{'.' * at}" for at in range(30)]
POLICY = failure(400, "invalid_request_error", "Invalid prompt: it was flagged.", "invalid_prompt")
TOO_LONG = (
    400,
    {"object": "error", "message": "The prompt is over 4096 tokens.", "type": "BadRequestError", "code": 400},
)
OVER_A_MINUTE = failure(429, "tokens", "Request too large on tokens per min (TPM): Limit 30000, Requested 41000.")
LIMITED = failure(429, "requests", "Rate limit reached: Limit 500, Used 500, Requested 1.", "rate_limit_exceeded")


@pytest.fixture
def model(study):
    """`objects` takes a story and the request's body, and gives a reply in place of the good one, or nothing."""

    class Model:
        def __init__(self):
            self.asked, self.objects = [], lambda story, body: None

        def __call__(self, request):
            self.asked.append(story := material(request)["Story"])
            return self.objects(story, request.json) or summary_of(request)

    study.ingest(pd.DataFrame({"text": STORIES}))
    with serve(fake := Model()) as url:
        configure(study, llm__model="m", llm__base_url=f"{url}/v1")
        yield fake


def test_one_refused_text_and_25_seconds_of_rate_limits_leave_all_the_others_answered(model):
    def objects(story, body):
        times.append(time.monotonic())
        if len(times) > 10 and times[-1] < times[10] + 25:
            return LIMITED
        return story == STORIES[3] and POLICY

    times, model.objects = [], objects
    result = cli("summarize", "--json")
    assert (result.json["summarized"], result.json["failed"]) == (29, 1)
    assert "invalid_prompt" in result.json["notes"][0]
    assert "for the server's rate limit" in result.err
    # Eight were in flight, and then each wait is twice the last.
    assert sum(times[10] <= one < times[10] + 25 for one in times) <= 8 + 7


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize("reply", [POLICY, TOO_LONG, OVER_A_MINUTE, (413, b"Too large"), failure(500, "server_error")])
def test_any_fault_of_one_text_is_recorded_and_the_run_goes_on(study, model, reply, concurrency):
    configure(study, llm__concurrency=concurrency)
    model.objects = lambda story, body: story == STORIES[7] and reply
    result = run("summarize")
    assert (result["summarized"], result["failed"], result["left"]) == (29, 1, 0)
    before = len(model.asked)
    assert (run("summarize")["failed"], len(model.asked)) == (1, before)
    assert run("summarize", "--retry-failed")["failed"] == 1


def test_the_few_short_texts_are_answered_when_most_are_too_long(study, model):
    configure(study, llm__concurrency=1)
    model.objects = lambda story, body: story not in STORIES[:2] and TOO_LONG
    result = run("summarize")
    assert (result["summarized"], result["failed"]) == (2, 28)
    # 28 texts are refused three times each, and the patience doubles from 8 with each test.
    assert sum(story in STORIES[:2] for story in model.asked) <= 2 + 3


@pytest.mark.parametrize("good", [0, 5])
@pytest.mark.parametrize(
    "reply", [failure(400, "invalid_request_error", "No temperature."), failure(503, "x", "Down.")]
)
def test_a_fault_that_meets_every_text_stops_the_run_and_blames_none(study, model, reply, good):
    configure(study, llm__concurrency=1)
    model.objects = lambda story, body: len(model.asked) > good and reply
    assert reply[1]["error"]["message"] in refused("summarize", code=1)
    assert len(set(model.asked)) <= good + 9
    model.objects = lambda story, body: None
    result = run("summarize")
    assert (result["cached"], result["summarized"]) == (good, 30 - good)
    assert run("sql", "SELECT count(problem) AS n FROM llm_calls") == [{"n": 0}]


def test_ctrl_c_ends_a_wait_for_the_rate_limit(model):
    model.objects = lambda story, body: (*LIMITED[:2], {"retry-after": "120"})
    with subprocess.Popen([*EMPDATA, "summarize"], stderr=subprocess.PIPE, text=True) as process:
        while "Waiting 120 s" not in process.stderr.readline():
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130


def test_a_server_that_knows_only_max_tokens_keeps_to_the_limit(study, model):
    configure(study, llm__max_tokens=50)
    model.objects = lambda story, body: body.get("max_tokens") != 50 and completion("on and on")
    assert run("summarize")["summarized"] == 30


def test_a_server_that_refuses_max_tokens_is_sent_the_newer_name_alone(study, model):
    configure(study, llm__concurrency=1)
    refusal = failure(400, "invalid_request_error", "Unsupported parameter: 'max_tokens'.", "unsupported_parameter")
    model.objects = lambda story, body: ("max_tokens" in body or "max_completion_tokens" not in body) and refusal
    assert (run("summarize")["summarized"], len(model.asked)) == (30, 31)


def test_no_string_limit_that_breaks_a_grammar_is_sent_and_none_is_lowered_much(model):
    wording = (BUILT_IN / "story-summary.yaml").read_text()
    write("protocols/story-summary.yaml", wording.replace("800", "2000").replace("400", "5000", 1))
    sent = []
    model.objects = lambda story, body: sent.append(body["response_format"]["json_schema"]["schema"]["properties"])
    run("summarize")
    assert [one.get("maxLength") for one in sent[0].values()] == [1999, None, 400, 400]
