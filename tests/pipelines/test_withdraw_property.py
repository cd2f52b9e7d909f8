"""After random commands, withdrawn data is in no unlisted file and on no rater's page. All data is invented."""

import html
import json
import random
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from door_kit import seated
from item_kit import FIELDS, WARMTH, protocol
from kit import configure, run, workbook

# For each script: a text, a rater's name, and that rater's written answer.
SCRIPTS = {
    "latin": ("Zoë cried at the café all évening", "Renée Østergård", "Très émouvant à mon avis"),
    "cyrillic": ("Вчера я потеряла любимую работу", "Ольга Смирнова", "Очень трогательная история"),
    "chinese": ("昨天我失去了我最喜欢的工作", "王小明", "这个故事让我很感动"),
    "arabic": ("فقدت عملي المفضل يوم أمس للأسف", "ليلى حداد", "قصة مؤثرة جدا في رأيي"),
    "devanagari": ("कल मेरी पसंदीदा नौकरी चली गई", "अनन्या शर्मा", "बहुत मार्मिक कहानी है"),
}
CASES = [
    *(("latin", "rater"), ("cyrillic", "text"), ("chinese", "item")),
    *(("arabic", "field"), ("devanagari", "item"), ("chinese", "rater")),
]


def read_content(path):
    """Decode `path` without empdata's readers."""
    if path.suffix == ".parquet":
        return str(pq.read_table(path).to_pylist())
    if path.suffix == ".xlsx":
        return str([list(sheet.values) for sheet in openpyxl.load_workbook(path)])
    content = html.unescape(path.read_bytes().decode(errors="replace"))
    if path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as connection:
            tables = connection.sql("SELECT table_name FROM duckdb_tables()").fetchall()
            content += str([connection.table(name).fetchall() for (name,) in tables])
    return content


def holds_any(path, secrets):
    content = read_content(path).replace("\\\\", "\\")
    return any(form in content for secret in secrets for form in (secret, json.dumps(secret)[1:-1]))


def write_random_files(study, generator, item_id, name):
    def choose_path(file_name):
        return generator.choice([Path(), Path("nested"), Path("../outside")]) / file_name

    def save_as_workbook():
        run("adjudicate", "--out", path := choose_path("sheet.csv"))
        workbook(path.with_suffix(".xlsx"), sheet=pd.read_csv(path, dtype=str).fillna("").to_numpy().tolist())

    def decide(use):
        row = {"item": item_id, "question": "warmth", "decision": "1", "reason": f"{name} is right", "use": use}
        study.adjudicate(pd.DataFrame([row]))

    steps = [
        save_as_workbook,
        lambda: decide(generator.choice(["example", "gold"])),
        lambda: run("pay", "--hourly", 10, "--out", choose_path("pay.csv")),
        lambda: run("ratings", "--out", choose_path("ratings.csv")),
        lambda: study.comments(out=choose_path("comments.csv")),
        lambda: run("report", "--out", choose_path("report.html")),
        lambda: (run("aggregate"), run("export", choose_path("release"), "--format", "jsonl")),
        lambda: run("push", "web"),
    ]
    for step in generator.sample(steps, 6):
        step()


@pytest.mark.parametrize(("script", "subject"), CASES)
def test_withdrawn_data_is_only_in_listed_files(study, tmp_path, script, subject):
    text, name, note = SCRIPTS[script]
    is_text = subject == "text"
    questions = WARMTH, "{name: note, type: text, prompt: Note}"
    configure(study, protocol=protocol("warm", *questions, item="item: text\n" if is_text else FIELDS))
    column = {"text": "text", "field": "post"}.get(subject, "reply")
    rows = pd.DataFrame({"id": ["a", "b"], "post": "A shared post", "reply": "It happens.", "split": "train"})
    rows.assign(**{column: [text, "Something else entirely"]}).to_parquet("../input.parquet")
    run(*(["ingest"] if is_text else ["import", "items"]), "../input.parquet")
    run("split")
    run("push", "web")
    raters = seated(study, name, "colleague")
    for rater, warmth, answer in zip(raters, (1, 3), (note, "Fine"), strict=True):
        while rater.handout:
            rater.send(warmth=warmth, note=answer, _comment=answer)
    run("pull", "web")
    write_random_files(study, random.Random(f"{script} {subject}"), "text:a" if is_text else "a", name)

    flags = {"rater": ["--rater", name], "field": ["--item", "a", "--field", "post"]}.get(
        subject, [f"--{subject}", "a"]
    )
    secrets = [name, note] if subject == "rater" else [text]
    assert holds_any(study.path / "corpus.duckdb", secrets)
    result = run("withdraw", *flags)
    run("push", "web")
    listed = [*result["files"], *(path for release in result["releases"] for path in release["folders"])]
    holding = [path for path in tmp_path.rglob("*") if path.is_file() and holds_any(path, secrets)]
    assert [path for path in holding if not any(map(path.is_relative_to, listed))] == []
    assert not any("corpus.duckdb" in path or ".door" in path or path.endswith(".yaml") for path in listed)
    (newcomer,) = seated(study, "newcomer")
    pages = html.unescape("".join([*newcomer.seen, raters[1].reload().page.text]))
    assert not any(secret in pages for secret in secrets)
