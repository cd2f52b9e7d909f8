"""The part of format 5 that SQL cannot express: it separates the scales whose labels moved, which format 4 pooled."""

import json

from empdata.corpora.store.database import Db
from empdata.corpora.store.scales import assign_scales, list_versions
from empdata.schemas.protocol import Page, Protocol

# When each version of the protocol $1 is known to have been in use: it was rated, or an undoable command stored
# it or ratings under it.
_USES = """SELECT version, rated_at AS used_at FROM judgments JOIN protocols USING (version)
           WHERE protocol = $1 AND rated_at IS NOT NULL
           UNION
           SELECT version, began FROM journal JOIN history USING (run) JOIN protocols ON version = (key ->> 0)
           WHERE table_name IN ('protocols', 'judgments') AND protocol = $1"""


def separate_scales(db: Db) -> None:
    for name in db.column("SELECT DISTINCT protocol FROM protocols"):
        versions: list[Protocol] = []
        for version in list_versions(db, name):
            if not isinstance(version, Page):
                versions.append(assign_scales(version, versions))
        moved_versions = [version for version in versions if version.scale_ids]
        for version in moved_versions:
            _update_signatures(db, version)
        if moved_versions:
            _update_decisions(db, name)
        if versions:
            _record_gold_options(db, versions)


def _update_signatures(db: Db, protocol: Protocol) -> None:
    db.run("UPDATE protocols SET body = ? WHERE version = ?", protocol.body, protocol.version)
    for name in protocol.scale_ids:
        sql = "UPDATE questions SET signature = ? WHERE version = ? AND question = ?"
        db.run(sql, protocol.by_name[name].signature, protocol.version, name)


def _update_decisions(db: Db, protocol_name: str) -> None:
    """A decision gets the signature of the version that was last in use before it."""
    sql = f"""UPDATE decisions d SET signature = q.signature
              FROM (SELECT decided_at, version FROM (SELECT DISTINCT decided_at FROM decisions WHERE protocol = $1)
                    ASOF JOIN ({_USES}) ON decided_at >= used_at) v JOIN questions q USING (version)
              WHERE d.protocol = $1 AND d.decided_at = v.decided_at AND d.question = q.question
                  AND d.signature IN (SELECT signature FROM questions WHERE protocol = $1 AND question = d.question)"""
    db.run(sql, protocol_name)


def _record_gold_options(db: Db, versions: list[Protocol]) -> None:
    """A gold item gets the options of the version first used after it was written, or else of the latest version."""
    name, by_version = versions[0].name, {version.version: version for version in versions}
    if not db.value("SELECT count(*) FROM gold WHERE protocol = ?", name):
        return
    sql = f"""SELECT item_id, earlier.version AS earlier, later.version AS later FROM (
                  SELECT g.item_id, coalesce(max(began), TIMESTAMP '1970-01-01') AS written_at FROM gold g
                  LEFT JOIN (FROM journal JOIN history USING (run) WHERE table_name = 'gold' AND NOT undone) j
                      ON j.item_id = g.item_id AND (j.key ->> 0) = g.protocol
                  WHERE g.protocol = $1 GROUP BY g.item_id
              ) ASOF LEFT JOIN ({_USES}) earlier ON written_at >= earlier.used_at
              ASOF LEFT JOIN ({_USES}) later ON written_at <= later.used_at"""
    rows = [
        {
            "item_id": row["item_id"],
            "options": _encode_options(by_version.get(row["earlier"]), by_version.get(row["later"], versions[-1])),
        }
        for row in db.rows(sql, name)
    ]
    sql = "UPDATE gold SET options = given.options FROM given WHERE gold.item_id = given.item_id AND protocol = ?"
    db.run_with(rows, sql, name)


def _encode_options(earlier: Protocol | None, later: Protocol) -> str:
    """A question's options are null if its labels moved between the two versions: the answer may be on either scale."""
    earlier_ids = (earlier or later).scale_ids
    ambiguous = [name for name in later.by_name if earlier_ids.get(name) != later.scale_ids.get(name)]
    return json.dumps(json.loads(later.options_json) | dict.fromkeys(ambiguous))
