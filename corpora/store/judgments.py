"""Judgments, and the protocol versions under which they were given."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import pyarrow as pa

from empdata.corpora.store import items, meta, supplied, texts
from empdata.corpora.store.bans import Bans
from empdata.corpora.store.database import AMONG, Db
from empdata.corpora.store.examples import filter_body
from empdata.corpora.store.scales import resolve_scales
from empdata.schemas.errors import InputError, quoted
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Page, Protocol, stored
from empdata.schemas.questions import written_types
from empdata.schemas.records import Fields, FieldValue, Judgment

_GIVEN = pa.schema(
    [(name, pa.string()) for name in ("item_id", "question", "rater_id", "value", "excluded", "occasion")]
    + [("seconds", pa.float64()), ("rated_at", pa.timestamp("us")), ("shown", pa.list_(pa.string()))]
)
# Takes the name of the preferred model.
BEST_FIELD = """QUALIFY row_number() OVER (
    PARTITION BY question, text_id
    ORDER BY j.kind = 'human' DESC, coalesce(r.model = ?, false) DESC, rated_at DESC, rater_id
) = 1"""
_ANSWERED = "round_judgments WHERE excluded IS NULL AND value IS NOT NULL AND occasion = ''"
_WORK = f"{_ANSWERED} AND protocol {AMONG}"
IMPORTED = "imported"
UNASKED = "(imported ratings)"


def add_protocol(db: Db, protocol: Protocol) -> None:
    protocol = resolve_scales(db, protocol)
    version = {"version": protocol.version, "protocol": protocol.name}
    body = (
        filter_body(protocol.body, protocol.version, Bans.from_database(db).filter_examples)
        if protocol.examples
        else protocol.body
    )
    if db.insert("protocols", [version | {"body": body}], or_ignore=True):
        questions = [
            version | {"question": q.name, "type": q.type, "signature": q.signature, "feature": q.is_feature}
            for q in protocol.questions
        ]
        db.insert("questions", questions)


def stored_protocol(db: Db, version: str) -> Protocol:
    return stored(db.value("SELECT body FROM protocols WHERE version = ?", version))


def latest_protocols(db: Db) -> dict[str, Protocol]:
    """By name, the version of each that came into use last."""
    bodies = db.mapping("SELECT protocol, arg_max(body, rowid) FROM protocols GROUP BY 1 ORDER BY 1")
    return {name: stored(body) for name, body in bodies.items()}


def add(
    db: Db,
    protocol: Protocol,
    judgments: Sequence[Judgment],
    origin: str,
    batch: str | None = None,
    study_round: str | None = None,
) -> int:
    """Append the judgments that say something new, and count them. A changed answer supersedes that of its round.

    A survey's page gives its own occasion.
    """
    add_protocol(db, protocol)
    occasion = protocol.occasion if isinstance(protocol, Page) else ""
    return _append(db, protocol.version, judgments, origin, batch, occasion, study_round)


def add_unasked(db: Db, judgments: Sequence[Judgment], batch: str, *, written: bool = False) -> int:
    """Imported answers to questions that no protocol has. Their scale is worked out when they are read."""
    kind = {"type": "text" if written else IMPORTED, "signature": IMPORTED, "feature": False}
    names = sorted({row["question"] for row in judgments})
    rows = [{"version": UNASKED, "protocol": UNASKED, "question": name} | kind for name in names]
    db.insert("questions", rows, or_ignore=True)
    return _append(db, UNASKED, judgments, IMPORTED, batch)


def _append(
    db: Db,
    version: str,
    judgments: Sequence[Judgment],
    origin: str,
    batch: str | None,
    occasion: str = "",
    study_round: str | None = None,
) -> int:
    last_of_each = {
        (row["item_id"], row["question"], row["rater_id"], row.get("occasion", occasion)): {"occasion": occasion, **row}
        for row in judgments
    }
    given = pa.Table.from_pylist(list(last_of_each.values()), _GIVEN)
    if origin == IMPORTED:
        supplied.record_judgments(db, version, given)
    return _append_rows(db, version, given, origin, batch, study_round)


def _append_rows(
    db: Db,
    version: str,
    given: pa.Table | pa.RecordBatchReader,
    origin: str,
    batch: str | None = None,
    study_round: str | None = None,
) -> int:
    # A stream can be read only once.
    sql = f"""
        INSERT INTO judgments BY NAME
        WITH g AS {"NOT " if isinstance(given, pa.Table) else ""}MATERIALIZED (FROM given)
        SELECT g.*, q.version, coalesce(old.edit + 1, 0) AS edit, $1 AS origin, $2 AS batch, $4 AS study_round
        FROM g JOIN questions q ON q.version = $3 AND q.question = g.question
        LEFT JOIN (
            FROM round_judgments WHERE item_id IN (SELECT item_id FROM g) AND study_round IS NOT DISTINCT FROM $4
        ) old
            ON (old.item_id, old.protocol, old.question, old.signature, old.rater_id, old.occasion)
             = (g.item_id, q.protocol, g.question, q.signature, g.rater_id, g.occasion)
        WHERE (g.value IS DISTINCT FROM old.value OR (g.value IS NOT NULL AND g.excluded IS DISTINCT FROM old.excluded))
            AND g.item_id NOT IN (SELECT key FROM withdrawn WHERE kind = 'item')
            AND g.rater_id NOT IN (SELECT key FROM withdrawn WHERE kind = 'rater')
        ORDER BY g.item_id, g.rater_id, g.question, g.occasion"""
    return db.run_with(given, sql, origin, batch or origin, version, study_round)


def edits(db: Db) -> int:
    """How many ratings have been superseded."""
    sql = """SELECT count(*) FROM judgments JOIN questions USING (version, question)
             WHERE edit > 0 AND occasion = '' AND NOT list_contains(?, type)"""
    return int(db.value(sql, written_types()))


def batches_of(db: Db, item_id: str) -> set[str]:
    return set(db.column("SELECT DISTINCT batch FROM judgments WHERE item_id = ? AND origin = ?", item_id, IMPORTED))


def attach(db: Db, item_of: Mapping[str, str]) -> None:
    """Give items that were imported without a text, with their ratings, the id of the text that they turn out to be."""
    given = [{"old": old, "new": new} for old, new in item_of.items()]
    sql = """UPDATE judgments j SET item_id = new FROM given WHERE j.item_id = old AND NOT EXISTS (
                 FROM judgments k WHERE (k.item_id, k.question, k.rater_id) = (new, j.question, j.rater_id))"""
    db.run_with(given, sql)
    for table in ("items", "labels", "top_ups", "audits"):
        gone = "SELECT old FROM given WHERE old NOT IN (SELECT item_id FROM judgments)"
        db.run_with(given, f"DELETE FROM {table} WHERE item_id IN ({gone})")


def in_order_shown(db: Db, protocol: Protocol) -> list[Row]:
    """The answers for which the rater's order of the items is known. A model has one for each order."""
    sql = """SELECT rater_id, kind, item_id, question, value, shown FROM latest_judgments
             WHERE protocol = ? AND list_contains(?, question || ':' || signature) AND shown IS NOT NULL
                 AND value IS NOT NULL AND excluded IS NULL ORDER BY ALL"""
    return db.rows(sql, protocol.name, [f"{question.name}:{question.signature}" for question in protocol.comparing])


