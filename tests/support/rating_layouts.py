"""The same simulated ratings, saved in each layout. A writer takes (item, rater, value) rows, and gives arguments."""

import csv
import io
import json
import zipfile
from collections import defaultdict

import krippendorff
import pandas as pd
from kit import workbook, write

WRITERS = {}


def layout(writer):
    WRITERS[writer.__name__] = writer
    return writer


def reference_alpha(rows, level):
    counts = pd.crosstab([row[0] for row in rows], [row[2] for row in rows])
    return krippendorff.alpha(value_counts=counts.to_numpy(), value_domain=counts.columns, level_of_measurement=level)


def table(name, header, rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header, *rows] if header else rows)
    return write(name, text.getvalue())


def lines(name, records):
    return write(name, "".join(json.dumps(record) + "\n" for record in records))


def grouped(rows, by):
    """By item (0) or rater (1): the other's names and the values."""
    found = defaultdict(dict)
    for row in rows:
        found[row[by]][row[1 - by]] = row[2]
    return dict(found)


def matrix(rows, by):
    names = list(grouped(rows, 1 - by))
    return names, [[key, *(own.get(name, "") for name in names)] for key, own in grouped(rows, by).items()]


@layout
def long(rows):
    return [table("long.csv", ["item", "rater", "value"], rows)]


@layout
def two_keys(rows):
    keyed = [(item[:-1], item[-1], rater, value) for item, rater, value in rows]
    return [table("keys.csv", ["talk", "turn", "rater", "value"], keyed, ";"), "--item", "talk", "--item", "turn"]


@layout
def question_column(rows):
    path = table("aspect.csv", ["item", "rater", "value", "aspect"], [(*row, "warmth") for row in rows])
    return [path, "--question", "aspect"]


@layout
def rater_columns(rows):
    raters, body = matrix(rows, 0)
    return [table("wide.csv", ["item", *raters], body), "--layout", "rater-columns"]


@layout
def rater_columns_by_pattern(rows):
    raters, body = matrix(rows, 0)
    return [table("wide.tsv", ["item", *(f"by {one}" for one in raters)], body, "\t"), "--rater", "by *"]


@layout
def no_header(rows):
    body = [row[1:] for row in matrix(rows, 0)[1]]
    return [table("bare.csv", None, body), "--layout", "rater-columns", "--no-header"]


@layout
def rater_rows(rows):
    items, body = matrix(rows, 1)
    header, body = ["Timestamp", "Code", *(f"Is {item} warm?" for item in items)], [["1/2/26", *row] for row in body]
    return [table("form.csv", header, body), "--layout", "rater-rows", "--rater", "Code", "--value", "Is * warm?"]


@layout
def rater_rows_without_names(rows):
    items, body = matrix(rows, 1)
    return [table("rows.csv", [f"s{item}" for item in items], [row[1:] for row in body]), "--layout", "rater-rows"]


@layout
def rater_files(rows):
    paths = [table(f"{rater}/own.csv", ["item", "value"], own.items()) for rater, own in grouped(rows, 1).items()]
    return [*paths, "--layout", "rater-files"]


@layout
def rater_sheets(rows):
    sheets = {rater: [("item", "value"), *own.items()] for rater, own in grouped(rows, 1).items()}
    return [workbook(Instructions=[["Read each story."]], **sheets), "--layout", "rater-files"]


@layout
def anonymous(rows):
    return [table("anonymous.csv", ["item", "value"], [row[::2] for row in rows]), "--layout", "anonymous"]


@layout
def anonymous_lists(rows):
    records = [{"item": item, "votes": list(own.values())} for item, own in grouped(rows, 0).items()]
    return [lines("votes.jsonl", records), "--layout", "anonymous", "--value", "votes"]


@layout
def numbered_pairs(rows):
    most = max(map(len, grouped(rows, 0).values()))
    header = ["item", *(f"{stem}_{at}" for at in range(most) for stem in ("coder", "score"))]
    body = [[item, *(cell for pair in own.items() for cell in pair)] for item, own in grouped(rows, 0).items()]
    return [table("pairs.csv", header, body), "--rater", "coder_*", "--value", "score_*"]


@layout
def items_in_a_hit(rows):
    body = []
    for rater, own in grouped(rows, 1).items():
        slots = [*own.items(), ("", "")]
        body += [[f"H{at}", rater, f"{rater}{at}", *slots[at], *slots[at + 1]] for at in range(0, len(own), 2)]
    header = ["HITId", "WorkerId", "AssignmentId", "Input.id_1", "Answer.a_1", "Input.id_2", "Answer.a_2"]
    return [table("hits.csv", header, body), "--item", "Input.id_*", "--value", "Answer.a_*"]


