"""What a workspace adds to its ratings for a conclusion: which items belong together, its audit, its models' names."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.design_columns import CONTEXT_NOTE, add_context_column, add_story_columns
from empdata.corpora.ratings.groups import assign_groups
from empdata.corpora.ratings.stored import group_of_items
from empdata.corpora.store import audits, imported_items, items, raters
from empdata.corpora.store.database import Store
from empdata.pipelines.conclusions.scoring import Grouping
from empdata.schemas.design import STORY_COLUMNS
from empdata.schemas.errors import InputError
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import Chance, Item


def grouping_of(
    store: Store, protocol: Protocol, by: Sequence[str], within: str | None, summarizer: str | None, notes: list[str]
) -> Grouping:
    """Without `within`, it is the field or attribute that items share, such as the post. "" means none."""
    of_candidates = None
    with store.read() as db:
        served = list(imported_items.serving(db, protocol).values())
        stories: dict[str, Sequence[str]] = {key: ids for key, ids in items.text_ids(db).items() if len(ids) == 2}
        table, rows = _tabulate_items([] if protocol.letters else served, by)
        rows = add_story_columns([table], rows, notes)
        if has_stories := STORY_COLUMNS[0] in rows:
            stories = dict(zip(rows["item"], rows[list(STORY_COLUMNS)].to_numpy().tolist(), strict=True))
        if within is None and not has_stories and (field := imported_items.shared_context(protocol, served)):
            within = field
            notes.append(CONTEXT_NOTE.format(field))
        if protocol.letters and len(by) == 1:
            # An attribute of raters groups no candidates, and the rows will say so.
            with suppress(InputError):
                of_candidates = assign_groups(by[0], imported_items.group_of(served, by[0], "--by"), [])
        contexts = group_of_items(db, protocol, within, summarizer, "--within") if within else None
    if within is None and len(rows) and "within" in (rows := add_context_column([table], rows, by, notes)):
        contexts = dict(zip(rows["item"], rows["within"], strict=True))
    return Grouping(contexts, of_candidates, stories)


def _tabulate_items(served: Sequence[Item], by: Sequence[str]) -> tuple[Table, pd.DataFrame]:
    """Return the fields and attributes of `served` as a file's table, and the rows that design detection takes."""
    cells = pd.DataFrame([item["attributes"] | item["originals"] for item in served]).fillna("")
    table = Table("The items", list(cells.columns), [cells[name].tolist() for name in cells], range(len(cells)))
    rows = pd.DataFrame({"item": [item["item_id"] for item in served], "table": 0, "index": range(len(served))})
    groups = [index for index, name in enumerate(table.header) if plain_name(name) in map(plain_name, by)]
    return table, rows.assign(group=table.together(groups)) if groups else rows


def audit_of(store: Store, protocol: Protocol) -> dict[str, Chance]:
    with store.read() as db:
        return audits.of_protocol(db, protocol.name)


def model_names(store: Store) -> dict[str, list[str]]:
    """What each model rater is called besides its id: its model, or its name in an imported file."""
    with store.read() as db:
        models = [row for row in raters.every(db) if row["kind"] == "model"]
    return {row["rater_id"]: [name for name in (row["model"], row["account"]) if name] for row in models}
