"""No personal detail or withheld text leaves a workspace. The details are invented, and the raters simulated."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from door_kit import Rater, invite, seated, serving
from fake_openai import completion
from item_kit import EVIDENCE, WARMTH, answer, protocol
from kit import cli, configure, decoded, dump, load, refused, run, shared, write
from loopback import serve

PHONE, ADDRESS = "555-010-4477", "invented.person@example.org"
REPLY = f"Call {PHONE} and take care. Take care."


def get_rows(config, directory="release"):
    return {row["id"]: row for rows in load(directory, config).values() for row in rows}


def import_replies(workspace, *flags, **columns):
    configure(workspace, protocol=protocol("rate", WARMTH, EVIDENCE))
    pd.DataFrame({"id": ["a", "b"], "post": "A post.", "reply": [REPLY, "No."]} | columns).to_csv("in.csv", index=False)
    return run("import", "items", "in.csv", *flags)


@pytest.fixture
def prompts(study):
    """The bodies of the requests that the study's model gets."""
    received = []

    def respond(request):
        received.append(json.dumps(request.json, ensure_ascii=False))
        answers = {"warmth": 2, "evidence": [f"{PHONE} and take care"]}
        names = request.json["response_format"]["json_schema"]["schema"]["required"]
        return completion({name: answers.get(name, "A scripted answer.") for name in names})

    with serve(respond) as url:
        configure(study, llm__model="scripted", llm__base_url=url)
        yield received


def test_unfiltered_texts_are_masked_on_every_way_out(study, prompts):
    texts = pd.DataFrame({"text": [f"Call {PHONE} or @invented.", "Another text."]})
    study.ingest(texts, split="train")
    run("export", "release")
    run("summarize")
    configure(study, protocol=protocol("rate", WARMTH, item="item: text\n"))
    run("import", "gold", write("gold.csv", f"kind,text,warmth,reason\npractice,Ask {ADDRESS},1,See {PHONE}\n"))
    run("push", "web")
    (rater,) = seated(study, "ann")
    practice = rater.handout
    rater.send(warmth=1).press("go-on", _handout=practice).send(warmth=1).send(warmth=1)
    assert "See [PHONE]" in "".join(rater.seen)
    for output in (decoded("release"), "".join(prompts), "".join(rater.seen)):
        assert "Call [PHONE] or [HANDLE]." in output
        assert [detail for detail in (PHONE, ADDRESS, "@invented") if detail in output] == []


def test_a_dry_run_stores_no_masks(study):
    study.ingest(pd.DataFrame({"text": [f"Call {PHONE}."]}), split="train")
    configure(study, protocol=protocol("rate", WARMTH, item="item: text\n"))
    expected = dump(study)
    run("push", "web", "--dry-run")
    run("export", "release", "--dry-run")
    assert dump(study) == expected


def test_serve_masks_a_rater_who_was_invited_after_the_push(study):
    import_replies(study, reply=["Ask Invented Testerson.", "Ask Invented Testerson again."])
    run("push", "web")
    (link,) = invite(study, "Invented Testerson")
    with serving(study) as server:
        page = Rater(f"{server.url}/r/{link.rpartition('/r/')[2]}").start().page.text
    assert "Ask [NAME]" in page


def test_action_off_is_an_opt_out(study):
    import_replies(study, contact=PHONE)
    configure(study, personal__action="off")
    run("export", "release")
    assert (get_rows("rate")["a"]["reply"], get_rows("rate")["a"]["contact"]) == (REPLY, PHONE)


def test_masking_again_moves_stored_spans_and_keeps_paid_answers(study, prompts):
    configure(study, personal__action="off")
    import_replies(study)
    start = REPLY.rindex("care")
    answer(study, "rate", [("a", "r0", "evidence", json.dumps([{"start": start, "end": start + 4, "quote": "care"}]))])
    run("annotate")
    configure(study, personal__action="mask")
    assert (run("annotate")["cached"], len(prompts)) == (2, 2)
    masked = REPLY.replace(PHONE, "[PHONE]")
    stored = run(
        "sql", "SELECT value FROM current_judgments WHERE (item_id, question) = ('a', 'evidence') ORDER BY kind"
    )
    assert [json.loads(row["value"]) for row in stored] == [
        [{"start": masked.rindex("care"), "end": len(masked) - 1, "quote": "care"}],
        [{"start": 5, "end": masked.index("."), "quote": "[PHONE] and take care"}],
    ]


