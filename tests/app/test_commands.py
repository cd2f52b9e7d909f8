import json
import subprocess
import sys
from pathlib import Path

import pytest
from kit import cli, dump, load, long_file, refused, run, shared, write
from public_surface import callables, commands, parameters

import empdata


def test_the_demo_runs_the_whole_study_and_marks_what_is_invented():
    result = cli("demo", "shown")
    assert "simulated" in result.out
    assert all(word in result.out for word in ("alpha", "ppa", "empathy", "test"))
    assert sum(load("shown/release", "pairs").num_rows.values()) == 100
    assert set(load("shown/release", "stories")["train"]["written_by"]) == {"model"}
    card = Path("shown/release/README.md").read_text()
    assert "simulated raters" in card
    assert "model-written" in card
    before = dump(empdata.open("shown"))
    assert run("demo", "shown")["pairs"] == 100
    assert dump(empdata.open("shown")) == before


def test_the_demo_stays_out_of_a_real_study(study):
    assert "not empty" in refused("demo", ".")


def test_the_workspace_is_the_flag_then_the_variable_then_the_nearest_upward(tmp_path, monkeypatch):
    assert "empdata init" in refused("status")
    for count, name in enumerate(("near", "named", "flagged"), 1):
        empdata.init(name).ingest(write("a.csv", "text\n" + "\n".join("abc"[:count])))
    monkeypatch.chdir(write("near/deep/file", "").parent)
    assert run("status")["texts"] == 1
    monkeypatch.setenv("EMPDATA_WORKSPACE", str(tmp_path / "named"))
    assert run("status")["texts"] == 2
    assert run("status", "-w", tmp_path / "flagged")["texts"] == 3
    assert "not a workspace" in refused("status", "-w", tmp_path)


def test_init_twice_keeps_edits(study):
    write("empdata.yaml", "seed: 5\n")
    run("init", ".")
    assert Path("empdata.yaml").read_text() == "seed: 5\n"


def test_the_contracts_keys_are_there(study):
    assert {"texts", "items", "judgments", "raters", "labels"} <= run("status").keys()
    keys = {"question", "split", "items", "ratings", "raters", "level", "alpha", "alpha_ci", "ppa", "exact", "within_1"}
    assert keys <= run("agreement", long_file("12", "12"))[0].keys()
    assert cli("status").err == "Next: empdata ingest FILE\n"


@pytest.mark.parametrize(
    "command",
    [
        "filter",
        "split",
        "embed",
        "sample-pairs",
        "aggregate",
        "export out",
        "push label-studio",
        "pull label-studio",
        "run",
    ],
)
def test_a_step_that_comes_too_early_names_the_one_before_it(study, command):
    assert "`empdata " in refused(*command.split())


def test_an_error_is_one_json_value_and_a_traceback_needs_debug(study):
    result = cli("ingest", "missing.csv", "--json")
    assert (result.code, json.loads(result.out)["error"][:11]) == (2, "missing.csv")
    with pytest.raises(empdata.InputError):
        cli("ingest", "missing.csv", "--debug")
    assert cli("split", "--no-such-flag").code == 2


def test_a_note_is_printed_once_after_a_library_has_set_up_the_root_logger():
    long_file("13", "23", name="ratings.csv")
    script = "import logging, empdata.cli; logging.basicConfig(); empdata.cli.main(['agreement', 'ratings.csv'])"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stderr.count("a long table of 4 rows") == 1


def test_help_loads_no_heavy_library():
    script = (
        "import sys, empdata.cli; print([m for m in ('pandas', 'duckdb', 'numpy', 'pydantic', "
        "'httpx') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_agreement_on_a_file_loads_neither_the_store_nor_the_settings():
    long_file("13", "23", name="ratings.csv")
    script = (
        "import sys, empdata; empdata.agreement('ratings.csv'); "
        "print([m for m in ('duckdb', 'yaml', 'pydantic') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_public_names_are_these():
    functions = ["aggregate", "agreement", "compare", "demo", "diff", "estimate", "evaluate", "init", "open", "plan"]
    functions += ["rank", "raters_check", "report", "sample_audit", "top_up", "train", "verify"]
    assert dir(empdata) == ["EmpdataError", "InputError", "Workspace", *functions]
    assert all(callable(getattr(empdata, name)) for name in dir(empdata))


@pytest.mark.parametrize("name", commands())
def test_each_command_has_a_python_twin_whose_keywords_are_its_flags(name):
    twin, public = name.replace(" ", "_").replace("-", "_"), callables()
    keywords = parameters(public.get(f"Workspace.{twin}") or public[twin])
    flags = {one.name for one in commands()[name].params if one.param_type_name == "option"}
    # These say where the workspace is and how to print. In Python, the Workspace and the DataFrame do that.
    assert flags - keywords.keys() <= {"workspace", "json"} | (
        {"format"} if name in ("agreement", "compare", "estimate") else set()
    )


def test_a_flags_own_name_and_the_earlier_keyword_do_the_same(study):
    path = long_file("123412", "124412")
    assert empdata.agreement(path, no_ci=True).equals(empdata.agreement(path, ci=False))
    assert empdata.agreement(path, no_ci=True)["alpha_ci"].tolist() == [None]
    study.ingest(write("a.csv", "text,Main\nOne,x\n"), field={"event": "Main"})
    study.ingest(write("b.csv", "text,Main\nTwo,y\n"), fields={"event": "Main"})
    assert sorted(study.sql("SELECT value FROM judgments WHERE question = 'event'")["value"]) == ["x", "y"]


def test_missing_public_data_fails_in_ci_and_skips_elsewhere(monkeypatch):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(pytest.fail.Exception, match="is not here"):
        shared("no-such-file")
    monkeypatch.delenv("CI")
    with pytest.raises(pytest.skip.Exception):
        shared("no-such-file")
