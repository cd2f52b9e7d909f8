"""Items with named fields, from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.sources.bookkeeping import find_bookkeeping_columns, is_nested_record
from empdata.corpora.sources.texts import TEXT_COLUMNS
from empdata.schemas.characters import SURROGATE
from empdata.schemas.chat_messages import NOT_SHOWN
from empdata.schemas.config import SPLITS
from empdata.schemas.conversations import MESSAGE_KEYS, conversation_text
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.items import ItemField, ItemShape

MOST_CHARACTERS = 200_000
_SPLITS = {name: name for name in SPLITS} | {"training": "train", "validation": "dev", "val": "dev", "valid": "dev"}
_AS_TURNS = 'Start each turn on a new line with its speaker, as in "User: Hello", or give a list of role and content.'


@dataclass(frozen=True)
class ItemRow:
    where: str
    # Empty where the file has no ids.
    own_id: str
    fields: dict[str, str]
    attributes: dict[str, str]
    split: str | None
    # The cells that are no attributes, which may still show where the item is from.
    other_cells: dict[str, str]
    # The cells of `fields`, before they were stripped or rewritten.
    raw_fields: dict[str, str]


def item_rows(
    table: Table, shape: ItemShape, id_columns: Sequence[str], column_of: Mapping[str, str], notes: list[str]
) -> list[ItemRow]:
    """One bad row refuses the file: a study of systems would be unbalanced without it."""
    if not table.rows:
        raise InputError(f"{table.name} has a header and no items.")
    field_at = {field.name: _column(table, field, column_of, len(shape.fields)) for field in shape.fields}
    own_at = table.find("id", "item_id")
    id_at = [table.need(name, "--id-column") for name in id_columns if name]
    id_at = id_at if id_columns or own_at is None else [own_at]
    split_at = _split_column(table)
    taken = {*field_at.values(), split_at, *(id_at if len(id_at) == 1 else ())}
    others = {name.strip(): at for at, name in enumerate(table.header) if at not in taken and name.strip()}
    if unnamed := [at + 1 for at, name in enumerate(table.header) if not name.strip() and any(table.columns[at])]:
        notes.append(f"{table.name}: columns without a name are not read: {listing(unnamed)}.")
    for name in others:
        table.find(name)
    bookkeeping = find_bookkeeping_columns([name.strip() for name in table.header], is_flattened=table.is_flattened)
    excluded = {
        name: at
        for name, at in others.items()
        if name in bookkeeping or any(is_nested_record(cell.strip()) for cell in table.columns[at])
    }
    others = {name: at for name, at in others.items() if name not in excluded}
    if excluded:
        notes.append(
            f"{table.name}: left out as a rating tool's own columns or nested records: {listing(list(excluded), 8)}. "
            "To keep one as an attribute, save it as a plain column with another name."
        )
    ids = [one.strip() for one in table.together(id_at)] if id_at else [""] * len(table.rows)
    if id_at and (blank := [index for index, name in enumerate(ids) if not name]):
        raise InputError(f'{table.where(*blank)}: the id is empty. Fill it in, or give --id-column "" for new ids.')
    texts = {field.name: _texts(table, field, field_at[field.name]) for field in shape.fields}
    for name in (field.name for field in shape.fields if field.type == "conversation"):
        if indexes := [index for index, text in enumerate(texts[name]) if NOT_SHOWN in text]:
            notes.append(f"{table.where(*indexes)}: {name} has images, audio or files, which raters can't see.")
    return [
        ItemRow(
            table.where(index),
            ids[index],
            {name: column[index] for name, column in texts.items()},
            {name: cell for name, at in others.items() if (cell := table.columns[at][index].strip())},
            None if split_at is None else _SPLITS.get(table.columns[split_at][index].strip().lower()),
            {name: table.columns[at][index] for name, at in excluded.items()},
            {name: table.columns[at][index] for name, at in field_at.items()},
        )
        for index in range(len(table.rows))
    ]


def _column(table: Table, field: ItemField, column_of: Mapping[str, str], fields: int) -> int:
    name, aliases = field.name, MESSAGE_KEYS if field.type == "conversation" else ()
    if name in column_of:
        return table.need(column_of[name], f"--field {name}=COLUMN")
    # Label Studio's tasks have their columns under data.
    found = table.find(name, f"data.{name}", *((*TEXT_COLUMNS, *aliases) if fields == 1 else ()))
    if found is None:
        raise InputError(
            f"{table.name} has no column for the field {name}.{suggestion(name, table.header)}\n"
            f"Its columns are {table.listed}. Name one with --field {name}=COLUMN."
        )
    return found


def _split_column(table: Table) -> int | None:
    at = next((at for at, name in enumerate(table.header) if plain_name(name) == "split"), None)
    for index, cell in enumerate(() if at is None else table.columns[at]):
        if cell.strip() and cell.strip().lower() not in _SPLITS:
            raise InputError(
                f"{table.where(index)}: split is {quoted(cell)}, but the splits are {', '.join(SPLITS)}. "
                "Correct it, or rename the column to keep it as an attribute."
            )
    return at


def _texts(table: Table, field: ItemField, at: int) -> list[str]:
    texts = [cell.strip() for cell in table.columns[at]]
    if blank := [index for index, text in enumerate(texts) if not text.strip("\u200b\ufeff")]:
        raise InputError(f"{table.where(*blank)}: {field.name} is empty. Fill it in, or remove the row.")
    for index, text in enumerate(texts):
        if SURROGATE.search(text):
            raise InputError(
                f"{table.where(index)}: {field.name} has half of a character, such as a cut emoji. Mend it."
            )
        try:
            texts[index] = conversation_text(text) if field.type == "conversation" else text
        except ValueError as error:
            raise InputError(f"{table.where(index)}: {field.name} is no conversation: {error}.\n{_AS_TURNS}") from error
        if len(texts[index]) > MOST_CHARACTERS:
            size = counted(len(texts[index]), "character")
            raise InputError(
                f"{table.where(index)}: {field.name} has {size}; the limit is {MOST_CHARACTERS:,}. Cut it."
            )
    return texts
