"""Tasks in the inbox, and their handouts to raters."""

import json
from collections.abc import Collection, Mapping, Sequence

from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.outcome import Row
from empdata.schemas.records import Participant

_RECOUNT = """
    UPDATE tasks SET taken = (
        SELECT count(DISTINCT rater) FROM claims h JOIN raters USING (rater)
        WHERE h.task_id = tasks.task_id AND state IN ('open', 'answered') AND stopped IS NULL
    ) + json_array_length(elsewhere)
"""
_UNSEEN = "NOT EXISTS (SELECT 1 FROM {} h WHERE h.task_id = tasks.task_id AND rater = ? AND state != 'expired')"
_REAL = "open AND gold IS NULL AND round != 'survey'"
# Takes the shape of the rater's protocol, or NULL while only one is open.
_OWN = "shape = coalesce({}, shape)"
_ENDED = "state IN ('answered', 'skipped', 'late')"


def account_of(rater: Mapping[str, object]) -> str:
    """How a task names someone, who may have no row in the inbox."""
    return f"{rater['platform']}:{rater['account']}"


def put(box: InboxConnection, shape: str, tasks: Sequence[Row], wanted: Collection[str], study_round: str = "") -> None:
    """Add or update tasks, all gold among them. Close those of other rounds, and those that are no longer `wanted`."""
    here = {
        (row["item_id"], account_of(row))
        for row in box.rows(
            """SELECT item_id, platform, account FROM handouts JOIN tasks USING (task_id)
               JOIN raters USING (rater) WHERE shape = ? AND state = 'answered'""",
            shape,
        )
    }
    box.run_each(
        """
        INSERT INTO tasks (
            item_id, shape, round, texts, summaries, gold, quota, elsewhere, early, open,
            study_round, afresh, reason, copy_of
        ) VALUES (
            :item_id, :shape, :round, :texts, :summaries, :gold, :quota, :elsewhere, :early, 1,
            iif(:gold IS NULL, :study_round, ''), :afresh, :reason, :copy_of
        ) ON CONFLICT DO UPDATE SET round = :round, gold = :gold, quota = :quota, elsewhere = :elsewhere, open = 1,
            reason = :reason, copy_of = coalesce(:copy_of, copy_of),
            texts = :texts, summaries = iif(taken = 0 OR gold IS NOT NULL OR texts != :texts, :summaries, summaries)
        """,
        (
            {"afresh": False, "reason": None, "copy_of": None}
            | task
            | {key: json.dumps(task[key]) for key in ("texts", "summaries")}
            | {"shape": shape, "study_round": study_round, "gold": json.dumps(task["gold"]) if task["gold"] else None}
            | {"elsewhere": json.dumps(sorted(who for who in task["rated_by"] if (task["item_id"], who) not in here))}
            for task in tasks
        ),
    )
    checks = {task["item_id"] for task in tasks if task["gold"]}
    sql = """UPDATE tasks SET open = 0 WHERE shape = ? AND NOT iif(
                 gold IS NULL, study_round = ? AND item_id IN (SELECT value FROM json_each(?)),
                 item_id IN (SELECT value FROM json_each(?)))"""
    box.run(sql, shape, study_round, json.dumps(list(set(wanted) - checks)), json.dumps(list(checks)))
    # Gold stays open from round to round, but must leave a rater's screen as any other item does.
    sql = """UPDATE handouts SET state = 'expired' WHERE state = 'open' AND given_in != ?
             AND task_id IN (SELECT task_id FROM tasks WHERE shape = ?)"""
    box.run(sql, study_round, shape)


def set_aside(box: InboxConnection, shape: str, names: Collection[str]) -> None:
    """Answers in these rounds, and only these, leave their items to be rated in others."""
    sql = """UPDATE tasks SET counts = study_round NOT IN (SELECT value FROM json_each(?))
             WHERE shape = ? AND study_round != ''"""
    box.run(sql, json.dumps(list(names)), shape)


