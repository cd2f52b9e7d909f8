import json
import shutil
import subprocess
import sys
from itertools import chain

import krippendorff
import pandas as pd
import pytest
from kit import ROOT, load, shared
from studio_accounts import same
from uv import find_uv_bin

FOLDERS = ("annotate", "corpora", "pipelines", "reports", "schemas")


def call(*command, **options):
    return subprocess.check_output([str(part) for part in command], text=True, **options)


def main_job(program, accounts):
    """Published stories, with simulated ratings in the real Label Studio."""

    def run(*arguments):
        return json.loads(call(program, *arguments, "--json", "-w", "study"))

    call(program, "init", "study")
    pd.read_csv(shared("empathic-stories/STORIES (dev).csv"), dtype=str).head(12).to_csv("stories.csv", index=False)
    run("ingest", "stories.csv", "--split", "test")
    run("sample-pairs", "--pairs", 4)
    project, given = run("push", "label-studio")["project"], [[1, 2, 4, 3], [1, 3, 4, 4]]
    for account, values in zip(accounts, given, strict=False):
        for value in values:
            account.rate(account.next_task(project)["id"], same(value))
    assert run("pull", "label-studio")["accepted"] == 8
    stored = run("sql", "SELECT list(value::INT) AS values FROM judgments WHERE question = 'empathy' GROUP BY item_id")
    pairs = [row["values"] for row in stored]
    assert sorted(chain(*pairs)) == sorted(chain(*given))
    expected = krippendorff.alpha(list(zip(*pairs, strict=True)), level_of_measurement="ordinal")
    assert run("agreement", "--split", "test")[0]["alpha"] == pytest.approx(expected)
    run("aggregate")
    run("export", "release")
    assert sorted(load("release", "pairs")["test"]["empathy"]) == sorted(sum(pair) / 2 for pair in pairs)


@pytest.fixture(scope="module")
def _environment(tmp_path_factory):
    home = tmp_path_factory.mktemp("environment")
    call(find_uv_bin(), "venv", "--python", sys.executable, home)
    yield home
    shutil.rmtree(home)


@pytest.fixture
def home(_environment):
    """The second install finds the first one's dependencies, whose bytecode is slow to compile, and no empdata."""
    assert not list(_environment.glob("lib/*/site-packages/empdata*"))
    yield _environment
    call(find_uv_bin(), "pip", "uninstall", "--python", _environment, "empdata")


# The wheel goes first, so that it has only the dependencies that it names.
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_has_every_file_and_runs_the_main_job_outside_the_checkout(tmp_path, home, way, server, accounts):
    source, uv = tmp_path / "source", find_uv_bin()
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name, follow_symlinks=False)
    files = (path for top in FOLDERS for path in (source / top).rglob("*") if path.is_file())
    shipped = {f"empdata/{path.relative_to(source)}" for path in files}
    pinned = ["--constraint", ROOT / "requirements/lock.txt"]
    if way == "wheel":
        call(uv, "build", "--python", sys.executable, "--out-dir", "dist", source)
        call(uv, "pip", "install", "--python", home, *pinned, *tmp_path.glob("dist/*.whl"))
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Test"],
        ):
            call("git", *step, cwd=source)
        # uv fetches the dependencies in seconds; pip then installs the project as a user would.
        call(uv, "pip", "install", "--python", home, *pinned, "pip", "--requirement", source / "pyproject.toml")
        call(home / "bin/pip", "install", f"git+{source.as_uri()}")
    shutil.rmtree(source)
    (record,) = home.glob("lib/*/site-packages/empdata-*/RECORD")
    installed = {line.split(",")[0] for line in record.read_text().splitlines()}
    assert {name.split("/")[0] for name in installed} - {"..", record.parent.name} == {"empdata"}
    assert shipped <= installed
    if way == "wheel":
        result = json.loads(call(home / "bin/empdata", "demo", "--json"))
        assert (result["pairs"], len(result["agreement"])) == (100, 16)
        assert (tmp_path / "empdata-demo/release/README.md").is_file()
    main_job(home / "bin/empdata", accounts)
