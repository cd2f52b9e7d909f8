"""The door as its raters and their team meet it, over HTTP. All ratings are simulated."""

import json
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import httpx
import pandas as pd
import psutil
import pytest
from door_kit import Rater, add_gold, free_port, invite, is_listening, ratings_per_item, serving
from kit import AWKWARD, EMPDATA, cli, configure, dump, edit, load, rate, refused, run, write

from empdata.corpora.inbox import answers


@pytest.fixture
def door(prepared):
    """A running door with six pairs. Settings reach it with the next push."""
    prepared.sample_pairs(6)
    with serving(prepared) as process:
        assert run("push", "web")["pushed"] == 6
        yield process


def raters(workspace, *names):
    return [Rater(link).start() for link in invite(workspace, *names)]


def reconfigure(workspace, **settings):
    configure(workspace, **settings)
    run("push", "web")


def test_a_link_leads_through_consent_and_instructions_and_neither_can_be_passed_by(prepared, door):
    reconfigure(prepared, door__consent="Our <own> terms")
    (link,) = invite(prepared, "ann")
    ann = Rater(link)
    assert "Our &lt;own&gt; terms" in ann.page.text
    assert "I agree" in ann.press("begin").page.text
    assert "chosen not to take part" in ann.press("decline").page.text
    assert "Example: The morals differ" in ann.press("agree").page.text
    assert not ann.handout
    assert "Item 1 of 6" in ann.press("begin").page.text
    assert "Item 2 of 6" in ann.answer().page.text
    run("pull", "web")
    assert run("sql", "SELECT consent FROM raters WHERE consented_at IS NOT NULL") == [{"consent": "Our <own> terms"}]
    reconfigure(prepared, door__consent="New terms")
    assert "New terms" in ann.reload().page.text


def test_raters_at_once_give_every_pair_exactly_two_ratings_while_the_store_is_locked(prepared, door):
    everyone = raters(prepared, "ann", "bo", "cy")
    with duckdb.connect("corpus.duckdb"), ThreadPoolExecutor() as threads:
        list(threads.map(Rater.finish, everyone))
    assert run("status")["waiting"] == 12
    assert run("pull", "web")["accepted"] == 12
    assert ratings_per_item(prepared) == {2: 6}
    before = dump(prepared)
    assert (run("pull", "web")["accepted"], run("push", "web")["pushed"]) == (0, 0)
    assert dump(prepared) == before
    assert "That is all" in everyone[0].reload().page.text


def test_a_raised_quota_reopens_items_for_new_raters_only(prepared, door):
    ann, bo = raters(prepared, "ann", "bo")
    assert [len(rater.finish()) for rater in (ann, bo)] == [6, 6]
    reconfigure(prepared, ratings__per_item=3)
    assert not ann.reload().handout
    assert len(run("status")["stuck"]) == 6
    assert len(raters(prepared, "cy")[0].finish()) == 6
    run("pull", "web")
    assert ratings_per_item(prepared) == {3: 6}


def test_ratings_from_elsewhere_count_toward_the_quota(prepared, door):
    rate(
        prepared,
        [
            (item, "earlier", name, 2)
            for item in prepared.sample_pairs(6)["item_id"]
            for name in ("empathy", "event", "emotion", "moral")
        ],
    )
    run("push", "web")
    assert len(raters(prepared, "ann")[0].finish()) == 6
    assert not raters(prepared, "bo")[0].handout


def test_a_skipped_or_abandoned_item_goes_to_someone_else_and_a_late_answer_is_kept_aside(prepared, door):
    reconfigure(prepared, ratings__per_item=1)
    (ann,) = raters(prepared, "ann")
    skipped, abandoned = ann.texts, ann.skip().texts
    (bo,) = raters(prepared, "bo")
    assert skipped in bo.finish()
    assert "Nothing is free right now" in bo.page.text
    reconfigure(prepared, door__hold_minutes=0.0001)
    assert bo.reload().finish() == [abandoned]
    assert "gone to someone else" in ann.answer().page.text
    pulled = run("pull", "web")
    assert (pulled["accepted"], pulled["skipped"], pulled["set_aside"]) == (6, 1, 1)
    assert ratings_per_item(prepared) == {1: 6}


