"""A suggested command gives `krippendorff`'s alpha, or none is suggested. The ratings are simulated."""

import csv
import json
import os
import random
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from kit import cli, refused, run, write
from rating_layouts import WRITERS, lines, reference_alpha, table

import empdata

STUDY_COUNT = int(os.environ.get("STUDIES_PER_LAYOUT", "3"))
NAMES = {
    "item": ["item", "story_id", "HITId", "doc", "tweet"],
    "rater": ["rater", "Worker ID", "annotator", "user", "Bewerter"],
    "value": ["value", "score", "label", "warmth"],
}
# Each takes a generator, and a row's index, item and rater. None of them is a rating or names an item.
EXTRA_COLUMNS = {
    "text": lambda rng, index, item, rater: f"The text of {item}, which raters were shown.",
    "topic": lambda rng, index, item, rater: random.Random(item).choice(["work", "home", "school"]),
    "prompt_id": lambda rng, index, item, rater: random.Random(item).randrange(3),
    "gold_label": lambda rng, index, item, rater: random.Random(item).randint(1, 5),
    "length": lambda rng, index, item, rater: random.Random(item).randint(20, 90),
    "annotator_age": lambda rng, index, item, rater: random.Random(rater).randint(20, 60),
    "gender": lambda rng, index, item, rater: random.Random(rater).choice("fm"),
    "AssignmentId": lambda rng, index, item, rater: f"X{index}",
    "batch_id": lambda rng, index, item, rater: rng.randrange(2),
    "confidence": lambda rng, index, item, rater: round(rng.random(), 2),
    "WorkTimeInSeconds": lambda rng, index, item, rater: rng.randint(5, 60),
    "notes": lambda rng, index, item, rater: rng.choice(["", f"Unsure about this one, at row {index}."]),
}


def find_command(result):
    match = re.search(r"^ +empdata (.+)$", result.err, re.MULTILINE)
    return shlex.split(match[1]) if match else None


def follow_suggestion(*arguments):
    """Return the rows of the command or of its suggestion, which must succeed. None is a refusal."""
    result = cli(*arguments, "--json")
    assert result.code in (0, 2), result.err
    if result.code == 0:
        return result.json
    return run(*command) if (command := find_command(result)) else None


def simulate_study(rng):
    item_count, rater_count, low = rng.randint(8, 20), rng.randint(2, 5), rng.randint(0, 1)
    pool_size, high = rater_count * rng.choice([1, 1, 3]), low + rng.choice([2, 4])
    rows = [
        (f"s{10 + item}", f"r{rater}", min(max(round(mean + rng.gauss(0, 0.8)), low), high))
        for item, mean in enumerate(rng.uniform(low, high) for _ in range(item_count))
        for rater in rng.sample(range(pool_size), rater_count)
    ]
    rows = [row for row in rows if rng.random() > 0.1] if rng.random() < 0.5 else rows
    return rng.sample(rows, len(rows)) if rng.random() < 0.5 else rows


def write_coarse_id(rows, has_raters):
    """An item is a prompt with a system, and only their combination names it."""
    body = [(item[:-1], f"sys{item[-1]}", *([rater] if has_raters else []), value) for item, rater, value in rows]
    return [table("coarse.csv", ["prompt_id", "system", *(["rater"] if has_raters else []), "value"], body)]


LAYOUTS = WRITERS | {
    "coarse_id": lambda rows: write_coarse_id(rows, has_raters=True),
    "coarse_id_anonymous": lambda rows: write_coarse_id(rows, has_raters=False),
}
# Their exports are read without flags, as one item for each HIT and one rater for each account.
del LAYOUTS["items_in_a_hit"], LAYOUTS["label_studio_on_laptops"]


