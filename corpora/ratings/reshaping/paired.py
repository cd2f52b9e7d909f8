"""Numbered columns that belong together, such as coder_1 with score_1. Each number's columns become a row."""

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.columns import is_derived, is_pattern, matching
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.schemas.errors import InputError, listing, quoted


def unpaired(table: Table, flags: ColumnFlags) -> Table:
    """A pattern's columns become one, which has the pattern for its name."""
    given = {"--item": flags.item, "--rater": flags.rater, "--value": flags.value}
    patterns = {name: flag for flag, names in given.items() for name in names if is_pattern(table, name)}
    if "--value" not in patterns.values() or len(set(patterns.values())) < 2:
        return table
    # The more a pattern spells out, the sooner it picks: rater_*_id before rater_*.
    columns: dict[str, dict[str, int]] = {}
    for name in sorted(patterns, key=len, reverse=True):
        taken = [at for own in columns.values() for at in own.values()]
        columns[name] = {plain_name(key): at for at, key in matching(table, name, patterns[name], taken).items()}
    keys = [key for key in columns[next(iter(patterns))] if all(key in own for own in columns.values())]
    alone = [(key, table.header[at]) for own in columns.values() for key, at in own.items() if key not in keys]
    if odd := [quoted(name) for key, name in alone if not is_derived(key)]:
        raise InputError(
            f"{table.name}: {listing(list(patterns))} pair columns by what the * matches, but that leaves out "
            f"{listing(odd)}. Correct the names, or narrow the patterns."
        )
    if alone:
        table = table.noting(f"{table.name}: not read as ratings: {listing([quoted(name) for _, name in alone])}.")
    added = {name: [cell for key in keys for cell in table.columns[own[key]]] for name, own in columns.items()}
    rest = table.with_columns({}, without=[at for own in columns.values() for at in own.values()])
    return rest.taking([*range(len(table.rows))] * len(keys)).with_columns(added)
