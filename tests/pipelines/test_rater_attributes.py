"""Raters' attributes: importing them, grouping by them, releasing and erasing them. All but POPQUORN is invented."""

import json
from collections import Counter

import krippendorff
import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from item_kit import WARMTH, protocol, replies
from kit import cli, configure, decoded, dump, files, load, refused, run, shared, workbook, write
from survey_kit import through

from empdata.commands.rating_files import read
from empdata.corpora.store import raters
from empdata.pipelines.analysis.agreement import agreement
from empdata.reports.inference.anonymity import without_small_groups
from empdata.schemas.errors import InputError
from empdata.study import Study

ABOUT = """{name: about, title: About you, consent: May we, questions: [
  {name: gender, type: choice, prompt: Your gender, options: [Woman, Man]},
  {name: glad, type: likert, prompt: Glad, options: {1: A little, 2: A lot}},
  {name: job, type: text, prompt: Your job, required: false}],
pages: [{name: a, title: A, ask: [gender, job]}, {name: b, title: B, ask: [glad], occasion: before},
  {name: c, title: C, ask: [glad], occasion: after}]}"""
PROLIFIC_ID = "5f1e2d3c4b5a69788796a5b4"


def with_ratings(study, names):
    """Each of these raters rates two items."""
    rows = [(item, name, 1 + at % 3) for at, name in enumerate(names) for item in ("kind0", "curt0")]
    study.import_ratings(pd.DataFrame(rows, columns=["item", "rater", "warmth"]), value="warmth")
    return study


@pytest.fixture
def items(study):
    configure(study, protocol=protocol("rate", WARMTH))
    study.import_items(replies(), model_written=True)
    return study


@pytest.fixture
def three(items):
    return with_ratings(items, ["7", "ann", "bo"])


@pytest.fixture
def crowd(items):
    """Seven women, six men and two others. Five women and five men are young."""
    names = [f"p{at}" for at in range(15)]
    gender = ["Woman"] * 7 + ["Man"] * 6 + ["Agender", "Bigender"]
    age = ["young"] * 5 + ["old"] * 2 + ["young"] * 5 + ["old"] * 3
    with_ratings(items, names).aggregate()
    items.raters_import(pd.DataFrame({"rater": names, "gender": gender, "age group": age, "town": "Quokkaville"}))
    return items


def imported(text, *flags):
    return run("raters", "import", write("raters.csv", text), *flags)


def stored(study):
    rows = study.sql("SELECT account, attribute, value FROM rater_attributes JOIN rater_accounts USING (rater_id)")
    return {(account, attribute): value for account, attribute, value in rows.to_numpy()}


def groups(study, *by):
    ratings = Study.at(study.path).ratings(by=by)
    return Counter(ratings.column("group")), " ".join(ratings.notes)


def test_alpha_by_gender_on_popquorn_is_the_krippendorff_packages_from_files_and_from_the_store(study):
    ratings, people = shared("crowd/popquorn.csv"), shared("crowd/popquorn-raters.csv")
    wanted = {
        gender: krippendorff.alpha(
            rows.pivot_table(index="rater", columns="item", values="value").to_numpy(), level_of_measurement="ordinal"
        )
        for gender, rows in pd.read_csv(ratings).merge(pd.read_csv(people), on="rater").groupby("gender")
    }
    on_files = agreement(read([ratings], {}, ["gender"], raters=people), by=["gender"]).table
    run("import", "ratings", ratings)
    found = run("raters", "import", people)
    assert (found["raters"], found["names"]) == (len(pd.read_csv(people)), ["gender", "race", "age"])
    for rows in (on_files, run("agreement", "--by", "Gender", "--no-ci")):
        assert {row["group"]: row["alpha"] for row in rows[1:]} == pytest.approx(wanted)


