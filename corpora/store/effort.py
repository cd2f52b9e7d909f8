"""Who did what, and when: the rows behind `status` and `pay`."""

from collections.abc import Collection, Sequence

import pyarrow as pa

from empdata.corpora.store.database import AMONG, Db
from empdata.corpora.store.judgments import IMPORTED, UNASKED
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol

_ANSWERED = "round_judgments j WHERE protocol = $1 AND excluded IS NULL AND value IS NOT NULL AND occasion = ''"
_IS_CHECK = "item_id IN (SELECT item_id FROM gold WHERE protocol = $1)"
# The annotation server's keys are unique by themselves, and a withdrawal may see one before it has a remote.
_SUBMISSION_ID = "md5(concat(CASE WHEN target != 'web' THEN remote_id END, ':', submission))"
_FORM = "concat_ws('/', protocol, body ->> 'page')"
_STORED_WORK = f"""
    WITH forms AS (
        SELECT version, {_FORM} AS form FROM protocols
    ), sent AS (
        SELECT {_SUBMISSION_ID} AS work_id, arg_min(rater_id, revision) AS rater_id, any_value(item_id) AS item_id,
               any_value(form) AS form, bool_and(state = 'skipped') AS is_skipped, false AS is_imported,
               coalesce(arg_min(seconds, revision) FILTER (state != 'skipped'), max(seconds)) AS seconds,
               coalesce(min(submitted_at) FILTER (state != 'skipped'), min(submitted_at)) AS ended_at
        FROM submissions JOIN remotes USING (remote_id) JOIN forms USING (version)
        GROUP BY remote_id, target, submission
    ), imported AS (
        SELECT md5(concat_ws(':', rater_id, item_id, occasion, protocol)), rater_id, item_id,
               coalesce(min(form), protocol), false, true, max(seconds), min(rated_at)
        FROM judgments JOIN questions USING (version, question) LEFT JOIN forms USING (version)
        WHERE batch NOT IN (SELECT target || '-' || remote_id FROM remotes)
            AND NOT (feature AND origin = '{IMPORTED}') AND value IS NOT NULL
        GROUP BY rater_id, item_id, occasion, protocol
        -- A file's questions that no protocol has were on the same screen as its others.
        QUALIFY protocol != '{UNASKED}' OR count(*) OVER (PARTITION BY rater_id, item_id, occasion) = 1
    )
    FROM (FROM sent UNION ALL FROM imported) JOIN (SELECT rater_id, kind FROM raters) USING (rater_id)
    LEFT JOIN (SELECT rater_id, max(platform) AS platform FROM rater_accounts GROUP BY 1) USING (rater_id)"""


def rated_items(db: Db, protocol: Protocol, kinds: Collection[str]) -> pa.Table:
    """A row for each item that a rater answered in a round, oldest first.

    `is_whole` holds where a rater of these kinds answered the questions as they now stand, and that counts.
    """
    asked = [question for question in protocol.rated if question.required] or protocol.questions
    sql = f"""
        WITH whole AS (
            SELECT item_id, rater_id, max(study_round) AS study_round FROM current_judgments
            WHERE protocol = $1 AND list_contains($2, kind) AND list_contains($3, question || ':' || signature)
            GROUP BY ALL HAVING count(DISTINCT question) >= $4
        ), answered AS (
            SELECT item_id, rater_id, study_round, kind, rater_excluded IS NOT NULL AS is_excluded,
                   max(seconds) AS seconds, min(rated_at) FILTER (origin != '{IMPORTED}') AS rated_at
            FROM {_ANSWERED} GROUP BY ALL
        )
        SELECT a.*, w.item_id IS NOT NULL AS is_whole, a.{_IS_CHECK} AS is_check
        FROM answered a LEFT JOIN whole w
            ON w.item_id = a.item_id AND w.rater_id = a.rater_id AND w.study_round IS NOT DISTINCT FROM a.study_round
        ORDER BY rated_at NULLS FIRST, a.item_id, a.rater_id, a.study_round"""
    names = [f"{question.name}:{question.signature}" for question in asked]
    return db.arrow(sql, protocol.name, sorted(kinds), names, max(sum(question.required for question in asked), 1))


