"""What a released commit promised. Its own code wrote the expected values: add pins, and never rewrite one."""

import json
import tarfile
from pathlib import Path

import duckdb
import public_surface
import pytest
from door_kit import Rater, serving
from fake_prolific import TOKEN
from kit import load, run, write

import empdata

RELEASES = sorted(Path(__file__).parent.glob("*.json"))
# Each has its upgrade step in CHANGELOG.md.
BREAKS = {"pay": {"--cap": "float = None"}, "Workspace.pay": {"cap": "keyword = None"}}


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def release(request):
    return request.param


def pinned(release, part):
    return json.loads(release.read_text())[part]


def read_promises(release, part):
    """Return the pins of `part`, with the values of `BREAKS` in place of the released ones."""
    return {
        name: pins | {key: value for key, value in BREAKS.get(name, {}).items() if key in pins}
        for name, pins in pinned(release, part).items()
    }


def changed(then, now):
    """What is gone or differs, and what a caller would now have to give."""
    differing = {key: (value, now.get(key)) for key, value in then.items() if not _still_holds(value, now.get(key, ""))}
    return differing | {key: value for key, value in now.items() if key not in then and "required" in value}


def _still_holds(then, now):
    """What was required may have gained a default, and a flag that took one value may now take several."""
    now = now if "..." in then else now.replace("text... = ", "text = ")
    return now == then or (then.endswith(" required") and now.startswith(then.replace(" required", " = ")))


def unpacked(release):
    with tarfile.open(release.with_suffix(".tar.xz")) as packed:
        packed.extractall(filter="data")
    return empdata.open(".")


def test_every_command_keeps_its_arguments_flags_and_defaults(release):
    now = public_surface.flags()
    for name, flags in read_promises(release, "flags").items():
        assert changed(flags, now[name]) == {}, name


def test_every_function_keeps_its_parameters_and_defaults(release):
    now = public_surface.callables()
    for name, parameters in read_promises(release, "python").items():
        assert changed(parameters, public_surface.parameters(now[name])) == {}, name


def test_every_result_keeps_its_json_keys_and_columns(monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    now = public_surface.walk_a_study()
    lost = {
        (release.stem, step): set(keys) - set(now[step])
        for release in RELEASES
        for step, keys in pinned(release, "keys").items()
    }
    assert {step: keys for step, keys in lost.items() if keys} == {}


def test_protocols_and_survey_pages_keep_their_hashes(release):
    now = public_surface.protocol_hashes()
    assert now["empathic-similarity"].startswith("a5d922a3f483 ")
    assert changed(pinned(release, "protocols"), now) == {}


def test_no_model_answer_is_paid_for_again(release):
    workspace = unpacked(release)
    raters = set(workspace.sql("SELECT rater_id FROM raters WHERE model = 'scripted'")["rater_id"])
    for name in public_surface.ASKED_OF_THE_MODEL:
        plan = run("annotate", "--protocol", name, "--limit", 12, "--dry-run")
        assert (plan["calls"], plan["cached"] + plan["failed"]) == (0, 12), name
        assert plan["rater"] in raters
    assert run("summarize", "--all", "--dry-run")["calls"] == 0
    write("every-type.yaml", public_surface.EVERY_TYPE.replace("Warm?", "Warm enough?"))
    assert run("annotate", "--protocol", "every-type.yaml", "--limit", 12, "--dry-run")["calls"] == 12


def test_the_same_study_gives_the_same_content_hash(release):
    unpacked(release)
    then = run("verify", "release")
    assert run("export", "again", "--version", "1")["content_hash"] == then["content_hash"]
    run("aggregate", "--method", "median")
    assert run("export", "again", "--version", "1")["content_hash"] == then["content_hash"]
    assert sum(load("release", "pairs").num_rows.values()) == 12


def test_the_workspace_opens_whole_and_an_open_invitation_still_works(release):
    workspace = unpacked(release)
    with duckdb.connect("corpus.duckdb", read_only=True) as db:
        tables = db.sql("SELECT table_name FROM duckdb_tables() WHERE table_name != 'meta'").fetchall()
        before = {name: db.sql(f"FROM {name} ORDER BY ALL").df() for (name,) in tables}
    assert run("status")["waiting"] == 1
    with duckdb.connect("corpus.duckdb", read_only=True) as db:
        for name, rows in before.items():
            columns = ", ".join(f'"{column}"' for column in rows)
            assert db.sql(f"SELECT {columns} FROM {name} ORDER BY ALL").df().equals(rows), name
    with serving(workspace) as door:
        Rater(f"{door.url}/r/{Path('invitation.txt').read_text()}").answer(4)
    assert run("pull", "web")["accepted"] == 2