def test_a_rater_is_found_by_pseudonym_or_by_any_spelling_of_their_name_and_values_get_one_spelling(three):
    found = imported("Rater;gender\n7.0;Woman\n ANN ;woman \nrater-003;Woman\n")
    assert (found["raters"], found["attributes"]) == (3, 1)
    assert found["notes"] == ['gender: "Woman" and "woman" count as one group.']
    assert stored(three) == {(name, "gender"): "Woman" for name in ("7", "ann", "bo")}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("rater,g\nnew,x\nann,x\nrater-002,y\n", 'rows 3, 4: the rater "rater-002" has two values of g, "x" and "y"'),
        ("rater,g\nann,x\n,y\n", 'row 3: "rater" is empty'),
        ("rater,g\nann,x\n007,y\n", 'row 3: there is no rater "007", but there is "7"'),
        ("rater,g\nann,x\nrater-099,y\n", 'row 3: there is no rater "rater-099"'),
        ("rater,g\n1.23E+17,x\n", "a spreadsheet has rounded"),
        ("rater,hours\nann,2\nbo,3\nTotal,5\n", 'row 4: "Total" looks like a row of totals'),
        ("who,g\nann,x\n", "Name it with --rater"),
        ("rater\nann\n", "has only the raters' ids"),
        ("rater,g\n", "has a header and no raters"),
        ("rater,g,g\nann,x,y\n", 'are all called "g"'),
    ],
)
def test_a_faulty_file_is_refused_with_its_row_and_nothing_is_stored(three, text, said):
    before = dump(three)
    assert said in refused("raters", "import", write("raters.csv", text))
    assert dump(three) == before


def test_a_second_import_corrects_its_own_cells_and_leaves_the_others(three):
    imported("rater,gender,age\n7,Man,30\nann,Man,40\nbo,Man,50\n")
    book = workbook(notes=[["who", "x"], ["a", "b"]], people=[["who", "Gender"], ["ann", "Woman"], ["bo", None]])
    notes = " ".join(run("raters", "import", book, "--rater", "who", "--sheet", "people")["notes"])
    assert "changed for 1 rater (rater-002)" in notes
    assert "removed, since the file now has none, for 1 rater (rater-003)" in notes
    ages = {("7", "age"): "30", ("ann", "age"): "40", ("bo", "age"): "50"}
    assert stored(three) == {("7", "gender"): "Man", ("ann", "gender"): "Woman"} | ages


def test_people_listed_before_they_rate_keep_their_attributes_however_they_arrive(items):
    assert "3 raters not in the study yet" in imported("rater,g\n7.0,a\nAnn,b\ncy,c\n")["notes"][0]
    assert items.raters_invite("CY")["rater"].tolist() == ["rater-003"]
    with_ratings(items, ["7", "ann", "cy"])
    assert groups(items, "g")[0] == {"a": 2, "b": 2, "c": 2}
    assert run("status")["raters"] == 3


def test_of_a_prolific_export_only_the_demographics_are_stored_and_they_wait_for_the_pull(items):
    header = "Submission id,Participant id,Status,Started at,Time taken,Completion code,Age,Sex"
    found = imported(f"{header}\ns1,{PROLIFIC_ID},APPROVED,2026-01-01,60,C0DE,31,CONSENT_REVOKED\n")
    assert stored(items) == {(PROLIFIC_ID, "Age"): "31"}
    assert '"CONSENT_REVOKED" read as no value' in " ".join(found["notes"])
    with Study.at(items.path).store.write() as db:
        assert raters.pseudonyms(db, "prolific", [PROLIFIC_ID]) == {PROLIFIC_ID: "rater-001"}


def test_accounts_that_look_like_pseudonyms_are_not_given_each_others_attributes(items):
    with_ratings(items, ["rater-002", "rater-005"])
    assert "another's pseudonym" in imported("rater,g\nrater-002,a\nrater-005,b\n")["notes"][0]
    assert stored(items) == {("rater-002", "g"): "a", ("rater-005", "g"): "b"}


def test_by_crosses_raters_with_items_and_the_items_attribute_wins_a_shared_name(three):
    imported("rater,gender,system\nann,Woman,Linux\nbo,Woman,Mac\n")
    found, notes = groups(three, "GENDER", "system")
    assert found == {"Woman/kind": 2, "Woman/curt": 2, "": 2}
    assert "gender is not known for 1 rater (rater-001), left out of the groups" in notes
    assert "Both the items and the raters have system" in notes
    said = refused("agreement", "--by", "gendr")
    assert all(words in said for words in ('Did you mean "gender"', "post, reply", "The raters have gender, system"))