@layout
def one_hot(rows):
    answers = sorted({str(row[2]) for row in rows})
    body = [(item, rater, *(int(str(value) == one) for one in answers)) for item, rater, value in rows]
    return [table("hot.csv", ["item", "rater", *(f"q.{one}" for one in answers)], body), "--one-hot", "q.*"]


@layout
def nested(rows):
    records = [
        {"id": item, "work": {"votes": [{"by": {"id": rater}, "score": value} for rater, value in own.items()]}}
        for item, own in grouped(rows, 0).items()
    ]
    return [lines("n.jsonl", records), "--item", "id", "--rater", "work.votes.by.id", "--value", "work.votes.score"]


@layout
def parallel_lists(rows):
    body = [(item, list(own), list(own.values())) for item, own in grouped(rows, 0).items()]
    return [table("lists.csv", ["item", "who", "said"], body), "--rater", "who", "--value", "said"]


@layout
def counts(rows):
    answers = sorted({str(row[2]) for row in rows})
    by_item = {item: list(map(str, own.values())) for item, own in grouped(rows, 0).items()}
    body = [(item, *map(own.count, answers), len(own)) for item, own in by_item.items()]
    return [table("counts.csv", ["item", *answers, "n"], body), "--layout", "counts"]


@layout
def lists_by_question(rows):
    instances = [
        {"id": item, "annotations": {"warmth": {"mean": 2.5, "scores": list(own.values())}}}
        for item, own in grouped(rows, 0).items()
    ]
    path = write("bench.json", json.dumps({"annotations": [{"metric": "warmth"}], "instances": instances}))
    return [path, "--layout", "anonymous", "--item", "instances.id", "--value", "instances.annotations.*.scores"]


def write_soft_labels(rows, format_ratings):
    records = {
        item: {"annotators": "|".join(own), "annotations": format_ratings(own), "soft_label": {"0": 0.25, "1": 0.75}}
        for item, own in grouped(rows, 0).items()
    }
    return write("soft.json", json.dumps(records))


@layout
def joined_strings(rows):
    path = write_soft_labels(rows, lambda own: "|".join(map(str, own.values())))
    return [path, "--item", "id", "--rater", "annotators", "--value", "annotations", "--separator", "|"]


@layout
def keyed_by_rater(rows):
    return [write_soft_labels(rows, dict), "--item", "id", "--rater", "annotations.*"]


@layout
def argilla(rows):
    records = [
        {"id": item, "q.responses": [*own.values(), 1], "q.responses.users": [*own, "late"]}
        | {"q.responses.status": ["submitted"] * len(own) + ["draft"]}
        for item, own in grouped(rows, 0).items()
    ]
    pd.DataFrame(records).to_csv("argilla.csv", index=False)
    return ["argilla.csv"]


@layout
def argilla_nested(rows):
    records = [
        {"id": item, "responses": {"q": [{"value": value, "user_id": rater} for rater, value in own.items()]}}
        for item, own in grouped(rows, 0).items()
    ]
    return [write("argilla.json", json.dumps(records))]


@layout
def prodigy(rows):
    tasks = [(*row, "accept") for row in rows] + [(rows[0][0], "late", 1, one) for one in ("ignore", "reject")]
    keys = ("_input_hash", "_annotator_id", "accept", "answer")
    return [lines("p.jsonl", [dict(zip(keys, (a, b, [c], d), strict=True)) for a, b, c, d in tasks])]


@layout
def doccano(rows):
    with zipfile.ZipFile("doccano.zip", "w") as archive:
        for rater, own in (grouped(rows, 1) | {"admin": {}}).items():
            records = [
                {"id": item, "text": "A story.", "label": [own[item]] if item in own else [], "Comments": []}
                for item in grouped(rows, 0)
            ]
            archive.write(lines(f"{rater}.jsonl", records))
    return ["doccano.zip"]


@layout
def label_studio_on_laptops(rows):
    def task(number, item, value):
        result = [{"from_name": "q", "type": "choices", "value": {"choices": [value]}}]
        return {"id": number, "data": {"key": item}, "annotations": [{"completed_by": 1, "result": result}]}

    paths = [
        write(f"{rater}.json", json.dumps([task(number, *one) for number, one in enumerate(own.items())]))
        for rater, own in grouped(rows, 1).items()
    ]
    return [*paths, "--layout", "rater-files", "--item", "key"]