def close_all_but(box: InboxConnection, shapes: Sequence[str]) -> None:
    """Items that raters hold return to the pool if they are closed."""
    sql = "UPDATE tasks SET open = 0 WHERE round != 'survey' AND shape NOT IN (SELECT value FROM json_each(?))"
    box.run(sql, json.dumps(shapes))
    box.run("""UPDATE handouts SET state = 'expired' WHERE state = 'open'
               AND task_id IN (SELECT task_id FROM tasks WHERE NOT open OR round = 'survey')""")
    recount(box)


def recount(box: InboxConnection) -> None:
    box.run(_RECOUNT)
    sizes = box.rows(f"SELECT shape, study_round, count(*) AS size FROM tasks WHERE {_REAL} GROUP BY shape")
    in_rounds = {row["shape"] for row in box.rows("SELECT DISTINCT shape FROM tasks WHERE study_round != ''")}
    box.remember("round by shape", {row["shape"]: row["study_round"] for row in sizes if row["shape"] in in_rounds})
    box.remember("items", sum(row["size"] for row in sizes))
    box.remember("items by shape", {row["shape"]: row["size"] for row in sizes})


def size(box: InboxConnection, shape: str | None) -> int:
    """How many items are open."""
    return int((box.recall("items by shape").get(shape) if shape else box.recall("items")) or 0)


def open_round(box: InboxConnection, shape: str | None) -> str:
    """Its name, or "" outside named rounds. Without a shape, that of the one open protocol."""
    by_shape: dict[str, str] = box.recall("round by shape") or {}
    return by_shape.get(shape, "") if shape else next(iter(by_shape.values()), "")


def item_ids(box: InboxConnection, shape: str, study_round: str) -> set[str]:
    sql = "SELECT item_id FROM tasks WHERE shape = ? AND study_round = ? AND open"
    return {row["item_id"] for row in box.rows(sql, shape, study_round)}


def recount_for(box: InboxConnection, rater: int) -> None:
    box.run(f"{_RECOUNT} WHERE task_id IN (SELECT task_id FROM claims WHERE rater = ?)", rater)


def release(box: InboxConnection, *, given_before: float = 0, rater: int | None = None) -> None:
    """Return to the pool what has been held too long, or what one rater holds."""
    which = ("given_at < ?", given_before) if rater is None else ("rater = ?", rater)
    for row in box.rows(
        f"UPDATE handouts SET state = 'expired' WHERE state = 'open' AND {which[0]} RETURNING task_id", which[1]
    ):
        box.run(f"{_RECOUNT} WHERE task_id = ?", row["task_id"])


def _claims(box: InboxConnection) -> str:
    """Without rounds the view has just the handouts, which are much quicker to read."""
    return "claims" if box.recall("round by shape") else "handouts"


def free_task(box: InboxConnection, rater: Participant) -> int | None:
    """The least rated first, so that a cap on shares leaves no item to a single rater.

    Early tasks are completed first, so that there soon is an agreement figure.
    """
    sql = f"""SELECT task_id FROM tasks INDEXED BY pool WHERE open AND gold IS NULL AND taken < quota
              AND {_UNSEEN.format(_claims(box))}
              AND NOT EXISTS (SELECT 1 FROM json_each(elsewhere) WHERE value = ?) AND {_OWN.format("?")}
              ORDER BY taken * NOT early, task_id LIMIT 1"""
    found: int | None = box.value(sql, rater["rater"], account_of(rater), rater.get("shape"))
    return found


def free_count(box: InboxConnection, rater: Participant) -> int:
    """How many tasks `free_task` could give. Counting theirs apart is far quicker than asking of each task."""
    free = f"open AND gold IS NULL AND taken < quota AND NOT instr(elsewhere, ?1) AND {_OWN.format('?3')}"
    sql = f"""SELECT (SELECT count(*) FROM tasks INDEXED BY pool WHERE {free})
                   - (SELECT count(DISTINCT task_id) FROM {_claims(box)} CROSS JOIN tasks USING (task_id)
                      WHERE rater = ?2 AND state != 'expired' AND {free})"""
    return int(box.value(sql, json.dumps(account_of(rater)), rater["rater"], rater.get("shape")))


