"""What many tests need."""

import contextlib
import io
import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb
import openpyxl
import pyarrow.parquet as pq
import pytest

from empdata.cli import main
from empdata.corpora.store import items, judgments, raters
from empdata.corpora.store.recording import LOGS
from empdata.study import Study

ROOT = Path(__file__).parents[2]
STORIES = ROOT / "pipelines" / "demo_stories.jsonl"
FIELDS = {name: name for name in ("summary", "event", "emotion", "moral")}
QUESTIONS = ("empathy", "event", "emotion", "moral")
EMPDATA = [sys.executable, "-m", "empdata"]
AWKWARD = 'She said "no", A&E <3\n<script>alert(1)</script> costs $5 or ${x} {{7*7}} 🙂'


def unavailable(reason):
    """CI has all that the tests need, so there a skip would hide a test that never runs."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        unavailable(f"the public data ../shared/data/{name} is not here")
    return path


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return Result(stopped.value.code, out.getvalue(), err.getvalue())


def run(*arguments):
    """A command's JSON."""
    return cli(*arguments, "--json", "--debug").json


def refused(*arguments, code=2):
    """A command's error message."""
    result = cli(*arguments)
    assert result.code == code, result
    assert "Traceback" not in result.err
    assert "fault in empdata" not in result.err
    return result.err


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


def configure(workspace, **settings):
    """Set keys of empdata.yaml, named as section__key."""
    path = workspace.path / "empdata.yaml"
    text = path.read_text()
    for name, value in settings.items():
        *section, key = name.split("__")
        start = text.index(f"\n{section[0]}:") if section else 0
        line = re.compile(rf"^( *{key}:).*$", re.MULTILINE).search(text, start)
        text = f"{text[: line.start()]}{line[1]} {json.dumps(value)}{text[line.end() :]}"
    path.write_text(text)


def dump(workspace):
    """Every row of the store, apart from its logs of runs and how far a pull has read."""
    with duckdb.connect(workspace.path / "corpus.duckdb", read_only=True) as db:
        tables = [name for (name,) in db.sql("SELECT table_name FROM duckdb_tables()").fetchall() if name not in LOGS]
        return {
            name: db.sql(f"SELECT COLUMNS(lambda c: c != 'cursor') FROM {name} ORDER BY ALL").fetchall()
            for name in tables
        }


def rate(workspace, answers, kind="human", protocol=None):
    """Store test ratings, given as (item, rater, question, value)."""
    study = Study.at(workspace.path).with_protocol(protocol)
    rows = [dict(zip(("item_id", "rater_id", "question", "value"), map(str, row), strict=True)) for row in answers]
    with study.store.write() as db:
        for rater in {row["rater_id"] for row in rows}:
            raters.add(db, rater, kind)
        items.add_text_items(db, {row["item_id"][5:] for row in rows if row["item_id"].startswith("text:")})
        return judgments.add(db, study.protocol(), rows, "test")


def long_file(*raters_strings, name="ratings.csv", gap=""):
    """One string for each rater, one character for each item, and a dot for a gap."""
    lines = [
        f"i{item},r{rater},{gap if value == '.' else value}"
        for rater, values in enumerate(raters_strings)
        for item, value in enumerate(values)
    ]
    return write(name, "\n".join(["item,rater,value", *lines]) + "\n")


def load(folder, config):
    import datasets

    return datasets.load_dataset(str(folder), config, cache_dir=str(Path.cwd() / ".datasets"))


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def decoded(folder):
    """All that a reader of a release can see, as one text."""
    return "\n".join(
        str(pq.read_table(Path(folder) / name).to_pylist()) if name.suffix == ".parquet" else data.decode()
        for name, data in files(folder).items()
    )


def workbook(name="book.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(name)
    return name
