"""A call of each undoable command, on the demo's model-written stories, invented replies and simulated ratings."""

import numpy as np
import pandas as pd
from item_kit import WARMTH, protocol, replies
from kit import FIELDS, STORIES

from empdata.corpora.store.recording import CACHES, LOGS
from empdata.study import Study

STORY_ROWS = pd.read_json(STORIES, lines=True)[:36]
BETTER = "{name: better, type: preference, prompt: Better}"


def add_protocols():
    protocol("warm", WARMTH)
    protocol("better", BETTER, compare=2)


def rows_that_count(workspace, but=CACHES):
    """With `but=()`, the caches too. One query, since the tests ask hundreds of times. Clock times are left out."""
    with Study.at(workspace.path).store.read() as db:
        tables = [name for name in db.column("SELECT table_name FROM duckdb_tables()") if name not in (*LOGS, *but)]
        cells = "COLUMNS(lambda name: name NOT IN ('rated_at', 'decided_at'))"
        rows = [f"SELECT '{name}' || json_array(*{cells}) FROM {name}" for name in tables]
        return sorted(db.column(" UNION ALL ".join(rows)))


def column(workspace, sql):
    return workspace.sql(sql).iloc[:, 0].tolist()


def ingest(workspace, part=0, **flags):
    """The parts overlap, so that some texts come twice."""
    rows = STORY_ROWS[part * 10 : part * 10 + 16]
    return workspace.ingest(rows, fields=FIELDS, source=f"part-{part}", model_written=["text", *FIELDS], **flags)


def ratings(items, raters, seed, question="empathy"):
    values = np.random.default_rng(seed).integers(1, 4, (len(items), len(raters)))
    rows = [(items[item], raters[rater], question, value) for (item, rater), value in np.ndenumerate(values)]
    return pd.DataFrame(rows, columns=["item", "rater", "question", "value"])


def rate_pairs(workspace, number=0, **flags):
    """Without pairs, of items that the study doesn't have. Different numbers share a rater, whose answers change."""
    pairs = column(workspace, "SELECT item_id FROM items WHERE kind = 'pair' ORDER BY 1 LIMIT 6") or ["x", "y", "z"]
    rows = ratings(pairs, [f"simulated-{number}", f"simulated-{number + 1}"], number)
    return workspace.import_ratings(rows, question="question", **flags)


def rate_replies(workspace, number=0, **flags):
    rows = ratings(replies()["id"].tolist(), [f"simulated-{number + 5}"], number, "warmth")
    return workspace.import_ratings(rows, question="question", protocol="warm", **flags)


def rate_sets(workspace, **flags):
    sets = workspace.sql("SELECT item_id, members[1] AS first FROM sets ORDER BY 1")
    rows = pd.DataFrame({"item": sets["item_id"], "rater": "simulated-9", "question": "better", "value": sets["first"]})
    return workspace.import_ratings(rows, question="question", protocol="better", **flags)


def decide(workspace, number, **flags):
    item = column(workspace, "SELECT coalesce(min(item_id), 'x') FROM items WHERE kind IN ('pair', 'outside')")[0]
    row = {"item": item, "question": "empathy", "decision": number + 1, "reason": "Invented"}
    return workspace.adjudicate(pd.DataFrame([row]), author="lead", **flags)


def gold(number):
    return pd.DataFrame({"kind": "gold", "text_a": [f"One {number}", "Same"], "text_b": "Other", "empathy": number + 1})


# Each takes the workspace, a number from 0 to 2 that varies the call, and `dry_run`.
CALLS = {
    "ingest": ingest,
    "import items": lambda one, n, **flags: one.import_items(replies()[n * 2 :], protocol="warm", **flags),
    "filter": lambda one, n, **flags: one.filter(skip=[(), "personal", "length"][n], **flags),
    "split": lambda one, n, **flags: one.split(ratios=[60, 20, 20], seed=n, **flags),
    "sample-pairs": lambda one, n, **flags: one.sample_pairs(5 + 2 * n, bins=2, **flags),
    "run": lambda one, n, **flags: one.run(**flags),
    "sample-sets": lambda one, n, **flags: one.sample_sets(protocol="better", within="post", times=n + 1, **flags),
    "import gold": lambda one, n, **flags: one.import_gold(gold(n), **flags),
    "import ratings": rate_pairs,
    "import ratings of replies": rate_replies,
    "import ratings of sets": lambda one, n, **flags: rate_sets(one, **flags),
    "import ratings of a model": lambda one, n, **flags: rate_pairs(one, n + 20, kind="model", **flags),
    "raters import": lambda one, n, **flags: one.raters_import(
        pd.DataFrame({"rater": ["simulated-1", f"awaited-{n}"], "age": ["young", "old", "middle"][n]}), **flags
    ),
    "raters exclude": lambda one, n, **flags: one.raters_exclude("simulated-1", reason=f"Reason {n}", **flags),
    "raters resume": lambda one, n, **flags: one.raters_resume("simulated-1", **flags),
    "top-up": lambda one, n, **flags: one.top_up(budget=2 + n, **flags),
    "sample-audit": lambda one, n, **flags: one.sample_audit(budget=3 + n, **flags),
    "aggregate": lambda one, n, **flags: one.aggregate(method=["mean", "median", "majority"][n], **flags),
    "rank": lambda one, n, **flags: one.rank(protocol="better", **flags),
    "adjudicate": decide,
}
