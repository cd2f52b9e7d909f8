"""Every layout gives the long table's alpha. The ratings are invented, and the alphas are `krippendorff`'s."""

import json
import re
import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from kit import ROOT, cli, refused, run, shared, write
from rating_layouts import WRITERS, reference_alpha

_LISTED = ROOT.parent / "shared" / "data" / "layouts" / "cases.json"
CASES = json.loads(_LISTED.read_text()) if _LISTED.exists() else [{"args": ["absent"]}]


@pytest.fixture
def _cases_here():
    shutil.copytree(shared("layouts"), ".", dirs_exist_ok=True, copy_function=shutil.copyfile)


def check(rows, case):
    if "alphas" in case:
        assert {row["question"]: row["alpha"] for row in rows} == pytest.approx(case["alphas"], abs=1e-6)
        return
    (row,) = rows
    expected = {key: case[key] for key in ("alpha", "items", "raters", "level", "pairable") if key in case}
    assert {key: row[key] for key in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.usefixtures("_cases_here")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["args"][0])
def test_each_shared_case_gives_its_figure_or_its_message(case):
    if "names" in case or case.get("or_names") == "rater-files":
        assert re.search(case.get("names") or case["or_names"], refused("agreement", *case["args"]))
    else:
        check(run("agreement", *case["args"]), case)


@pytest.mark.usefixtures("_cases_here")
@pytest.mark.parametrize(
    "name",
    [
        "two-keys.csv", "batch-1.csv", "footer.csv", "r1.csv", "form.csv", "no-header.csv", "no-rater.csv",
        "numbered.csv", "one-hot.csv", "nested.jsonl",
    ],
)  # fmt: skip
def test_without_flags_the_error_shows_a_command_that_gives_the_right_figure(name):
    case = next(case for case in CASES if case["args"][0] == name)
    files = [one for one in case["args"] if one.endswith((".csv", ".jsonl"))]
    command = shlex.split(refused("agreement", *files).splitlines()[-1])
    check(run(*command[1:]), case)


@pytest.mark.usefixtures("_cases_here")
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["aspect.csv"], "--question aspect"),
        (["two-sheets.xlsx", "--rater", "r1", "--rater", "r2"], "Give --sheet, once for each"),
        (["no-header.csv", "--layout", "rater-columns"], "--no-header"),
        (["mturk-three-items.csv"], '--item "Input.id_*" --value "Answer.score_*"'),
        (["install-1.csv", "install-2.csv"], "--layout rater-files"),
        (["install-1.csv", "install-2.csv", "--item", "text"], "If each file is another rater's"),
        (["install-1.csv", "install-2.csv", "--layout", "rater-files"], "numbers its tasks on each server anew"),
        (["studio-with-spans.json"], "72 spans or regions not read, of evidence"),
        (["cell-errors.csv"], "A formula failed in cell-errors.csv, row 12"),
        (["prodigy.jsonl"], "1 ignored task left out"),
        (["footer.csv", "--rater", "r*"], 'rows 14, 15: left out, since "Column mean"'),
        (["float-ids.csv"], '"1" and "1.0" (and 11 more cases like this) count as one item'),
        (["numbered.csv", "--rater", "coder_*", "--value", "scor_*"], 'no column matches --value "scor_*"'),
    ],
)
def test_what_was_not_read_or_may_be_misread_is_named(arguments, said):
    assert said in cli("agreement", *arguments).err


@pytest.mark.usefixtures("_cases_here")
def test_the_table_says_how_many_items_alpha_rests_on():
    assert "rests on the 12 items with two or more ratings, and 30 were" in cli("agreement", "rated-once.csv").out


LABELS = ["Not at all", "A little", "Somewhat", "Quite", "Very"]
SPELLINGS = {
    "plain": lambda value: value,
    "float": lambda value: f"{value}.0",
    "padded": lambda value: f" {value} ",
    "labelled": lambda value: f"{value} - {LABELS[value - 1]}",
    "label first": lambda value: f"{LABELS[value - 1]} ({value})",
    "ends labelled": lambda value: f"{value}: {LABELS[value - 1]}" if value in (1, 5) else value,
}
GAPS = {"NA": [], "#DIV/0!": [], "-99": ["--missing", "-99"], "9.0": ["--missing", "9"]}


@st.composite
def studies(draw):
    """Rows of item, rater and value, in which None is a gap that the file spells out."""
    answers = st.sampled_from([1, 2, 3, 4, 5, 1, 2, 3, 4, 5, None, "absent"])
    raters, items = draw(st.integers(2, 4)), draw(st.integers(3, 9))
    rows = [(10 + item, f"r{rater}", draw(answers)) for item in range(items) for rater in range(raters)]
    # So that alpha is defined.
    rows += [(item, f"r{rater}", item - 7) for item in (8, 9) for rater in range(raters)]
    return draw(st.permutations([row for row in rows if row[2] != "absent"]))