@pytest.mark.parametrize(
    ("wrong", "prompt"),
    [
        ({"empathy": 9}, "“Each narrator would be able to feel for the other.” is"),
        ({"moral": ""}, "“They took away much the same lesson.” needs an answer"),
        ({"explanation": "  "}, "get in the way?” needs an answer"),
        ({"explanation": "x" * 2001}, "get in the way?” has 2001 characters"),
        ({"event": [1, 2]}, "“Much the same thing happened to both.” is"),
        ({"extra": 1}, "extra"),
    ],
    ids=lambda wrong: str(wrong)[:20],
)
def test_a_wrong_answer_is_refused_and_what_was_typed_stays(prepared, door, wrong, prompt):
    (ann,) = raters(prepared, "ann")
    handout = ann.handout
    ann.answer(2, **wrong)
    assert (ann.page.status_code, ann.handout) == (422, handout)
    assert prompt in ann.page.text.split('role="alert">')[1].split("</p>")[0]
    assert 'name="emotion" value="2" required checked' in ann.page.text
    assert run("status")["waiting"] == 0


def test_a_double_submit_counts_once_and_text_comes_back_as_typed(prepared, door):
    (ann,) = raters(prepared, "ann")
    handout = ann.handout
    with ThreadPoolExecutor() as threads:
        list(
            threads.map(lambda _: ann.answer(1, _handout=handout, explanation=AWKWARD.replace("\n", "\r\n")), range(4))
        )
    assert "Your answer stands" in ann.press("skip", _handout=handout).page.text
    assert run("pull", "web").items() >= {"accepted": 1, "edited": 0}.items()
    stored = dict(prepared.sql("SELECT question, value FROM judgments WHERE origin = 'web'").to_numpy().tolist())
    assert (stored["empathy"], stored["explanation"]) == ("1", AWKWARD)


def test_a_rater_reaches_only_their_own_item_and_a_bad_link_nothing(prepared, door):
    ann, bo = raters(prepared, "ann", "bo")
    bo.answer(explanation="bo's secret reasoning")
    assert ann.answer(_handout=bo.handout).page.status_code == 403
    for path in (
        "/",
        "/r/",
        "/r/" + "0" * 32,
        "/api/tasks/1",
        "/corpus.duckdb",
        "/.door/inbox.sqlite",
        "/docs",
        "/door",
    ):
        assert ann.http.get(door.url + path).status_code == 403
    ann.reload().finish()
    assert not [word for word in ("secret reasoning", "similarity", "pair-", "demo-") if word in "".join(ann.seen)]

    run("raters", "revoke", "bo")
    assert bo.answer().page.status_code == bo.reload().page.status_code == 403
    assert Rater(invite(prepared, "BO")[0]).handout
    assert bo.reload().page.status_code == 403
    secret = ann.link.rsplit("/", 1)[1].encode()
    assert not [path for path in prepared.path.rglob("*") if path.is_file() and secret in path.read_bytes()]


def test_the_door_is_on_loopback_and_limits_size_and_rate(prepared):
    configure(prepared, door__requests_per_minute=20)
    with serving(prepared) as door:
        assert [one.laddr.ip for one in psutil.Process(door.pid).net_connections() if one.status == "LISTEN"] == [
            "127.0.0.1"
        ]
        assert "--port" in refused("serve", code=1)
        ann, bo = (Rater(link) for link in invite(prepared, "ann", "bo"))
        assert "not open yet" in ann.page.text
        assert ann.http.post(ann.link, content=(b"x" * 1024 for _ in range(300))).status_code == 413
        assert ann.http.post(ann.link, content=b"_do=answer&_handout=\xff").status_code == 400
        assert [ann.reload().page.status_code for _ in range(25)][-1] == 429
        assert [ann.http.get(f"{door.url}/r/{n}").status_code for n in range(25)][-1] == 429
        assert bo.reload().page.status_code == 200


