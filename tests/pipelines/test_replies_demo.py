import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from kit import cli, dump, files, load, refused, run

import empdata
from empdata.study import Study


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What the command printed as JSON. It may not embed anything."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(Study, "embedder")
        return run("demo", "--study", "replies", tmp_path_factory.mktemp("demo"))


def test_every_reply_is_rated_and_meets_both_other_replies_to_its_post(demo):
    # 20 posts by 3 chatbots; 3 pairs for each post; a label for 6 questions and 1 score; 3 raters each time.
    assert (demo["items"], demo["sets"], demo["labels"]) == (20 * 3, 20 * 3, 60 * (6 + 1))
    assert [row["ratings"] for row in demo["agreement"]] == [60 * 3] * 7
    ratings = pd.concat(part.to_pandas() for part in load(demo["release"], "ratings").values())
    assert set(ratings["rater_kind"]) == {"simulated"}
    assert all(len({name[:7] for name in pair}) == 1 for pair in ratings["candidates"].dropna())


def test_the_scores_are_each_chatbots_wins_minus_losses(demo):
    lead = Counter()
    for row in run("ratings", "--protocol", "reply-preference", "-w", demo["workspace"]):
        for name in json.loads(row["candidates"]) if row["value"] != "tie" else ():
            lead[f"bot-{name[-1]}"] += 1 if name == row["value"] else -1
    # A chatbot is in 2 pairs for each of 20 posts, and each has 3 answers.
    expected = {name: count / (2 * 20 * 3) for name, count in lead.items()}
    assert {row["candidate"]: row["score"] for row in demo["systems"]} == pytest.approx(expected)


def test_raters_have_orders_of_their_own_and_only_the_hasty_one_is_flagged(demo):
    answers = pd.DataFrame(run("ratings", "--protocol", "reply-preference", "-w", demo["workspace"]))
    # Three fair shuffles of a pair differ with a chance of 3 in 4: 45 of 60 sets, give or take 3.4.
    assert 35 <= (answers.groupby("item")["shown"].nunique() == 2).sum() <= 55
    assert [row["rater"] for row in demo["position_bias"] if row["flagged"]] == ["simulated-5"]


def test_every_marked_span_is_in_its_reply(demo):
    reply = pd.read_csv(Path(demo["workspace"]) / "replies.csv").set_index("id")["reply"]
    rows = [row for row in run("ratings", "-w", demo["workspace"]) if row["question"].endswith("_evidence")]
    spans = [(reply[row["item"]], span) for row in rows for span in json.loads(row["value"])]
    assert spans
    assert all(text[span["start"] : span["end"]] == span["quote"] for text, span in spans)


def test_every_output_says_what_is_invented_and_simulated(demo):
    pages = [Path(demo[key]).read_text() for key in ("report", "preference_report")]
    for text in (*pages, (Path(demo["release"]) / "README.md").read_text(), " ".join(demo["notes"])):
        assert "simulated" in text
        assert "model-written" in text
    assert set(pd.read_csv(Path(demo["workspace"]) / "replies.csv")["note"]) == {"invented and model-written"}


def test_a_second_run_changes_nothing_and_prints_both_tables(demo):
    workspace = empdata.open(demo["workspace"])
    before = dump(workspace), files(demo["release"])
    printed = cli("demo", "--study", "replies", workspace.path).out
    assert (dump(workspace), files(demo["release"])) == before
    assert all(word in printed for word in ("alpha", "token F1", "invented chatbots", "simulated raters", "bot-a"))


def test_the_demos_keep_out_of_each_others_folders(demo):
    assert "not empty" in refused("demo", demo["workspace"])
    assert "replies" in refused("demo", "--study", "chatbots")