def test_on_files_by_takes_each_name_from_the_table_of_raters_or_else_from_the_ratings():
    ratings = write("r.csv", "item,rater,value,a,b\n1,7,1,x/y,p\n1,ann,2,x/y,p\n2,7,2,z,q\n2,bo,3,z,q\n")
    people = write("p.csv", "rater,gender\n7.0,Man\nAnn,Woman\nzed,Man\n")
    found = read([ratings], {}, ["a", "gender", "b"], raters=people)
    assert found.column("group").tolist() == ["x\\/y/Man/p", "x\\/y/Woman/p", "z/Man/q", ""]
    assert "no ratings by 1 rater: zed" in found.notes[-1]
    for by, table, said in (
        ([], people, "Name one with --by"),
        (["a"], people, 'has no attribute "a"'),
        (["gender"], write("q.csv", "rater,gender\nzed,Man\n"), "has none of the raters"),
    ):
        with pytest.raises(InputError, match=said):
            read([ratings], {}, by, raters=table)


def test_imported_survey_answers_are_attributes_of_those_who_rated_and_an_import_corrects_them(three):
    write("protocols/about.yaml", ABOUT)
    text = "rater,gender,job,glad_before,glad_after\nANN,Woman,vet,1,2\n7,Man,vet,1,1\n"
    run("survey", "import", "about", write("answers.csv", text))
    assert groups(three, "gender")[0] == {"Woman": 2, "Man": 2, "": 2}
    assert groups(three, "glad_after")[0] == {"1": 2, "2": 2, "": 2}
    assert "The raters have gender, glad_after, glad_before." in refused("agreement", "--by", "job")
    assert stored(three) == {}
    imported("rater,gender\n7,woman\nbo,Woman\n")
    found, notes = groups(three, "gender")
    assert found == {"Woman": 6}
    assert "more than one value for 1 rater (rater-001)" in notes


def test_a_participant_of_an_imported_survey_who_then_rates_on_prolific_is_one_rater(items):
    write("protocols/about.yaml", ABOUT)
    run("survey", "import", "about", write("answers.csv", f"PROLIFIC_PID,gender\n{PROLIFIC_ID},Man\n"))
    with Study.at(items.path).store.write() as db:
        assert raters.pseudonyms(db, "prolific", [PROLIFIC_ID]) == {PROLIFIC_ID: "rater-001"}


def test_someone_who_answers_a_survey_and_rates_at_the_door_is_one_rater(items):
    write("protocols/about.yaml", ABOUT)
    items.push("web", protocol="about")
    with serving(items):
        (link,) = invite(items, "ann")
        through(person := Rater(link).press("agree"), gender="Man")
        items.push("web")
        person.reload().start().send(warmth=2)
    items.pull("web")
    assert groups(items, "gender")[0] == {"Man": 1}


def test_a_withdrawn_raters_attributes_leave_the_bytes_of_the_store_and_stay_out(three):
    # Too long for DuckDB to compress, so that a search of the file's bytes can find it.
    secret = "Quokkas " + " ".join(f"w{number * 7919 % 10007}" for number in range(4000))
    text = f"rater,about\nann,{secret}\nbo,plain\nnewcomer,{secret}\n"
    imported(text)
    assert b"Quokkas" in (three.path / "corpus.duckdb").read_bytes()
    run("withdraw", "--rater", "ann", "--rater", "newcomer")
    assert "2 raters not stored, who withdrew" in imported(text)["notes"][0]
    assert imported("rater,about\nrater-002,again\n")["raters"] == 0
    assert stored(three) == {("bo", "about"): "plain"}
    assert not any(b"Quokkas" in path.read_bytes() for path in three.path.glob("*corpus.duckdb*"))
    assert "withdrew" in refused("raters", "invite", "newcomer")


