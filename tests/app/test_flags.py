"""No flag is dropped, and no --out destroys what it shouldn't. The texts and ratings are invented."""

from pathlib import Path

import pytest
from kit import cli, files, long_file, refused, run, workbook, write
from public_surface import commands

import empdata


def test_a_flag_that_takes_one_value_says_that_the_last_counted():
    result = cli("agreement", long_file("123", "124"), "--level", "nominal", "--level=interval", "--json")
    assert result.json[0]["level"] == "interval"
    assert '--level takes one value, and got 2. The last one counted: "interval".' in result.err
    assert "last one" not in cli("agreement", "ratings.csv", "--level", "nominal", "--all", "--all").err


def test_ingest_adds_up_sheets_and_columns(study):
    header = ("site", "n", "title", "body")
    path = workbook(
        A=[header, ("x", 1, "One", "first")], B=[header, ("x", 2, "", "second")], C=[header, ("y", 1, "No", "no")]
    )
    flags = ["--sheet", "A", "--sheet", "b", "--id-column", "site", "--id-column", "n"]
    run("ingest", path, *flags, "--text-column", "title", "--text-column", "body")
    assert study.sql("SELECT text_id, text FROM texts ORDER BY 1").to_numpy().tolist() == [
        ["x/1", "One\n\nfirst"],
        ["x/2", "second"],
    ]


def test_an_error_in_one_of_several_sheets_names_it(study):
    path = workbook(A=[("id", "text"), (1, "one")], B=[("id", "text"), (1, "two")])
    assert 'row 2 of "B"' in refused("ingest", path, "--sheet", "A", "--sheet", "B")


def test_evaluate_matches_rows_by_several_columns():
    gold = write("gold.csv", "a,b,gold\nx,1,1\nx,2,2\ny,1,3\ny,2,5\n")
    ours = write("ours.csv", "a,b,guess\ny,2,5\nx,2,2\ny,1,3\nx,1,1\n")
    flags = ["--gold", "gold", "--predicted", "guess", "--gold-file", gold, "--item", "a", "--item", "b"]
    assert run("evaluate", ours, *flags)["pearson"] == pytest.approx(1)


def test_agreement_groups_by_several_columns():
    rows = [f"{a}{b},{rater},1,{a},{b}" for a in "pq" for b in "12" for rater in "xy"]
    path = write("r.csv", "\n".join(["item,rater,value,a,b", *rows]))
    assert [row["group"] for row in run("agreement", path, "--by", "a", "--by", "b")] == [
        "all",
        "p/1",
        "p/2",
        "q/1",
        "q/2",
    ]


ARGUMENTS = {
    "top-up": ["--budget", "1"],
    "sample-audit": ["--budget", "1"],
    "push": ["mturk"],
    "train": ["release"],
    "evaluate": ["release", "--model", "model"],
    "survey score": ["emosync-data"],
    "survey analyze": ["emosync-data"],
}


@pytest.mark.parametrize(
    "name", [name for name, one in commands().items() if "out" in [flag.name for flag in one.params]]
)
def test_no_command_writes_over_the_store(study, name):
    before = files(study.path)
    assert "belongs to the workspace" in refused(*name.split(), *ARGUMENTS.get(name, []), "--out", "corpus.duckdb")
    assert files(study.path) == before


@pytest.mark.parametrize(
    "out",
    [
        "empdata.yaml",
        "Corpus.duckdb.wal",
        ".door/inbox.sqlite",
        "protocols/empathic-similarity.yaml",
        "a/../.gitignore",
    ],
)
def test_a_workspaces_files_are_safe_from_outside_it_too(study, monkeypatch, out):
    monkeypatch.chdir(study.path.parent)
    with pytest.raises(empdata.InputError, match="belongs to the workspace"):
        empdata.aggregate(long_file("12", "12"), out=study.path / out)


def test_an_input_is_safe_under_any_name(study):
    path, texts = long_file("12", "12", name="r.html"), write("texts.html", "item,text\ni0,a\ni1,b\n")
    Path("link.html").symlink_to(path)
    Path("store.csv").symlink_to("corpus.duckdb")
    for out in (path, "link.html", texts.resolve()):
        assert "overwrite an input" in refused("report", path, "--texts", texts, "--out", out)
    assert "overwrite an input" in refused("curate", texts, "--out", texts)
    assert "belongs to the workspace" in refused("aggregate", path, "--out", "store.csv")
    assert run("aggregate", path, "--out", write("labels.csv", "old"))["labels"] == 2
