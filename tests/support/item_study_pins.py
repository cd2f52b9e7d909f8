"""Pins for studies of imported items, which 48b11f4 added. The texts are invented and the raters simulated."""

import os
from itertools import product
from pathlib import Path

import pandas as pd
from door_kit import Rater, invite, serving
from kit import configure, run, write

import empdata

SCALES = ("emotional_reactions", "interpretations", "explorations")
PHONE = "555-010-4477"
CODE_REPLY = (
    "Use this:\n```python\n@staticmethod\ndef rest(): ...\n```\nSee the [guide](https://example.org/a). Be kind."
)
QUOTE = "Be kind"


def _build_items(*, has_personal_details):
    replies = {"kind": "That must hurt. Be kind to yourself.", "curt": "It happens. Be kind anyway."}
    rows = [
        {"id": f"{system}{index}", "post": f"Invented post number {index}.", "reply": reply, "system": system}
        for index, (system, reply) in product(range(12), replies.items())
    ]
    if has_personal_details:
        rows[0] |= {"reply": CODE_REPLY, "contact": PHONE}
    return pd.DataFrame(rows)


def run_item_study(directory, model_url, *, has_personal_details=False):
    """Run a study up to its release 1 in `directory`, and return each command line's JSON output."""
    outputs = {}

    def run_step(line, *arguments):
        outputs[f"items: {line}"] = run(*line.split(), *arguments)

    workspace = empdata.init(directory, protocol="reply-empathy")
    os.chdir(workspace.path)
    configure(workspace, llm__model="scripted", llm__base_url=model_url, filter__toxicity=None)
    items = _build_items(has_personal_details=has_personal_details)
    items.to_csv("replies.csv", index=False)
    for line in ("import items replies.csv", "filter", "split", "annotate", "sample-audit --budget 20"):
        run_step(line)
    run_step("undo")
    run_step("sample-sets --protocol reply-preference --within post --times 1")
    run_step("push web --round pilot --limit 3")
    with serving(workspace):
        rater = Rater(invite(workspace, "first")[0]).start()
        rater.send(**dict.fromkeys(SCALES, 1), _flag=1, _comment="Simulated comment.")
    run_step("pull web")
    _write_ratings(items["id"], run("sql", "SELECT item_id, members FROM sets ORDER BY 1"))
    run_step("import ratings ratings.csv")
    run_step("import ratings votes.csv --protocol reply-preference")
    run_step("raters import", write("raters.csv", "rater,team\n" + "".join(f"r{n},t{n % 2}\n" for n in range(10))))
    run_step("adjudicate")
    decision = f"item,question,decision,reason\nkind1,{SCALES[0]},2,Simulated reason.\n"
    run_step("adjudicate --author lead", write("decisions.csv", decision))
    for line in (
        *("rounds", "comments", "pay --hourly 15", "aggregate", "ratings", "labels", "history", "status"),
        *("agreement --by team", "agreement --new-raters", "agreement --by round", "compare --by system"),
        *("estimate --by system", "plan --detect 0.5 --by system", "rank --protocol reply-preference"),
        *("aggregate --protocol reply-preference", "report", "export release --version 1 --rater-attribute team"),
        "withdraw --item kind2 --dry-run",
    ):
        run_step(line)
    os.chdir(Path.cwd().parent)
    return outputs


def _write_ratings(item_ids, sets):
    columns = ["item", "rater", "question", "value"]
    ratings = [
        (item_id, f"r{rater}", question, (index + (rater * index) % 4 // 3 + (rater == index)) % 3)
        for (index, item_id), rater, question in product(enumerate(item_ids), range(10), SCALES)
    ]
    spans = [("kind0", f"r{rater}", f"{SCALES[0]}_evidence", QUOTE) for rater in range(2)]
    pd.DataFrame(ratings + spans, columns=columns).to_csv("ratings.csv", index=False)
    votes = [
        (row["item_id"], f"r{rater}", "supportive", sorted(row["members"])[(index + rater) % 3 > 0])
        for (index, row), rater in product(enumerate(sets), range(3))
    ]
    pd.DataFrame(votes, columns=columns).to_csv("votes.csv", index=False)