@pytest.mark.parametrize("layout", WRITERS)
@settings(max_examples=10, phases=[Phase.generate])
@given(
    studies(),
    st.lists(st.sampled_from(list(SPELLINGS)), min_size=4, max_size=4),
    st.sampled_from(list(GAPS)),
    st.booleans(),
)
def test_random_ratings_in_every_layout_and_spelling_give_the_long_tables_alpha(layout, rows, spellings, gap, floats):
    def written(item, rater, value):
        # One rater's ids went through pandas, in the layouts where each row has its own.
        is_float = floats and rater == "r0" and layout in ("long", "rater_files", "rater_sheets", "prodigy", "one_hot")
        return (
            f"{item}.0" if is_float else str(item),
            rater,
            gap if value is None else SPELLINGS[spellings[int(rater[1])]](value),
        )

    rated = [row for row in rows if row[2] is not None]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        (row,) = run(
            "agreement", *WRITERS[layout]([written(*row) for row in rows]), *GAPS[gap], "--level", "ordinal", "--no-ci"
        )
    assert (row["alpha"], row["ratings"]) == (pytest.approx(reference_alpha(rated, "ordinal")), len(rated))


ROWS = [
    (f"s{item}", f"r{rater}", 1 + (item * 7 + (item * rater) % 3) % 5) for item in range(11, 23) for rater in range(3)
]


@pytest.mark.parametrize("layout", WRITERS)
def test_every_layout_is_imported_whole_and_only_once(study, layout):
    arguments = WRITERS[layout](ROWS)
    assert [run("import", "ratings", *arguments)["added"] for _ in range(2)] == [36, 0]
    assert run("agreement")[0]["alpha"] == pytest.approx(reference_alpha(ROWS, "ordinal"))


def test_without_rater_ids_the_figures_that_need_them_are_null_and_other_commands_work():
    arguments = WRITERS["anonymous"]([row for row in ROWS if row[1] != "r2"])
    (row,) = run("agreement", *arguments, "--all")
    assert [row[key] for key in ("raters", "cohen_kappa", "icc_2_1", "icc_3_k")] == [None] * 4
    assert None not in [row[key] for key in ("alpha", "fleiss_kappa", "icc_1_1")]
    assert run("aggregate", *arguments, "--method", "auto")["methods"] == {"value": "mean"}
    assert run("top-up", *arguments, "--budget", "5")["ratings"] == 5
    assert run("report", *arguments)["raters"] is None
    assert "no rater ids" in refused("raters", "check", *arguments)
    assert "no rater ids" in refused("aggregate", *arguments, "--method", "dawid-skene")


@pytest.mark.parametrize(
    "layout", [name for name in WRITERS if name not in ("items_in_a_hit", "rater_sheets", "label_studio_on_laptops")]
)
def test_with_only_its_files_a_layout_is_read_or_the_error_shows_how(layout):
    result = cli("agreement", *[one for one in WRITERS[layout](ROWS) if Path(one).is_file()], "--json")
    (row,) = run(*shlex.split(result.err.splitlines()[-1])[1:]) if result.code else result.json
    assert row["alpha"] == pytest.approx(reference_alpha(ROWS, "ordinal"))


def test_a_forms_items_may_share_a_title_and_its_columns_about_raters_are_no_items():
    path = write("r.csv", "coder,age,How warm?,How warm?\n1,3,1,4\n2,2,1,4\n")
    for flags in ([], ["--value", "How warm?"]):
        (row,) = run("agreement", path, "--layout", "rater-rows", *flags)
        assert (row["items"], row["alpha"]) == (2, 1)


def test_repeats_name_the_column_that_tells_them_apart():
    assert "--item talk --item turn" in refused("agreement", *WRITERS["two_keys"](ROWS)[:3])


def test_a_file_that_is_named_twice_does_not_agree_with_itself():
    first, second, _, *flags = WRITERS["rater_files"](ROWS)
    assert run("agreement", first, second, first.resolve(), *flags)[0]["raters"] == 2


def test_raters_called_1_2_3_keep_a_row_of_1_2_3():
    result = cli("agreement", write("r.csv", "1,2,3\n1,2,3\n2,2,2\n1,1,1\n"), "--layout", "rater-columns", "--json")
    assert result.json[0]["ratings"] == 9
    assert "If it is ratings, give --no-header" in result.err


def test_columns_beside_the_ratings_are_named_and_not_read():
    path = write("r.csv", "no,text,ann,bo,mean,majority\n1,A story,1,2,1.5,1\n2,Another,3,3,3,3\n3,A third,2,2,2,2\n")
    result = cli("agreement", path, "--layout", "rater-columns", "--json")
    assert (result.json[0]["raters"], result.json[0]["ratings"]) == (2, 6)
    assert '"text", "mean", "majority"' in result.err


def test_prodigys_accept_and_reject_are_the_ratings_where_there_is_nothing_to_choose():
    answers = [(1, "a", "accept"), (1, "b", "accept"), (2, "a", "reject"), (2, "b", "accept"), (2, "c", "ignore")]
    tasks = [
        {"_input_hash": item, "_session_id": rater, "label": "WARM", "answer": one} for item, rater, one in answers
    ]
    (row,) = run("agreement", write("p.jsonl", "\n".join(map(json.dumps, tasks))))
    assert (row["question"], row["ratings"], row["exact"]) == ("WARM", 4, 0.5)


def test_a_box_that_nobody_ticked_in_one_mturk_file_still_counts():
    header = "HITId,WorkerId,AssignmentId,Answer.kind\n"
    paths = write("a.csv", f"{header}1,x,a,on\n1,y,b,on\n"), write("b.csv", f"{header}2,x,c,\n2,y,d,\n")
    (row,) = run("agreement", *paths)
    assert (row["ratings"], row["alpha"]) == (4, 1)