def of_models(db: Db, protocol: Protocol, rater_ids: Collection[str]) -> list[Row]:
    """These raters' answers, with each of a model's samples in place of their vote."""
    sql = """SELECT question, item_id AS item, value FROM latest_judgments
             WHERE protocol IN (?, ?) AND list_contains(?, rater_id) AND NOT list_contains(?, type)
                 AND value IS NOT NULL AND excluded IS NULL
             QUALIFY occasion != '' OR count(*) OVER (PARTITION BY question, item_id, rater_id) = 1 ORDER BY ALL"""
    return db.rows(sql, protocol.name, UNASKED, sorted(rater_ids), written_types())


def of_survey(db: Db, name: str) -> pa.Table:
    sql = """SELECT rater_id AS rater, kind, item_id AS item, occasion, question, signature, value, origin,
                    version, epoch(rated_at) AS answered_at, rater_excluded IS NOT NULL AS is_excluded,
                    (item_id, version, rater_id) IN (FROM about_rejected) AS is_rejected
             FROM latest_judgments WHERE protocol = ? AND value IS NOT NULL AND excluded IS NULL ORDER BY ALL"""
    return db.arrow(sql, name)


def counting(db: Db, protocol: str | None) -> list[Row]:
    """Every answer that counts. A text's imported fields, such as its summary, are no answers."""
    sql = """SELECT item_id AS item, question, rater_id AS rater, value, protocol, occasion, kind, signature,
                    members AS candidates, shown, study_round
             FROM current_judgments j LEFT JOIN sets USING (item_id, protocol)
             WHERE protocol = coalesce(?, protocol) AND NOT (feature AND j.origin = ?)
             ORDER BY protocol, item, question, occasion, rater"""
    return db.rows(sql, protocol, IMPORTED)


def protocol_names(db: Db) -> list[str]:
    return db.column("SELECT DISTINCT protocol FROM questions ORDER BY 1")


def rated_protocols(db: Db) -> list[str]:
    """Those with ratings that count. Surveys and written answers are none."""
    sql = """SELECT DISTINCT protocol FROM current_judgments WHERE NOT list_contains(?, type) AND protocol != ?
             AND version NOT IN (SELECT version FROM survey_pages) ORDER BY 1"""
    return db.column(sql, written_types(), UNASKED)


