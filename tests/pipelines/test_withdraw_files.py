"""The files that `withdraw` lists, and the names that it removes. All texts and people are invented."""

import gzip
import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from door_kit import seated
from item_kit import WARMTH, protocol, replies
from kit import ROOT, configure, run, workbook, write

from empdata.corpora.formats.search import read_text_blocks
from empdata.schemas.redaction import NameRedactor
from empdata.schemas.text_matching import TextMatcher, select_fragments

TEXT = 'Вчера я потеряла работу & "не знаю",\nкак сказать об этом маме и младшей сестре.'
NAME, FILE_NAME = "mgonzalez@example.org", "Maria Gonzalez 555-010-4477.csv"


def list_names(result):
    return sorted(Path(path).name for path in result["files"])


def dump_store():
    return str(
        [run("sql", f"FROM {row['name']}") for row in run("sql", "SELECT table_name AS name FROM duckdb_tables()")]
    )


def test_text_is_found_in_every_format(tmp_path):
    frame = pd.DataFrame({"text": [TEXT]})
    frame.to_parquet("a.parquet")
    frame.to_csv("utf16.csv", encoding="utf-16")
    frame.to_csv("cyrillic.csv", encoding="cp1251")
    frame.to_html("a.html")
    workbook("a.xlsx", first=[["other"]], second=[[TEXT]])
    write("nested.json.gz", gzip.compress(json.dumps({"row": json.dumps([TEXT])}).encode()))
    write("excerpt.html", f"<p>{TEXT[:8]}<mark>{TEXT[8:15]}</mark>{TEXT[15:50]}…</p>")
    write("other.csv", "text\nВчера я потеряла ключи.\n")
    # Enough needles for the indexed search.
    matcher = TextMatcher([[TEXT], *([f"Unrelated answer {n}"] for n in range(200))], select_fragments([TEXT], []))
    assert [path.name for path in tmp_path.iterdir() if not matcher.matches(read_text_blocks(path))] == ["other.csv"]
    assert TextMatcher(matcher.groups).matches([TEXT])


def test_outside_files_are_found_after_a_move(study, tmp_path, monkeypatch):
    configure(study, protocol=protocol("warm", WARMTH))
    replies().assign(reply=[TEXT, *"abcdefgh"]).to_csv("../input.csv", index=False)
    run("import", "items", "../input.csv")
    workbook("../input.xlsx", sheet=[[TEXT]])
    run("split")
    run("export", "inside")
    run("export", "../outside")
    history = run("history")
    run("ratings", "--out", "../ratings.csv")
    assert run("history") == history
    moved = tmp_path / "moved"
    moved.mkdir()
    for path in set(tmp_path.iterdir()) - {moved}:
        path.rename(moved / path.name)
    monkeypatch.chdir(moved / "study")
    for _ in range(2):
        result = run("withdraw", "--item", "kind0")
        assert result["files"] == [str(moved / "input.csv"), str(moved / "input.xlsx")]
        assert result["releases"][0]["folders"] == [str(moved / "outside"), str(moved / "study" / "inside")]


def test_ordinary_word_as_name_lists_no_settings(study):
    study.import_ratings(pd.DataFrame({"item": "a", "rater": ["first", "bo"], "value": [1, 2]}))
    assert run("withdraw", "--rater", "first")["files"] == []


def test_migration_backup_is_deleted(tmp_path, monkeypatch):
    with tarfile.open(ROOT / "tests" / "pins" / "007c9c4.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(next(tmp_path.rglob("empdata.yaml")).parent)
    text_id = run("sql", "SELECT min(text_id) AS id FROM texts")[0]["id"]
    (backup,) = Path.cwd().glob("*.backup")
    shutil.copy(backup, "corpus.duckdb.mine")
    result = run("withdraw", "--text", text_id)
    assert (result["deleted_backups"], backup.exists()) == ([str(backup)], False)
    assert result["backups"] == [str(Path("corpus.duckdb.mine").resolve())]


def test_file_name_is_erased_with_its_rater(study):
    path = write(FILE_NAME, f"{NAME},bo,cy\n1,2,2\n3,3,1\n2,2,2\n")
    flags = ("--layout", "rater-columns")
    run("import", "ratings", path, *flags)
    run("aggregate")
    assert f"{FILE_NAME}:1" in dump_store()
    assert list_names(run("withdraw", "--rater", NAME)) == [FILE_NAME]
    assert "gonzalez" not in dump_store().lower()
    write(FILE_NAME, f"{path.read_text()}1,1,1\n")
    assert run("import", "ratings", path, *flags)["added"] == 2
    assert b"gonzalez" not in Path("corpus.duckdb").read_bytes().lower()
    for entry in sorted(run("history"), key=lambda entry: -entry["run"]):
        if entry["command"] in ("import ratings", "aggregate"):
            run("undo", entry["run"])
    assert run("sql", "FROM judgments") == []


def test_name_is_erased_from_reasons_and_answers(study):
    configure(study, protocol=protocol("warm", WARMTH, "{name: note, type: text, prompt: Note}"))
    study.import_items(replies().assign(**{"Maria Gonzalez": 2, "checked_by": "Maria Gonzalez"}))
    run("push", "web")
    _, other = seated(study, "Maria Gonzalez", "bo")
    other.send(warmth=1, note="Maria Gonzalez would agree")
    run("pull", "web")
    run("raters", "exclude", "bo", "--reason", "Copied from Maria")
    run("withdraw", "--rater", "Maria Gonzalez")
    assert run("sql", "SELECT excluded FROM raters") == [{"excluded": "Copied from rater-001"}]
    assert "Maria" not in dump_store()
    assert b"Maria" not in Path(".door/inbox.sqlite").read_bytes()
    run("pull", "web")
    assert run("sql", "SELECT value FROM judgments WHERE question = 'note'") == [{"value": "rater-001 would agree"}]


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("reason", "MARK sat with Mark Twain", "rater-001 sat with Mark Twain"),
        ("reason", "A remark", "A remark"),
        ("value", "I would mark it", "I would mark it"),
        ("value", "我同意王小明的看法", "我同意rater-002的看法"),
    ],
)
def test_redaction_spares_other_words(key, text, expected):
    assert NameRedactor({"Mark": "rater-001", "王小明": "rater-002"}, ["Mark Twain"]).redact(key, text) == expected