def unseen_checks(box: InboxConnection, rater: Participant, *, qualification: bool) -> list[int]:
    """An item that they have had as one of the study's own is no check for them."""
    sql = f"""SELECT task_id FROM tasks INDEXED BY checks WHERE open AND gold IS NOT NULL AND round != 'practice'
              AND (round = 'qualification') = ? AND NOT EXISTS (
                  SELECT 1 FROM tasks s CROSS JOIN handouts USING (task_id)
                  WHERE s.shape = tasks.shape AND s.owner = '' AND s.item_id IN (tasks.item_id, tasks.copy_of)
                      AND rater = ? AND state != 'expired'
              ) AND {_OWN.format("?")}"""
    return [row["task_id"] for row in box.rows(sql, qualification, rater["rater"], rater.get("shape"))]


def may_come_free(box: InboxConnection, rater: Participant) -> bool:
    """Whether others hold an item that this rater could take if they abandon it."""
    sql = f"""SELECT 1 FROM handouts JOIN tasks USING (task_id)
              WHERE state = 'open' AND {_REAL} AND {_UNSEEN.format(_claims(box))}
              AND {_OWN.format("?")} LIMIT 1"""
    return box.row(sql, rater["rater"], rater.get("shape")) is not None


def hand_out(box: InboxConnection, task_id: int, rater: int, version: str, now: float, size: int = 0) -> None:
    """One that they had before in this round keeps its version and order, since a tab of theirs may still show those.

    `size` is that of a set. Its order turns from rater to rater, so that each item comes to each place.
    """
    places, (task,) = None, box.rows("SELECT shape, round FROM tasks WHERE task_id = ?", task_id)
    # The reason for a practice answer may name the items by their letters.
    if size and task["round"] != "practice":
        earlier = box.value("SELECT count(*) FROM handouts WHERE task_id = ?", task_id)
        # The direction changes only after a whole turn, or an item would come to one place twice.
        step = -1 if (task_id // size + earlier // size) % 2 else 1
        places = json.dumps([(task_id + earlier + step * at) % size for at in range(size)])
    sql = """INSERT INTO handouts (task_id, rater, version, state, given_at, places, given_in)
             VALUES (?, ?, ?, 'open', ?, ?, ?)
             ON CONFLICT DO UPDATE SET state = 'open', given_at = excluded.given_at, given_in = excluded.given_in,
                 version = iif(given_in = excluded.given_in, version, excluded.version)"""
    box.run(sql, task_id, rater, version, now, places, open_round(box, task["shape"]))
    box.run(f"{_RECOUNT} WHERE task_id = ?", task_id)


def handout(box: InboxConnection, rater: int, number: int | None = None) -> Row | None:
    """One of this rater's own handouts with its task: the one with this number, else the open one."""
    which = ("state = ?", "open") if number is None else ("handout = ?", number)
    row = box.row(f"SELECT * FROM handouts JOIN tasks USING (task_id) WHERE rater = ? AND {which[0]}", rater, which[1])
    as_json = ("texts", "summaries", "gold", "draft", "answers", "places")
    return row and row | {key: json.loads(row[key] or "null") for key in as_json}


def latest_ended(box: InboxConnection, rater: int, most: int) -> list[Row]:
    """The last one first."""
    sql = f"""SELECT handout, round, version, shape, given_in, open FROM handouts JOIN tasks USING (task_id)
              WHERE rater = ? AND {_ENDED} ORDER BY given_at DESC, handout DESC LIMIT ?"""
    return box.rows(sql, rater, most)


def end(box: InboxConnection, given: Row, state: str, answers: Row, passed: bool | None, now: float) -> None:
    sql = "UPDATE handouts SET state = ?, answers = ?, passed = ?, ended_at = ?, draft = NULL WHERE handout = ?"
    box.run(sql, state, json.dumps(answers), passed, now, given["handout"])
    same_item = (given[key] for key in ("shape", "owner", "item_id"))
    box.run(f"{_RECOUNT} WHERE shape = ? AND owner = ? AND item_id = ?", *same_item)


def save_draft(box: InboxConnection, rater: int, number: int, draft: object) -> None:
    sql = f"UPDATE handouts SET draft = ? WHERE handout = ? AND rater = ? AND NOT {_ENDED}"
    box.run(sql, json.dumps(draft), number, rater)


def tally(box: InboxConnection, rater: Participant) -> Row:
    """What a rater has done in their protocol's open round. `answered` includes the hidden checks, as they would count.

    `in_all`, `judged` and `failed` are over all protocols and rounds. `real` is their share of the open items.
    """
    shape = rater.get("shape")
    own, is_first = _OWN.format("?3"), "round = 'qualification' AND open AND handout > ?1"
    sql = f"""SELECT count(*) FILTER (WHERE round != 'qualification') AS in_all,
                    count(*) FILTER (WHERE round != 'qualification' AND {own} AND given_in = ?4) AS answered,
                    count(*) FILTER (WHERE {_REAL} AND {own}) AS real,
                    count(passed) FILTER (WHERE round != 'qualification' AND {own} AND given_in = ?4) AS checks,
                    count(passed) FILTER (WHERE round != 'qualification' AND handout > ?1) AS judged,
                    count(*) FILTER (WHERE round != 'qualification' AND handout > ?1 AND NOT passed) AS failed,
                    count(passed) FILTER (WHERE {is_first} AND {own}) AS qualifying,
                    count(*) FILTER (WHERE {is_first} AND {own} AND passed) AS qualifying_passed
             FROM handouts JOIN tasks USING (task_id) WHERE rater = ?2 AND state = 'answered'"""
    (row,) = box.rows(sql, rater["forgiven"], rater["rater"], shape, open_round(box, shape))
    if box.recall("round by shape"):
        sql = f"""SELECT count(DISTINCT task_id) FROM claims CROSS JOIN tasks USING (task_id)
                  WHERE rater = ? AND state = 'answered' AND {_REAL} AND {_OWN.format("?")}"""
        row["real"] = box.value(sql, rater["rater"], shape)
    return row | {"items": size(box, shape)}


def has_worked_since_entry(box: InboxConnection, rater: Participant) -> bool:
    """Whether a crowd worker has answered or skipped anything new since they came by their latest study's link."""
    sql = """SELECT 1 FROM answers JOIN handouts USING (handout) JOIN raters USING (rater)
             WHERE rater = ? AND edit = 0 AND sent_at >= entered_at LIMIT 1"""
    return box.row(sql, rater["rater"]) is not None


def held(box: InboxConnection) -> int:
    return int(box.value("SELECT count(*) FROM handouts WHERE state = 'open'"))


def unfilled(box: InboxConnection) -> list[Row]:
    """Tasks with places left, each with the raters who can't take one because they have had it."""
    rows = box.rows("""
        SELECT item_id, shape, quota - taken AS places,
               (SELECT json_group_array(rater) FROM claims h
                WHERE h.task_id = t.task_id AND state != 'expired') AS had
        FROM tasks t WHERE open AND gold IS NULL AND taken < quota
    """)
    return [row | {"had": set(json.loads(row["had"]))} for row in rows]


def summaries(box: InboxConnection, shape: str) -> dict[str, list[str]]:
    """Of the open tasks."""
    rows = box.rows("SELECT item_id, summaries FROM tasks WHERE shape = ? AND open", shape)
    return {row["item_id"]: json.loads(row["summaries"]) for row in rows}


def skips(box: InboxConnection, rater: Participant, *, only_checks: bool = False) -> int:
    sql = f"""SELECT count(*) FROM handouts JOIN tasks USING (task_id)
              WHERE rater = ? AND state = 'skipped' AND (NOT ? OR (open AND gold IS NOT NULL)) AND {_OWN.format("?")}
                  AND round != 'practice' AND given_in = ?"""
    shape = rater.get("shape")
    return int(box.value(sql, rater["rater"], only_checks, shape, open_round(box, shape)))