def add_awkward_columns(path, rng, renamed, extra_names):
    delimiter = "\t" if path.suffix == ".tsv" else ";" if path.name == "keys.csv" else ","
    header, *body = csv.reader(path.read_text().splitlines(), delimiter=delimiter)
    if "item" not in header:
        return
    if not {"rater", "value"} & set(header):
        extra_names = [name for name in extra_names if name in ("text", "topic", "prompt_id", "gold_label", "length")]
    records = [dict(zip(header, row, strict=False)) for row in body]
    for index, record in enumerate(records):
        rater = record.get("rater", rng.random())
        record |= {name: EXTRA_COLUMNS[name](rng, index, record["item"], rater) for name in extra_names}
    order = [*extra_names[:1], *header, *extra_names[1:]]
    body = [[record.get(name, "") for name in order] for record in records]
    table(path, [renamed.get(name, name) for name in order], body, delimiter)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_suggestion_gives_reference_alpha(layout, tmp_path, monkeypatch):
    for seed in range(STUDY_COUNT):
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        rows = simulate_study(rng := random.Random(f"{layout} {seed}"))
        paths = [Path(one) for one in LAYOUTS[layout](rows) if Path(one).is_file()]
        renamed = {role: rng.choice(names) for role, names in NAMES.items()}
        extra_names = rng.sample(list(EXTRA_COLUMNS), rng.randint(0, 5))
        for path in (path for path in paths if path.suffix in (".csv", ".tsv")):
            add_awkward_columns(path, rng, renamed, extra_names)
        result = follow_suggestion("agreement", *paths, "--level", "interval", "--no-ci")
        expected = [(pytest.approx(reference_alpha(rows, "interval")), len(rows))]
        assert result is None or [(row["alpha"], row["ratings"]) for row in result] == expected, (seed, paths)


ROWS = [(f"s{item}", f"r{rater}", 1 + (item * 7 + item * rater % 3) % 5) for item in range(12) for rater in range(3)]
ALPHA = pytest.approx(reference_alpha(ROWS, "ordinal"))
RATINGS = {item: [value for own, _, value in ROWS if own == item] for item, _, _ in ROWS}