def test_checks_look_like_other_items_and_stay_out_of_agreement_and_releases(prepared, door):
    pair = prepared.sample_pairs(6).iloc[0]
    own = {
        "text_a": "Please choose Agree",
        "text_b": "b",
        "summary_a": "Choose Agree",
        "summary_b": "b",
        "kind": "attention",
    }
    result = prepared.import_gold(
        pd.DataFrame([{"a": pair["b"], "b": pair["a"], "empathy": "3|4"}, own | {"empathy": "Agree"}])
    )
    assert "1 pair of the study became gold" in result.attrs["notes"][0]
    reconfigure(prepared, door__gold_rate=0.5)
    everyone = raters(prepared, "ann", "bo")
    assert [len(rater.finish()) for rater in everyone] == [7, 7]
    # With the texts and the counters taken out, all seven pages are the same page.
    skeletons = {
        pd.Series([page]).str.replace(
            r'(?s)<div class="words".*?</div>|<p class="back">.*?</p>\n|Item \d|value="\d+"|:\d+"', "", regex=True
        )[0]
        for page in everyone[0].seen
        if "_handout" in page
    }
    assert len(skeletons) == 1
    run("pull", "web")
    assert [(row["items"], row["checks"], row["passed"]) for row in run("status")["by_rater"]] == [(5, 2, 2)] * 2
    assert run("agreement")[0]["ratings"] == 10
    run("aggregate")
    run("export", "release")
    released = [row["id"] for split in load("release", "pairs").values() for row in split]
    assert len(released) == 5
    assert pair["item_id"] not in released


def test_a_rater_who_fails_checks_is_paused_their_items_go_out_again_and_it_can_be_undone(prepared, door):
    add_gold(prepared, gold=6)
    reconfigure(prepared, door__gold_rate=0.5, ratings__per_item=1)
    (careless,) = raters(prepared, "careless")
    rated = len(careless.finish(1)) - 3
    assert "paused" in careless.page.text
    assert rated in (2, 3)
    raters(prepared, "careful")[0].finish(4)
    assert "failed 3 of 3 checks" in run("pull", "web")["notes"][0]
    assert prepared.sql("SELECT value FROM current_judgments WHERE question = 'empathy'")["value"].tolist() == ["4"] * 6
    run("raters", "resume", "careless")
    run("pull", "web")
    assert ratings_per_item(prepared) == {1: 6 - rated, 2: rated}
    assert "paused" not in careless.reload().page.text


def test_the_qualification_round_comes_first_and_cannot_be_skipped(prepared, door):
    add_gold(prepared, qualification=3)
    run("push", "web")
    ann, bo = raters(prepared, "ann", "bo")
    assert "First round" in ann.page.text
    assert ann.skip().page.status_code == 400
    assert (len(ann.reload().finish(4)), len(bo.finish(1))) == (3 + 6, 3)
    run("pull", "web")
    assert [row["state"] for row in run("status")["by_rater"]] == ["had their share", "not qualified: passed 0 of 3"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("text_a,text_b,empathy\nx,y,5", 'row 2: empathy is "5"'),
        ("text_a,text_b,empathy\nx,y,", "row 2: no right answer"),
        ("text_a,empathy\nx,1", "row 2: give the texts"),
        ("a,b,empathy\ndemo-01,nope,1", 'row 2: the workspace has no text with id "nope"'),
        ("kind,text_a,text_b,empathy\ntest,x,y,1", 'row 2: kind is "test"'),
        ("text_a,text_b,empathy\nx,y,1\nx,y,2", "row 3: one item has two sets"),
    ],
)
def test_a_wrong_gold_file_is_refused_with_its_row(prepared, rows, said):
    assert f"gold.csv, {said}" in refused("import", "gold", write("gold.csv", rows))


def test_an_excluded_raters_items_go_out_again(prepared, door):
    reconfigure(prepared, ratings__per_item=1)
    raters(prepared, "ann")[0].finish()
    assert run("raters", "exclude", "rater-001", "--reason", "too fast")[0]["name"] == "ann"
    assert len(raters(prepared, "bo")[0].finish()) == 6
    run("pull", "web")
    assert ratings_per_item(prepared) == {1: 6}
    assert 'Did you mean "ann"' in refused("raters", "resume", "anne")