def answers_to_checks(db: Db, protocol: Protocol) -> list[Row]:
    """A row for each gold item that a rater answered in a round."""
    sql = f"""SELECT item_id, rater_id, study_round, list(question ORDER BY question) AS questions,
                     list(value ORDER BY question, version) AS answers,
                     list(version ORDER BY question, version) AS versions
              FROM {_ANSWERED} AND {_IS_CHECK} GROUP BY ALL ORDER BY ALL"""
    return db.rows(sql, protocol.name)


def served_items(db: Db, protocol: Protocol) -> Row:
    """How many imported `items` have all of the protocol's fields, and how many of them are `unsplit`."""
    sql = """SELECT count(*) AS items, count(*) - count(split) AS unsplit FROM items SEMI JOIN (
                 SELECT item_id FROM item_fields WHERE list_contains($1, field) GROUP BY 1 HAVING count(*) = len($1)
             ) USING (item_id)"""
    return db.rows(sql, list(protocol.fields))[0] if protocol.fields else {"items": 0, "unsplit": 0}


def all_work(db: Db, kinds: Collection[str]) -> pa.Table:
    """A row for each screen that a rater of these kinds finished, whatever became of it. An edit adds none."""
    sql = f"""
        WITH stored AS ({_STORED_WORK}), withdrawn_rows AS (
            SELECT * EXCLUDE (runs) FROM withdrawn_work ANTI JOIN stored USING (work_id)
        )
        SELECT * EXCLUDE (work_id, item_id)
                 REPLACE (CASE WHEN isfinite(seconds) AND seconds >= 0 THEN seconds END AS seconds)
        FROM (FROM stored UNION ALL BY NAME FROM withdrawn_rows) WHERE list_contains(?, kind)"""
    return db.arrow(sql, sorted(kinds))


def retain_stored_work(db: Db, item_ids: Sequence[str], rater_ids: Sequence[str]) -> None:
    """Copy people's work on `item_ids`, and the work of `rater_ids`, before their answers are erased."""
    sql = f"""INSERT OR IGNORE INTO withdrawn_work BY NAME
              SELECT * EXCLUDE (item_id, import_runs), CASE WHEN is_imported THEN import_runs END AS runs
              FROM ({_STORED_WORK}) LEFT JOIN (
                  SELECT item_id, rater_id, list(DISTINCT run) AS import_runs FROM journal
                  WHERE suffix(table_name, 'judgments') GROUP BY ALL
              ) USING (item_id, rater_id)
              WHERE kind != 'model' AND (item_id {AMONG} OR rater_id {AMONG})"""
    db.run(sql, list(item_ids), list(rater_ids))


def delete_undone_work(db: Db) -> None:
    db.run("DELETE FROM withdrawn_work WHERE list_has_all((SELECT list(run) FROM history WHERE undone), runs)")


def retain_unstored_work(db: Db, rows: Sequence[Row]) -> None:
    """Count submissions that will never be stored, because their item or rater is withdrawn.

    `rows` have `target`, `remote_id`, `submission`, `version`, `rater_id`, `platform`, `is_skipped`, `seconds` and
    `ended_at`.
    """
    sql = f"""INSERT OR IGNORE INTO withdrawn_work BY NAME
              SELECT DISTINCT ON (work_id) {_SUBMISSION_ID} AS work_id, rater_id, coalesce(kind, 'human') AS kind,
                     platform, coalesce({_FORM}, '') AS form, is_skipped, false AS is_imported, seconds, ended_at
              FROM given LEFT JOIN raters USING (rater_id) LEFT JOIN protocols USING (version)
              ORDER BY is_skipped, ended_at"""
    db.run_with(rows, sql)