def test_an_answer_that_waits_while_its_text_is_masked_keeps_its_span(study):
    configure(study, personal__action="off")
    import_replies(study, reply=[REPLY, REPLY + " Bye."])
    run("push", "web")
    start = REPLY.rindex("care")
    seated(study, "ann")[0].send(warmth=1, evidence=json.dumps({"start": start, "end": start + 4, "quote": "care"}))
    configure(study, personal__action="mask")
    run("filter")
    assert run("pull", "web")["accepted"] == 1
    ((span,),) = [json.loads(row["value"]) for row in run("sql", "FROM judgments WHERE question = 'evidence'")]
    assert span["start"] == start - len(PHONE) + len("[PHONE]")


def test_masked_ids_stay_unique(study):
    import_replies(study, id=[PHONE, "renamed-000001"])
    run("export", "release")
    assert sorted(get_rows("rate")) == ["renamed-000001", "renamed-000002"]


def test_a_file_name_with_a_detail_is_replaced_whole(study):
    run("ingest", write(f"Maria Gonzalez {PHONE}.csv", "text\nA text.\n"), "--split", "train")
    run("export", "release")
    assert [row["source"] for row in get_rows("stories").values()] == ["source-1"]
    assert "Gonzalez" not in decoded("release")


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("label-studio-full.json", [], ["data.gold", "data.pair_id", "data.summary_a", "data.summary_b"]),
        ("mturk-numbers.csv", ["--id-column", "AssignmentId"], ["Input.Response2", "Input.Response3"]),
    ],
)
def test_a_tools_own_columns_are_no_attributes(study, name, flags, expected):
    columns = ("data.story_a", "data.story_b") if name.endswith("json") else ("Input.Stressor1", "Input.Response1")
    fields = [f"--field={field}={column}" for field, column in zip(("post", "reply"), columns, strict=True)]
    result = run("import", "items", shared(f"exports/{name}"), "--protocol", "reply-empathy", *fields, *flags)
    assert [name for name in result["attributes"] if "Stressor" not in name] == expected


def test_nested_records_are_no_attributes(study):
    row = {"post": "P", "reply": "R", "system": "s", "tags": ["a"], "meta": {"topic": "t", "annotator": "Testerson"}}
    row |= {"votes": [{"by": "Testerson"}], "owner": {"name": "Testerson"}}
    result = run("import", "items", write("in.jsonl", json.dumps(row)), "--protocol", "reply-empathy")
    assert result["attributes"] == ["meta.topic", "system", "tags"]


def test_an_item_that_links_to_a_withheld_source_is_withheld(study):
    link = "https://www.reddit.com/r/stories/comments/a/"
    import_replies(study, url=[link, "https://example.org/b"])
    run("export", "release")
    rows = [(row["reply"], row["url"]) for row in get_rows("rate").values()]
    assert rows == [(None, link), ("No.", "[URL]")]


def test_importing_items_again_applies_the_new_origin(study):
    import_replies(study, "--source", "reddit")
    import_replies(study, "--source", "mine", "--license", "CC0", "--model-written")
    import_replies(study)
    run("export", "release")
    row = get_rows("rate")["b"]
    assert (row["reply"], row["source"], row["license"], row["written_by"]) == ("No.", "mine", "CC0", "model")


def test_ingesting_again_applies_the_new_origin(study):
    flags = (write("in.csv", "text,gist\nA text.,Its gist.\n"), "--field", "summary=gist", "--split", "train")
    run("ingest", *flags)
    run(
        "ingest",
        *flags,
        "--source",
        "mine",
        "--license",
        "CC0",
        "--model-written",
        "text",
        "--model-written",
        "summary",
    )
    run("export", "release")
    (row,) = get_rows("stories").values()
    assert (row["source"], row["license"], row["written_by"], row["summary_by"]) == ("mine", "CC0", "model", "model")


def test_an_overlapping_import_lifts_no_withheld_source(study):
    run("ingest", write("a.csv", "id,text\na,A post.\n"), "--source", "reddit", "--split", "train")
    run("ingest", write("b.csv", "id,text\na,A post.\nb,A diary.\n"), "--source", "mine", "--split", "train")
    run("export", "release")
    assert [row["text"] for row in get_rows("stories").values()] == [None, "A diary."]


def test_a_changed_version_names_the_cause(study):
    import_replies(study, reply=["Ask Invented Testerson.", "No."])
    run("export", "release", "--version", "1")
    answer(study, "rate", [("b", "Invented Testerson", "warmth", 1)])
    run("aggregate")
    assert "personal details are masked (1 name)" in refused("export", "again", "--version", "1")


