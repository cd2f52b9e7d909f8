"""Raters' flags and comments on items. They are for the study's team, and no release holds them."""

from collections.abc import Sequence

from empdata.corpora.store.database import Db
from empdata.schemas.outcome import Row


def every(db: Db, protocol: str | None) -> list[Row]:
    """The newest first. `study_round` is None outside named rounds."""
    sql = """SELECT item_id AS item, rater_id AS rater, protocol, study_round, flagged, comment, sent_at AS "when"
             FROM comments WHERE protocol = coalesce(?, protocol) ORDER BY sent_at DESC, submission"""
    return db.rows(sql, protocol)


def save(db: Db, rows: Sequence[Row]) -> int:
    """Count those that are new or changed. One with neither flag nor words was taken back by its rater."""
    cleared = [row["submission"] for row in rows if not row["flagged"] and not row["comment"]]
    if cleared:
        db.run("DELETE FROM comments WHERE list_contains(?, submission)", cleared)
    sql = """INSERT OR REPLACE INTO comments BY NAME FROM given ANTI JOIN comments USING (submission, flagged, comment)
             WHERE (flagged OR comment != '') AND item_id NOT IN (SELECT key FROM withdrawn WHERE kind = 'item')
                 AND rater_id NOT IN (SELECT key FROM withdrawn WHERE kind = 'rater')"""
    return db.run_with(rows, sql)
