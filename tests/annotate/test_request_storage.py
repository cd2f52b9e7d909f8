"""Model requests ask the server not to store them. The refusals follow public bug reports."""

import json
from types import SimpleNamespace

import pandas as pd
import pytest
from fake_openai import failure, summary_of
from kit import cli, configure
from loopback import serve

from empdata.annotate.model.batch import _parts
from empdata.annotate.model.calls import Call
from empdata.schemas.config import LlmConfig

GEMINI_REFUSAL = 400, [{"error": {"code": 400, "message": 'Unknown name "store": Cannot find field.'}}]
PYDANTIC_REFUSAL = 422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "store"]}]}


def collect_store_fields(study, get_refusal):
    """Summarize three texts in turn. Returns the count summarized, and each request's `store` field."""
    fields = []

    def respond(request):
        fields.append(request.json.get("store"))
        return get_refusal(request.json) or summary_of(request)

    study.ingest(pd.DataFrame({"text": [f"Invented story {index}" for index in range(3)]}))
    with serve(respond) as url:
        configure(study, llm__model="m", llm__base_url=f"{url}/v1", llm__concurrency=1)
        return cli("summarize", "--json").json["summarized"], fields


def test_a_batch_line_has_store_false_and_the_cache_key_does_not():
    request = {"model": "m", "messages": []}
    call = Call(request=request, item_id="item", sample=0, attempt=0, last_attempt=None)
    (part,) = _parts(SimpleNamespace(settings=LlmConfig()), [call])
    ((_, line),) = part.values()
    assert (json.loads(line)["body"]["store"], "store" in call.request) == (False, False)


def test_each_request_has_store_false(study):
    assert collect_store_fields(study, lambda body: None) == (3, [False] * 3)


@pytest.mark.parametrize("refusal", [GEMINI_REFUSAL, PYDANTIC_REFUSAL])
def test_a_server_that_refuses_the_field_gets_it_once(study, refusal):
    assert collect_store_fields(study, lambda body: "store" in body and refusal) == (3, [False, None, None, None])


def test_an_unrelated_refusal_does_not_remove_the_field(study):
    refusal = failure(400, "invalid_request_error", "Flagged: a story about a store.")
    count, fields = collect_store_fields(study, lambda body: "story 1" in str(body["messages"]) and refusal)
    assert (count, set(fields)) == (2, {False})