def test_without_the_flag_attributes_and_survey_answers_change_no_byte_of_a_release_and_reach_no_page(items):
    with_ratings(items, [f"p{at}" for at in range(6)]).aggregate()
    run("export", "before")
    imported("rater,hometown\n" + "".join(f"p{at},Quokkaville\n" for at in range(7)))
    write("protocols/about.yaml", ABOUT)
    run("survey", "import", "about", write("answers.csv", "rater,gender\np1,Woman\n"))
    run("export", "after")
    assert files("before") == files("after")
    run("report", "--out", "report.html")
    seen = (items.path / "report.html").read_text() + str(items.sql("FROM runs").to_numpy()) + cli("status").out
    assert "Quokkaville" not in seen
    assert "hometown" not in seen


def test_a_release_has_the_attributes_asked_for_and_fills_up_a_small_remainder(crowd):
    run("export", "plain")
    manifest = run("export", "release", "--rater-attribute", "Gender", "--format", "csv")
    rows = load("release", "raters")["train"].to_list()
    # The two rare raters need three more for company: the women can spare two, and the men one.
    assert Counter(row["gender"] for row in rows) == {"Woman": 5, "Man": 5, None: 5}
    assert all(row["gender"] in (None, "Woman" if row["rater"] <= "rater-007" else "Man") for row in rows)
    assert "gender for 5 of 15 raters" in " ".join(manifest["notes"])
    seen = decoded("release")
    assert "## Raters' attributes" in seen
    assert not any(words in seen for words in ("Agender", "Bigender", "young", "Quokkaville"))
    assert "raters/gender" in (crowd.path / "release/croissant.json").read_text()
    assert list(json.loads((crowd.path / "release/manifest.json").read_text())["protocols"]) == ["rate"]
    assert run("verify", "release")["verified"]
    assert Counter((row["config"], row["change"]) for row in run("diff", "plain", "release")["changes"]) == {
        ("raters", "added"): 15
    }
    run("export", "again", "--rater-attribute", "gender", "--format", "csv")
    assert files("again") == files("release")
    assert "An earlier release has gender" in " ".join(run("export", "other", "--rater-attribute", "town")["notes"])


def test_the_rule_is_on_combinations_and_counts_only_the_raters_in_the_release(crowd):
    flags = "--rater-attribute", "gender", "--rater-attribute", "age group"
    run("export", "release", *flags)
    found = Counter((row["gender"], row["age_group"]) for row in load("release", "raters")["train"])
    assert found == {("Woman", "young"): 5, ("Man", "young"): 5, (None, None): 5}
    crowd.raters_exclude(*(f"p{at}" for at in range(3, 14)))
    crowd.aggregate()
    manifest = run("export", "few", *flags)
    assert "raters" not in manifest["configs"]
    assert "The release has no config raters" in " ".join(manifest["notes"])
    assert 'Did you mean "gender"' in refused("export", "typo", "--rater-attribute", "gendre")


def test_a_rare_combination_loses_its_last_attribute_first():
    profiles = {f"w{age}": ("Woman", str(age)) for age in range(5)} | {f"m{at}": ("Man", "30") for at in range(5)}
    assert Counter(without_small_groups(profiles).values()) == {("Woman", None): 5, ("Man", "30"): 5}


@seed(5)
@settings(max_examples=400, deadline=None, database=None)
@given(st.lists(st.tuples(st.tuples(*[st.sampled_from(["a", "b", None])] * 3), st.integers(1, 8)), max_size=8))
def test_no_released_profile_has_fewer_than_five_raters_and_no_value_is_invented(sizes):
    profiles = {str(at): one for at, one in enumerate(one for one, size in sizes for _ in range(size))}
    shown = without_small_groups(profiles)
    assert shown.keys() == profiles.keys()
    assert all(cell in (None, true) for key in shown for cell, true in zip(shown[key], profiles[key], strict=True))
    if len(profiles) < 5:
        assert not any(map(any, shown.values()))
    else:
        assert min(Counter(shown.values()).values()) >= 5
    if min(Counter(profiles.values()).values(), default=5) >= 5:
        assert shown == profiles