def fields(db: Db, model: str | None, kind: str | None = None) -> Fields:
    """Each field's `value` and `kind` by text id: a person's answer, else this model's, else the latest model's."""
    found: Fields = {}
    sql = f"""SELECT question, text_id, value, j.kind, r.model, j.origin = ? AS imported
              FROM current_judgments j JOIN item_texts USING (item_id) JOIN raters r USING (rater_id)
              WHERE feature AND j.kind = coalesce(?, j.kind)
              {BEST_FIELD}
              ORDER BY question"""
    for row in db.records(FieldValue, sql, IMPORTED, kind, model):
        found.setdefault(row["question"], {})[row["text_id"]] = row
    return found


def rated_by(db: Db, protocol: Protocol, study_round: str | None = None) -> dict[str, dict[str, str]]:
    """For each item, the people who have answered the questions as they now stand, each with where they did.

    These are the answers that count, or else a round's own, whether it counts or not.
    """
    of_round = f"(FROM {_ANSWERED} AND rater_excluded IS NULL AND study_round = ?)"
    asked = [question for question in protocol.rated if question.required] or protocol.questions
    found: dict[str, dict[str, str]] = {}
    sql = f"""SELECT item_id, rater_id, max(origin) AS origin FROM {of_round if study_round else "current_judgments"}
             WHERE protocol = ? AND kind = 'human' AND list_contains(?, question || ':' || signature)
             GROUP BY ALL HAVING count(DISTINCT question) >= ?"""
    for row in db.rows(
        sql,
        *([study_round] if study_round else []),
        protocol.name,
        [f"{question.name}:{question.signature}" for question in asked],
        max(sum(question.required for question in asked), 1),
    ):
        found.setdefault(row["item_id"], {})[row["rater_id"]] = row["origin"]
    return found


def who_answered(db: Db, protocols: Sequence[Protocol]) -> set[str]:
    """In any round."""
    return set(db.column(f"SELECT DISTINCT rater_id FROM {_WORK}", [protocol.name for protocol in protocols]))


def median_seconds(db: Db, protocols: Sequence[Protocol], raters: Collection[str]) -> float | None:
    """The time that these raters took for an item, in any round, where it is known."""
    sql = f"""SELECT median(seconds) FROM (
                  SELECT max(seconds) AS seconds FROM {_WORK} AND rater_id {AMONG} AND seconds IS NOT NULL
                  GROUP BY protocol, item_id, rater_id, study_round)"""
    found: float | None = db.value(sql, [protocol.name for protocol in protocols], list(raters))
    return found


def rater_kinds(db: Db, protocol: Protocol) -> set[str]:
    return set(db.column("SELECT DISTINCT kind FROM current_judgments WHERE protocol = ?", protocol.name))


def decisions(db: Db, protocol: str) -> dict[str, str]:
    """Curators' verdicts by text id. A tie is a drop."""
    sql = """SELECT text_id, CASE WHEN avg((value = 'keep')::INTEGER) > 0.5 THEN 'keep' ELSE 'drop' END
             FROM current_judgments JOIN item_texts USING (item_id)
             WHERE protocol = ? AND question = 'verdict' AND kind = 'human' GROUP BY text_id"""
    return db.mapping(sql, protocol)


def group_of(db: Db, name: str | None, summarizer: str | None, default: str = "none") -> dict[str, str]:
    """Each text's source, or a field such as its theme. Without a name, all texts are in one group."""
    sources = texts.sources(db)
    if name in (None, "source"):
        return sources if name else dict.fromkeys(sources, "")
    field = fields(db, summarizer).get(str(name))
    if field is None:
        raise InputError(
            f"The texts have no {quoted(name)}. Give source, or a field: "
            f"`empdata themes` and `ingest --field {name}=COLUMN` add them."
        )
    return {key: field[key]["value"] if key in field else default for key in sources}


def add_of_texts(db: Db, protocol: Protocol, rater_id: str, values: Mapping[str, str | None], origin: str) -> int:
    """One rater's answers to the protocol's first question, by text id."""
    items.add_text_items(db, values)
    return add_streamed(db, protocol, rater_id, [values.items()], origin)


def add_streamed(
    db: Db, protocol: Protocol, rater_id: str, batches: Iterable[Iterable[tuple[str, str | None]]], origin: str
) -> int:
    """The same for batches of text ids and values. Each text comes once, and is an item already."""
    add_protocol(db, protocol)
    same = {"question": protocol.questions[0].name, "rater_id": rater_id, "occasion": "", "rated_at": meta.now()}
    rows = ([same | {"item_id": items.text_item_id(key), "value": value} for key, value in one] for one in batches)
    given = pa.RecordBatchReader.from_batches(_GIVEN, (pa.RecordBatch.from_pylist(one, _GIVEN) for one in rows))
    return _append_rows(db, protocol.version, given, origin)
