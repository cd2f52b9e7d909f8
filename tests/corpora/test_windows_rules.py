"""Windows itself is untested. These give Linux two of its rules: a colon in a path, and no replacing an open file."""

import os
import threading
from pathlib import Path

import datasets
import duckdb
import pandas as pd
import psutil
import pytest
from kit import refused, run

from empdata.corpora.formats.any_file import read_table
from empdata.corpora.formats.hugging_face import _with_config
from empdata.corpora.formats.writing import write_text
from empdata.corpora.store import connections
from empdata.corpora.store.database import Store
from empdata.schemas.errors import InputError

# Too long for DuckDB to compress, so that a search of the file's bytes can find it.
LONG = "Quokkas juggled. " + " ".join(f"w{number * 7919 % 10007}" for number in range(4000))


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        (r"C:\data\stories", (r"C:\data\stories", None)),
        ("C:/data/stories", ("C:/data/stories", None)),
        (r"C:\data\stories:pairs", (r"C:\data\stories", "pairs")),
        ("lab/stories:pairs", ("lab/stories", "pairs")),
        ("lab/stories", ("lab/stories", None)),
    ],
)
def test_a_drive_is_not_taken_for_a_datasets_name(name, parts):
    assert _with_config(name) == parts


@pytest.mark.parametrize("source", ["C:/stories", "hf:C:/stories", "run:2"])
def test_a_saved_dataset_is_read_from_a_path_with_a_colon(source):
    datasets.Dataset.from_dict({"text": ["A story."]}).save_to_disk(Path(source.removeprefix("hf:")).resolve())
    assert list(read_table(source).columns[0]) == ["A story."]


@pytest.fixture
def no_replacing_open_files(monkeypatch):
    replace = os.replace

    def as_on_windows(source, target):
        if {os.path.realpath(source), os.path.realpath(target)} & {one.path for one in psutil.Process().open_files()}:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr(connections, "REPLACES_OPEN_FILES", False)


@pytest.fixture
def stored(study, no_replacing_open_files):
    study.ingest(pd.DataFrame({"id": ["gone", "stays"], "text": [LONG, "Another story."]}))
    return Store(study.path / "corpus.duckdb")


def holding(store):
    return [path.name for path in store.folder.glob("*corpus.duckdb*") if b"Quokkas" in path.read_bytes()]


def test_withdraw_closes_the_store_before_it_replaces_it(study, stored):
    assert holding(stored) == ["corpus.duckdb"]
    run("withdraw", "--text", "gone")
    assert holding(stored) == []
    assert study.sql("SELECT text_id FROM texts")["text_id"].tolist() == ["stays"]


def test_a_store_that_stays_open_elsewhere_is_reported_and_a_repeat_erases(stored, monkeypatch):
    replace_closed = Store._replace_closed

    def while_open(store, fresh):
        with store.path.open("rb"):
            replace_closed(store, fresh)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "_replace_closed", while_open)
        assert "may still hold what was erased" in refused("withdraw", "--text", "gone", code=1)
    assert not list(stored.folder.glob("*.rewritten*"))
    run("withdraw", "--text", "gone")
    assert holding(stored) == []


def test_a_write_between_closing_and_replacing_waits_and_is_kept(stored, monkeypatch):
    def write():
        with stored.write() as db:
            db.run("INSERT INTO meta VALUES ('late', 'kept')")

    writer, replace_closed = threading.Thread(target=write), Store._replace_closed

    def after_a_writer_came(store, fresh):
        writer.start()
        writer.join(0.7)
        replace_closed(store, fresh)

    monkeypatch.setattr(Store, "_replace_closed", after_a_writer_came)
    stored.rewrite()
    writer.join()
    with stored.read() as db:
        assert db.value("SELECT value FROM meta WHERE key = 'late'") == "kept"


def test_the_program_that_holds_the_store_is_named_from_duckdbs_windows_message():
    class Refusing:
        def execute(self, sql):
            raise duckdb.IOException("Cannot open file.\n\nFile is already open in \nC:\\Tools\\duckdb.exe (PID 12)")

    assert connections._attach(Refusing(), Path("corpus.duckdb"), True) == "C:\\Tools\\duckdb.exe (PID 12)"


def test_a_sheet_that_is_open_is_left_whole_and_the_error_says_to_close_it(no_replacing_open_files):
    write_text(sheet := Path("labels.csv"), "before")
    with sheet.open(), pytest.raises(InputError, match="Close it"):
        write_text(sheet, "after")
    assert [path.read_text() for path in Path().iterdir()] == ["before"]
