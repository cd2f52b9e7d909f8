"""Remove withdrawn raters' names, and the names of the files that brought their ratings, from the rows that remain."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import partial

from empdata.corpora.store import recording
from empdata.corpora.store.database import AMONG, Db
from empdata.schemas.hashing import digest
from empdata.schemas.questions import written_types
from empdata.schemas.redaction import NameRedactor, map_json_strings

# One name in a comma-separated list. A name may have commas before its suffix.
_FILE_NAME = re.compile(r"(.+?\.\w+|.+?)(?:, | and [\d,]+ more$|$)")
_BATCHES = "batches without ids"
_RATING_IMPORTS = "('import ratings', 'raters import', 'survey import')"
_NOTE_COLUMNS = (
    *(("raters", "excluded"), ("decisions", "reason"), ("decisions", "author")),
    *(("comments", "comment"), ("gold", "reason"), ("submissions", "reason")),
)
_JOURNALLED_TABLES = "('raters', 'door', 'decisions', 'gold', 'judgments', 'item_attributes', 'rater_attributes')"


def list_rating_files(db: Db, rater_ids: Collection[str], redactor: NameRedactor) -> set[str]:
    """Return the names of the files that brought data of `rater_ids`, or that are named after one of them."""
    if not rater_ids:
        return set()
    sql = f"""SELECT coalesce(parameters ->> 'files', parameters ->> 'file') FROM runs
              WHERE command IN {_RATING_IMPORTS}"""
    imported = set(db.column(sql))
    lists = imported & {*db.column(f"SELECT DISTINCT batch FROM judgments WHERE rater_id {AMONG}", [*rater_ids])}
    sql = f"""SELECT files FROM history
              WHERE (command IN {_RATING_IMPORTS} AND run IN (SELECT run FROM journal WHERE rater_id {AMONG}))
                  OR (command = 'pull'
                      AND EXISTS (FROM rater_accounts WHERE platform = 'mturk' AND rater_id {AMONG}))"""
    lists |= {*db.column(sql, [*rater_ids], [*rater_ids])}
    known = _split_file_names(imported | {*db.column("SELECT files FROM history")})
    return _split_file_names(lists) | {name for name in known if redactor.redact("reason", name) != name}


def _split_file_names(lists: Collection[str | None]) -> set[str]:
    names = {name for names in lists for name in _FILE_NAME.findall(names or "")}
    return {name for name in names if name != "DataFrame" and not name.startswith("withdrawn-file-")}


def redact_names(db: Db, redactor: NameRedactor) -> None:
    """Replace the names in reasons, comments, attributes and other raters' written answers."""
    for table, column in _NOTE_COLUMNS:
        _update_column(db, table, column, partial(redactor.redact, column))
    # A file with a column for each rater may have been imported as items too.
    attributes = db.column("SELECT DISTINCT attribute FROM item_attributes")
    named = [attribute for attribute in attributes if redactor.redact("attribute", attribute) != attribute]
    db.run(f"DELETE FROM item_attributes WHERE attribute {AMONG}", named)
    db.run(f"DELETE FROM journal WHERE suffix(table_name, 'item_attributes') AND (key ->> 0) {AMONG}", named)
    # The directory of a release must stay as it is, for a later withdrawal to find it.
    _update_column(db, "runs", "parameters", redactor.redact_json, "command != 'export'")
    types = ", ".join(f"'{name}'" for name in written_types())
    is_written = f"(version, question) IN (SELECT (version, question) FROM questions WHERE type IN ({types}))"
    for table, condition in (("item_attributes", "true"), ("rater_attributes", "true"), ("judgments", is_written)):
        _update_column(db, table, "value", partial(redactor.redact, "value"), condition)
    for table, column in (("submissions", "answers"), ("texts", "metadata")):
        _update_column(db, table, column, redactor.redact_json)
    for column in ("before", "after"):
        _update_column(db, "journal", column, redactor.redact_json, f"table_name IN {_JOURNALLED_TABLES}")


def redact_file_names(db: Db, file_names: Collection[str], redactor: NameRedactor) -> dict[str, str]:
    """Replace `file_names` with neutral aliases, also in generated item ids. Return the alias of each."""
    if not file_names:
        return {}
    aliases = _add_aliases(db, file_names)
    names = "|".join(map(re.escape, sorted(aliases, key=len, reverse=True)))
    pattern = re.compile(rf"(?:^|(?<=, )|(?<=, as ))(?:{names})(?=$|[,: ])")

    def rename(text: str) -> str:
        renamed = pattern.sub(lambda match: aliases[match[0]], text)
        # A sheet's title follows the workbook's name.
        return text if renamed == text else redactor.redact("value", renamed)

    rename_in_json = partial(map_json_strings, transform=lambda _, string: rename(string))
    sql = """SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
             WHERE column_name = 'item_id'"""
    is_generated = "regexp_matches(item_id, ':[0-9]+$') AND item_id NOT IN (SELECT item_id FROM imported_items)"
    for table in db.column(sql):
        _update_column(db, table, "item_id", rename, is_generated)
    _update_column(db, "withdrawn", "key", rename, "kind = 'item'")
    for table, column in (("history", "files"), ("judgments", "batch"), ("judgments", "occasion")):
        _update_column(db, table, column, rename)
    _update_column(db, "runs", "parameters", rename_in_json)
    _update_column(db, "meta", "value", rename_in_json, f"key = '{_BATCHES}'")
    for column in ("key", "before", "after"):
        _update_column(db, "journal", column, rename_in_json, "table_name IN ('meta', 'judgments')")
    return aliases


def redact_sources(db: Db, aliases: Mapping[str, str]) -> None:
    """Rename the sources that imported items got from their file's name."""

    def rename(source: str) -> str:
        return aliases.get(source, source)

    rename_in_json = partial(
        map_json_strings, transform=lambda key, string: rename(string) if key in ("source", "sources") else string
    )
    _update_column(db, "imported_items", "source", rename)
    _update_column(db, "runs", "parameters", rename_in_json, "command = 'import items'")
    for column in ("before", "after"):
        _update_column(db, "journal", column, rename_in_json, "table_name = 'imported_items'")


def apply_file_aliases(db: Db, names: str) -> str:
    """Return the comma-separated file `names` as an import may store them, and apply the same to its history entry."""
    aliases = _get_aliases(db)

    def rename(text: str) -> str:
        return _FILE_NAME.sub(lambda match: aliases.get(digest(match[1]), match[1]) + match[0][len(match[1]) :], text)

    if (command := recording.current()) and command.files:
        command.files = rename(command.files)
    return rename(names)


def _get_aliases(db: Db) -> dict[str, str]:
    return db.mapping("SELECT key, value FROM withdrawn WHERE kind = 'file'")


def _add_aliases(db: Db, file_names: Collection[str]) -> dict[str, str]:
    aliases = _get_aliases(db)
    for name in sorted(file_names):
        aliases.setdefault(digest(name), f"withdrawn-file-{len(aliases) + 1}")
    db.insert("withdrawn", [{"kind": "file", "key": key, "value": aliases[key]} for key in aliases], or_ignore=True)
    return {name: aliases[digest(name)] for name in file_names}


def _update_column(db: Db, table: str, column: str, transform: Callable[[str], str], condition: str = "true") -> None:
    values = db.column(f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL AND {condition}")
    rows = [{"old_value": value, "new_value": new} for value in values if (new := transform(value)) != value]
    db.run_with(rows, f"UPDATE {table} SET {column} = new_value FROM given WHERE {column} = old_value AND {condition}")