@pytest.mark.parametrize("seed", range(4))
def test_planted_details_reach_no_release(study, seed):
    generator = random.Random(seed)
    account = ["Invented Testerson", "qtesterson", "worker_4471", "Придуманова"][seed % 4]
    details = [generator.choice([PHONE, "(555) 010-4477", "+1 555 010 4477"]), ADDRESS, account]

    def plant(text):
        return " ".join(generator.sample([text, *details], 4))

    def write_table(kind, rows):
        pd.DataFrame(rows).to_csv(path := Path(f"{generator.choice(details)} {kind}.csv"), index=False)
        return path

    def import_texts():
        numbers = generator.sample(range(9), 3)
        rows = [
            {"id": f"{details[n % 3]}-t{n}", "text": f"Story {n} {' '.join(details)}", "gist": plant("G")}
            for n in numbers
        ]
        return ["ingest", write_table("texts", rows), "--field", "summary=gist"]

    def import_ratings():
        rows = [
            {"item": item_id, "rater": rater, "question": question, "value": value}
            for item_id in item_ids
            for rater, level in ((account, 1), ("other", 3))
            for question, value in (("warmth", level), ("evidence", details[0]), ("tag", plant("tag")))
        ]
        return ["import", "ratings", write_table("ratings", rows), "--question", "question"]

    def adjudicate():
        rows = [{"item": item_ids[0], "question": "warmth", "decision": 2, "reason": plant("Because")}]
        return ["adjudicate", write_table("decisions", rows), "--author", account]

    def comment():
        run("push", "web", "--round", generator.choice(["pilot", "qtesterson" if seed % 4 == 1 else PHONE]))
        (rater,) = seated(study, f"guest{generator.random()}")
        rater.send(warmth=2, _flag=1, _comment=plant("Odd"))
        return ["pull", "web"]

    configure(study, protocol=protocol("rate", WARMTH, EVIDENCE), ratings__per_item=5)
    configure(study, filter__min_sentences=1, filter__first_person=None, filter__language=None)
    item_ids = [f"i-{detail}" for detail in details]
    items = [
        {"id": key, "post": plant("Post"), "reply": plant(f"`{key}`"), "note": plant("N"), account: key}
        for key in item_ids
    ]
    run("import", "items", write_table("items", items))
    run(*import_ratings())
    steps = [import_texts, import_texts, import_ratings, adjudicate, comment]
    steps += [lambda: ["filter"], lambda: ["filter", "--skip", "personal"], lambda: ["undo"], lambda: ["split"]]
    steps += [lambda: ["raters", "exclude", "other", "--reason", plant("Careless")]]
    exit_codes = []
    for number, step in enumerate(generator.sample(steps, 8)):
        exit_codes.append(cli(*step()).code)
        if number % 4 == 3:
            for arguments in (import_ratings(), ["split"], ["aggregate"]):
                run(*arguments)
            run("export", f"release{number}", "--format", "csv", "--format", "jsonl", "--drop-leaks")
            released = decoded(f"release{number}").casefold()
            assert [
                part
                for part in ("010-4477", "010 4477", "010_4477", "invented.person", account.casefold())
                if part in released
            ] == []
            assert len(get_rows("rate", f"release{number}")) == len(items)
    assert exit_codes.count(0) >= 5


def test_a_withdrawn_raters_name_stays_masked_while_a_text_has_it(study):
    import_replies(study, reply=["Ask Invented Testerson about it, please.", "No."])
    invite(study, "Invented Testerson")
    run("withdraw", "--rater", "Invented Testerson")
    run("export", "release")
    assert "Testerson" not in decoded("release")
    run("withdraw", "--item", "a")
    assert "Testerson" not in str(dump(study))


def test_a_worked_example_is_masked(study):
    configure(study, personal__action="off")
    import_replies(study)
    answer(study, "rate", [("a", "Sarah", "warmth", 1), ("a", "other", "warmth", 3)])
    configure(study, personal__action="mask")
    run("adjudicate", write("sheet.csv", f"item,question,decision,reason,use\na,warmth,2,Sarah: {ADDRESS},example\n"))
    text = Path("protocols/rate.yaml").read_text()
    assert all(masked in text for masked in ("Call [PHONE]", "[NAME]: [EMAIL]"))


def test_a_survey_shows_masked_texts(mine):
    mine.ingest(pd.DataFrame({"text": [f"Call {PHONE}."]}))
    run("push", "web", "--protocol", "mine")
    with closing(sqlite3.connect(".door/inbox.sqlite")) as connection:
        assert connection.execute("SELECT texts FROM tasks WHERE texts LIKE '%Call%'").fetchall() == [
            ('["Call [PHONE]."]',)
        ]
