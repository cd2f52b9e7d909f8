"""A new platform is one file and one line. The raters here are simulated."""

import json
from pathlib import Path

import krippendorff
import pytest
from kit import QUESTIONS, load, refused, run, write

from empdata.annotate.platforms import PLATFORMS
from empdata.annotate.platforms.base import Platform

ANSWERS = {"ann": [1, 2, 4, 3], "bo": [1, 3, 4, 4]}


@pytest.fixture
def toy(prepared, monkeypatch):
    monkeypatch.setitem(PLATFORMS, "folder", "toy_platform:Folder")
    prepared.sample_pairs(4)
    return prepared


def answer(account, item, value):
    write(f"answers/{account}/{item}.json", json.dumps(dict.fromkeys(QUESTIONS, value) | {"explanation": "Simulated."}))


def test_a_toy_platform_carries_a_study_from_push_to_a_release(toy):
    assert run("push", "folder", "--dry-run")["would_push"] == 4
    assert [run("push", "folder")["pushed"] for _ in range(2)] == [4, 0]
    assert run("status")["next"] == "pull folder"
    items = sorted(path.stem for path in Path("outbox").iterdir())
    for account, values in ANSWERS.items():
        for item, value in zip(items, values, strict=True):
            answer(account, item, value)
    answer("cy", items[0], 9)

    pulled = run("pull", "folder")
    assert (pulled["accepted"], pulled["set_aside"], run("pull", "folder")["judgments"]) == (8, 1, 0)
    expected = krippendorff.alpha(list(ANSWERS.values()), level_of_measurement="ordinal")
    assert run("agreement", "--split", "all")[0]["alpha"] == pytest.approx(expected)
    run("aggregate")
    run("export", "release")
    released = {row["id"]: row["empathy"] for split in load("release", "pairs").values() for row in split}
    assert released == dict(zip(items, [1, 2.5, 4, 3.5], strict=True))
    assert "- folder: 2" in Path("release/README.md").read_text()

    run("withdraw", "--rater", "bo")
    assert "4 submissions not stored" in " ".join(toy.pull("folder").attrs["notes"])


def test_what_a_platform_does_not_offer_is_refused_with_those_that_do(toy):
    assert "--out is for `push mturk`" in refused("push", "folder", "--out", "hits")
    assert "--publish is for `push prolific`" in refused("push", "folder", "--publish")
    assert "A FILE is for `pull mturk`" in refused("pull", "folder", write("results.csv", "a,b\n"))
    assert "only for `push web` or `push prolific`" in refused("push", "folder", "--protocol", "emosync-data")


def test_a_platform_that_lacks_a_part_fails_at_import():
    with pytest.raises(TypeError, match="Unfinished lacks pull"):

        class Unfinished(Platform):
            name = "unfinished"

            def push(self, work, options): ...

    with pytest.raises(TypeError, match="Hasty lacks push_survey"):

        class Hasty(Platform):
            name, features = "hasty", ("surveys",)

            def push(self, work, options): ...

            def pull(self, files=()): ...
