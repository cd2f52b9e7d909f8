"""Small studies of imported items. The posts and replies are invented."""

import pandas as pd
from kit import run, write

POSTS = ["I failed my exam.", "My dog died 🙁", "We moved, and I know nobody."]
REPLIES = {
    "kind": "That must hurt. What happened?",
    "curt": "It happens.",
    "long": "Try to sleep well, and go outside.",
}
FIELDS = "item:\n  fields: [{name: post}, {name: reply}]\n"
WARMTH = "{name: warmth, type: likert, prompt: Warm, options: {1: Cold, 2: Mild, 3: Warm}}"
EVIDENCE = "{name: evidence, type: span, field: reply, prompt: Mark, required: false}"


def replies():
    """Each of three systems gave its one reply to each of three posts."""
    rows = [
        {"id": f"{system}{at}", "post": post, "reply": reply, "system": system}
        for at, post in enumerate(POSTS)
        for system, reply in REPLIES.items()
    ]
    return pd.DataFrame(rows)


def protocol(name, *questions, item=FIELDS, compare=None):
    item += f"  compare: {compare}\n" if compare else ""
    listed = "".join(f"  - {question}\n" for question in questions)
    write(f"protocols/{name}.yaml", f"name: {name}\ntitle: Test\n{item}questions:\n{listed}")
    return name


def answer(workspace, name, rows, **flags):
    """Store simulated answers, given as (item, rater, question, value)."""
    frame = pd.DataFrame(rows, columns=["item", "rater", "question", "value"])
    return workspace.import_ratings(frame, question="question", protocol=name, **flags)


def sets_of(name):
    return {row["item_id"]: row["members"] for row in run("sql", f"FROM sets WHERE protocol = '{name}'")}