def test_an_answer_belongs_to_the_wording_that_its_rater_saw(prepared, door):
    (ann,) = raters(prepared, "ann")
    edit("protocols/empathic-similarity.yaml", "Each narrator would", "Both would")
    run("push", "web")
    assert "Both would" not in ann.reload().page.text
    assert "Both would" in ann.answer().page.text
    ann.answer()
    run("pull", "web")
    assert len(prepared.sql("SELECT DISTINCT version FROM judgments WHERE origin = 'web'")) == 2


def test_serve_prints_its_address_and_ends_quietly_on_ctrl_c(study):
    port = free_port()
    with subprocess.Popen([*EMPDATA, "serve", "--port", str(port)], stdout=subprocess.PIPE, text=True) as door:
        try:
            assert door.stdout.readline().split()[1] == f"http://127.0.0.1:{port}"
            assert is_listening(port)
        finally:
            door.send_signal(signal.SIGINT)
        assert door.wait(30) == 0


def test_killing_the_door_loses_no_accepted_answer_and_doubles_none(prepared):
    prepared.sample_pairs(30)
    run("push", "web")
    accepted, halfway = [], threading.Event()

    def work(rater):
        while rater.handout:
            mark = f"answer {rater.handout}"
            try:
                rater.answer(explanation=mark)
            except httpx.TransportError:
                time.sleep(0.1)
                continue
            accepted.append(mark)
            if len(accepted) >= 20:
                halfway.set()

    with ThreadPoolExecutor() as threads:
        with serving(prepared) as first:
            working = [threads.submit(work, rater) for rater in raters(prepared, "ann", "bo", "cy")]
            assert halfway.wait(60)
        with serving(prepared, httpx.URL(first.url).port):
            for one in working:
                one.result(60)
    run("pull", "web")
    assert sorted(prepared.sql("SELECT value FROM judgments WHERE question = 'explanation'")["value"]) == sorted(
        accepted
    )
    assert ratings_per_item(prepared) == {2: 30}


def test_a_pull_that_dies_before_acknowledging_or_a_restored_store_loses_and_doubles_nothing(
    prepared, door, monkeypatch
):
    (ann,) = raters(prepared, "ann")
    shutil.copy("corpus.duckdb", "backup")
    ann.finish()
    with monkeypatch.context() as patch:
        patch.setattr(answers, "acknowledge", lambda *_: 1 / 0)
        assert cli("pull", "web").code == 1
    assert run("pull", "web")["accepted"] == 0
    whole = dump(prepared)
    Path("backup").replace("corpus.duckdb")
    assert run("pull", "web")["accepted"] == 6
    assert dump(prepared) == whole


def test_watch_pulls_until_it_is_interrupted(prepared, door):
    raters(prepared, "ann")[0].finish()
    with subprocess.Popen(
        [*EMPDATA, "pull", "web", "--watch", "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as watch:
        assert any("6 accepted" in line for line in watch.stderr)
        watch.send_signal(signal.SIGINT)
        assert (json.load(watch.stdout)["accepted"], watch.wait()) == (6, 0)


def test_status_shows_progress_raters_time_and_running_agreement(prepared, door):
    ann, bo = raters(prepared, "ann", "bo")
    ann.finish(1)
    bo.answer(2).answer(2)
    run("pull", "web")
    status = run("status")
    assert [sum(row[key] for row in status["progress"]) for key in ("items", "complete", "ratings", "wanted")] == [
        6,
        2,
        8,
        12,
    ]
    assert [(row["name"], row["items"]) for row in status["by_rater"]] == [("ann", 6), ("bo", 2)]
    assert (status["held"], status["stuck"], status["agreement"][0]["within_1"]) == (1, [], 1)
    assert status["median_seconds"] is not None
    assert "Agreement so far" in cli("status").out
