"""Undo of an import whose rows a later import repeats. Texts are invented, and ratings simulated."""

from pathlib import Path

import duckdb
import pandas as pd
import pytest
from fake_archive import START, Archive
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from item_kit import replies
from kit import configure, refused, run, shared
from loopback import serve
from survey_kit import data_row, with_vignettes
from undo_kit import add_protocols, column, ratings, rows_that_count

from empdata.corpora.store.database import MIGRATIONS

NUMBERS = range(9)
TEXTS = pd.DataFrame(
    {"id": [f"t{n}" for n in NUMBERS], "text": [f"Story {n}." for n in NUMBERS], "moral": [f"M{n}" for n in NUMBERS]}
)
GOLD = pd.DataFrame({"kind": "gold", "text_a": TEXTS["text"], "text_b": "Other", "empathy": 2})
# For each kind of import: nine rows, the command's arguments, and a query that counts the complete stored rows.
IMPORTS = {
    "ratings": (
        ratings(list("xyz"), ["ann", "bo", "cy"], 0),
        ("import", "ratings", "--question", "question"),
        "SELECT count(*) FROM current_judgments JOIN items USING (item_id) JOIN rater_accounts USING (rater_id)",
    ),
    "items": (
        replies(),
        ("import", "items", "--protocol", "warm"),
        """SELECT count(*) FROM imported_items JOIN items USING (item_id) JOIN item_attributes USING (item_id)
           JOIN (SELECT item_id FROM item_fields GROUP BY 1 HAVING count(*) = 2) USING (item_id)""",
    ),
    "texts": (
        TEXTS,
        ("ingest", "--field", "moral=moral"),
        "SELECT count(*) FROM texts JOIN item_texts USING (text_id) JOIN current_judgments USING (item_id)",
    ),
    "raters": (
        pd.DataFrame({"rater": [f"person-{n}" for n in NUMBERS], "age": "young"}),
        ("raters", "import"),
        "SELECT count(*) FROM rater_attributes JOIN raters USING (rater_id) JOIN rater_accounts USING (rater_id)",
    ),
    "gold": (GOLD, ("import", "gold"), "SELECT count(*) FROM gold JOIN items USING (item_id) WHERE NOT retired"),
}


def import_rows(kind, file_name, start, stop):
    rows, arguments, _ = IMPORTS[kind]
    rows[start:stop].to_csv(file_name, index=False)
    run(*arguments, file_name)


def count_rows(study, kind):
    return column(study, IMPORTS[kind][2])[0]


@pytest.mark.parametrize("kind", IMPORTS)
def test_cumulative_import_keeps_rows(study, kind):
    add_protocols()
    empty = rows_that_count(study)
    import_rows(kind, "monday.csv", 0, 4)
    import_rows(kind, "friday.csv", 0, 9)
    run("undo")
    assert count_rows(study, kind) == 4
    import_rows(kind, "friday.csv", 0, 9)
    assert "friday.csv) also supplied" in run("undo", 1)["notes"][0]
    assert count_rows(study, kind) == 9
    run("undo", 3)
    assert rows_that_count(study) == empty


@pytest.mark.parametrize("kind", ["ratings", "items", "texts", "raters"])
@settings(max_examples=2, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(5, 9)), min_size=3, max_size=3), st.permutations(range(3)))
def test_rows_are_union_of_remaining_imports(study, kind, ranges, undo_order):
    add_protocols()
    empty, remaining = rows_that_count(study), {}
    for index, (start, stop) in enumerate(ranges):
        import_rows(kind, f"part-{index}.csv", start, stop)
        remaining[index] = run("history")[-1]["run"], range(start, stop)
    for index in undo_order:
        run("undo", remaining.pop(index)[0])
        assert count_rows(study, kind) == len({row for _, rows in remaining.values() for row in rows})
    assert rows_that_count(study) == empty


def test_repeated_file_is_one_run(study):
    for file_name, stop in (("monday.csv", 4), ("friday.csv", 9), ("friday.csv", 9), ("monday.csv", 4)):
        import_rows("ratings", file_name, 0, stop)
    assert [row["about"] for row in run("history")] == ["monday.csv", "friday.csv"]


def test_only_labels_between_imports_block(study):
    import_rows("ratings", "monday.csv", 0, 6)
    run("aggregate")
    import_rows("ratings", "friday.csv", 0, 9)
    assert "run 2 (aggregate)" in refused("undo", 1)
    run("undo", 2)
    run("aggregate")
    run("undo", 1)
    assert "run 4 (aggregate)" in refused("undo", 3)


def test_undo_of_split_ignores_later_import(study):
    import_rows("texts", "monday.csv", 0, 9)
    run("split")
    import_rows("texts", "friday.csv", 0, 9)
    run("undo", 2)
    assert column(study, "SELECT count(split) FROM texts") == [0]


def test_overlapping_scrapes(study):
    scrape = ("scrape", "reddit", "--subreddit", "r/Stories", "--after", START, "--before")
    with serve(Archive()) as url:
        configure(study, reddit__api=url, reddit__requests_per_minute=60_000)
        added = [run(*scrape, START + seconds)["added"] for seconds in (20, 1000)]
    assert all(added)
    run("undo", 1)
    assert column(study, "SELECT count(*) FROM texts") == [sum(added)]


def test_overlapping_survey_imports(study):
    text_ids = with_vignettes(study, 2)
    pd.DataFrame([data_row("calm", dict.fromkeys(text_ids, 2))]).to_csv("monday.csv", index=False)
    Path("friday.csv").write_bytes(Path("monday.csv").read_bytes())
    before = rows_that_count(study)
    for file_name in ("monday.csv", "friday.csv"):
        run("survey", "import", "emosync-data", file_name)
    imported = rows_that_count(study)
    run("undo", run("history")[-2]["run"])
    assert rows_that_count(study) == imported != before
    run("undo")
    assert rows_that_count(study) == before


def test_overlapping_published_files(study):
    for name in ("monday", "friday"):
        Path(name).mkdir()
        for table in ("STORIES", "PAIRS"):
            Path(name, f"{table} (dev).csv").symlink_to(Path(shared("empathic-stories"), f"{table} (dev).csv"))
    empty = rows_that_count(study)
    for name in ("monday", "friday"):
        run("import", "empathic-stories", name)
    imported = rows_that_count(study)
    run("undo", 1)
    assert rows_that_count(study) == imported
    run("undo", 2)
    assert rows_that_count(study) == empty


def test_format_4_import_blocks_earlier_undo(study):
    import_rows("ratings", "monday.csv", 0, 4)
    import_rows("ratings", "friday.csv", 0, 9)
    (script,) = (text for path in MIGRATIONS if "unrecorded_imports" in (text := path.read_text()))
    with duckdb.connect("corpus.duckdb") as connection:
        connection.execute("DELETE FROM journal WHERE table_name ^@ 'supplied:'")
        connection.execute(
            next(one for one in connection.extract_statements(script) if "INTO unrecorded_imports" in one.query)
        )
    assert "run 2 (import ratings friday.csv) may have repeated its rows" in refused("undo", 1)
    run("undo", 2)
    run("undo", 1)
    assert count_rows(study, "ratings") == 0