def write_articles():
    body = [(int(item[1:]) // 3, "ABC"[int(item[1:]) % 3], f"Summary {item} " * 5, value) for item, _, value in ROWS]
    return table("news.csv", ["ArticleID", "System", "SystemSummary", "FluencyRating"], body)


def write_disjoint_raters():
    body = [(int(item[1:]) // 2, f"A long reply, which is {item}.", item + rater, value) for item, rater, value in ROWS]
    return table("crowd.csv", ["post_id", "shown", "worker", "score"], body)


def write_shared_ids():
    body = [(int(item[1:]) // 2, "AB"[int(item[1:]) % 2], item + rater, value) for item, rater, value in ROWS]
    return table("systems.csv", ["item", "system", "rater", "value"], body)


def write_dialogues():
    records = [
        {"context": "Hi " * 30, "system": "AB"[index % 2], "annotations": {"Repair": [*values, f"N/A (no {index})"]}}
        for index, values in enumerate(RATINGS.values())
    ]
    return write("dialogues.json", json.dumps(records))


def write_chats():
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    records = [
        {"id": item, "messages": turns, "reviews": [{"score": value} for value in values]}
        for item, values in RATINGS.items()
    ]
    return lines("chats.jsonl", records)


def write_lists_beside_distribution():
    records = [{"uid": item, "label_dist": [0.2, 0.8], "annotator_labels": values} for item, values in RATINGS.items()]
    return lines("nli.jsonl", records)


def write_joined_ratings():
    return table("joined.csv", ["id", "labels"], [(item, ",".join(map(str, one))) for item, one in RATINGS.items()])


def write_numeric_attribute():
    body = [(item, int(item[1:]) % 4, rater, value) for item, rater, value in ROWS]
    return table("votes.csv", ["id", "cluster", "worker", "warmth"], body)


def write_counts_beside_class():
    body = [(index * 3, 3, *map(own.count, range(1, 6)), own[0]) for index, own in enumerate(RATINGS.values())]
    return table("tweets.csv", ["", "count", *(f"stars_{point}" for point in range(1, 6)), "class"], body)


@pytest.mark.parametrize(
    "write_file",
    [
        write_articles, write_disjoint_raters, write_dialogues, write_chats, write_lists_beside_distribution,
        write_shared_ids, write_joined_ratings, write_numeric_attribute, write_counts_beside_class,
    ],
)  # fmt: skip
def test_command_is_suggested(write_file):
    (row,) = follow_suggestion("agreement", write_file())
    assert (row["alpha"], row["items"], row["ratings"]) == (ALPHA, 12, 36)


@pytest.mark.parametrize(
    ("header", "body", "expected"),
    [
        (["id", "warm", "clear", "fair"], [(item, *own) for item, own in RATINGS.items()], "not questions"),
        (["id", "q1", "q2", "q3"], [(item, *own) for item, own in RATINGS.items()], "not questions"),
        (["prompt", "system", "score"], [(item, f"bot-{rater}", value) for item, rater, value in ROWS], '"system"'),
        (["prompt", "arm", "score"], [(row[0], "xyz"[int(row[1][1])], row[2]) for row in ROWS], "--rater arm"),
        (["id", "prompt_id", "score"], [(index, *row[::2]) for index, row in enumerate(ROWS)], '"id" names a rating'),
        (["id", "worker", "score"], [(index, *row[1:]) for index, row in enumerate(ROWS)], "candidates"),
        (["id", "score"], [(index, row[2]) for index, row in enumerate(ROWS)], "no item has two ratings"),
    ],
)  # fmt: skip
def test_ambiguity_is_named(header, body, expected):
    result = cli("agreement", table("r.csv", header, body))
    assert (result.code, find_command(result)) == (2, None)
    assert expected in result.err


def test_two_lists_of_ratings_are_named():
    records = [
        {"id": item, "experts": [{"score": one} for one in own], "crowd": [{"score": 1}, {"score": 2}]}
        for item, own in RATINGS.items()
    ]
    assert 'in "experts", and not in "crowd"' in refused("agreement", lines("r.jsonl", records))


def test_failing_flags_are_no_command():
    result = cli("agreement", table("r.csv", ["story", "worker", "score"], [*ROWS, ("s1", "r9", "unsure")]))
    assert find_command(result) is None
    assert 'row 38: score is "unsure"' in result.err


def test_another_answer_is_no_question_column():
    body = [(*row, int(row[1][1])) for row in ROWS] + [("s0", "r0", 5, 4)]
    message = refused("agreement", table("r.csv", ["item", "rater", "value", "clarity"], body))
    assert "different answers" in message
    assert "clarity" not in message


def test_suggestion_keeps_the_command():
    command = find_command(cli("compare", write_articles(), "--by", "System", "--value=FluencyRating"))
    assert command[:4] == ["compare", "news.csv", "--by", "System"]
    assert {row["group"] for row in run(*command)} == set("ABC")


def test_suggestion_needs_the_model_rater():
    result = cli("estimate", write_articles(), "--model-rater", "judge")
    assert find_command(result) is None
    assert 'no rater is called "judge"' in result.err


def test_import_suggests_import(study):
    command = find_command(cli("import", "ratings", table("r.csv", ["story", "worker", "score"], ROWS)))
    assert run(*command)["added"] == 36


def test_python_error_has_the_command():
    with pytest.raises(empdata.InputError, match="FILE --item story --rater worker --value score"):
        empdata.agreement(pd.DataFrame(ROWS, columns=["story", "worker", "score"]))


def test_large_file_sorted_by_rater():
    rows = [(f"s{item}", f"r{rater}", (item + rater * item % 2) % 5) for rater in range(3) for item in range(2500)]
    assert "7,500 ratings of 2,500 items by 3 raters" in refused(
        "agreement", table("r.csv", ["doc", "coder", "y"], rows)
    )
