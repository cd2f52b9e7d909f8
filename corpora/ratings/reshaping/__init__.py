"""Steps that bring a table to a row for each item and rater, whichever layout then reads it."""

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.reshaping.nested import unnested
from empdata.corpora.ratings.reshaping.one_hot import from_one_hot
from empdata.corpora.ratings.reshaping.paired import unpaired
from empdata.corpora.ratings.reshaping.rating_lists import expand_rating_lists


def reshaped(table: Table, flags: ColumnFlags) -> tuple[Table, ColumnFlags]:
    table, flags = from_one_hot(*expand_rating_lists(unnested(table, flags), flags))
    return unpaired(table, flags), flags
