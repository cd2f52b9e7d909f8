"""A protocol's answers as one frame, in which each distinct word is held once."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.store.database import Db
from empdata.corpora.store.judgments import UNASKED
from empdata.corpora.store.streams import shed, streamed
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions import written_types

_AT_A_TIME = 30_000
_WITH_TIED_SAMPLES = """
    QUALIFY occasion = '' OR (j.kind = 'model' AND occasion LIKE 'sample-%' AND list_contains(?, question)
        AND count(*) FILTER (occasion = '') OVER (PARTITION BY question, item_id, rater_id, signature) = 0)"""


def answers(db: Db, protocol: Protocol, *, of_every_round: bool = False, tied_samples: bool = False) -> pd.DataFrame:
    """The latest answers under any version of the protocol, and imported ones. Excluded raters' are among them.

    `of_every_round` adds those of rounds that are set aside, and those that the rater gave again in a later round.
    `tied_samples` adds a model's samples where their vote on a required question tied, as several rows of one rater.
    The rows are in the order of question, item and rater, and the columns of text are categorical.
    """
    sql = f"""
        SELECT question, item_id AS item, rater_id AS rater, value, j.kind, signature, version, seconds, batch, bin,
               list_contains(?, type) AS is_written, rater_excluded IS NOT NULL AS is_excluded,
               coalesce(i.split, t.split) AS split, study_round,
               CASE WHEN NOT list_contains(first_pass, rater_id) THEN 'top-up' ELSE 'first' END AS round
        FROM {"round_judgments" if of_every_round else "latest_judgments"} j
        ANTI JOIN gold USING (item_id, protocol) JOIN items i USING (item_id)
        LEFT JOIN top_ups USING (item_id, protocol) LEFT JOIN texts t ON i.kind = 'text' AND t.text_id = item_id[6:]
        WHERE (protocol = ? OR (protocol = ? AND NOT list_contains(?, i.kind)))
            AND value IS NOT NULL AND excluded IS NULL {_WITH_TIED_SAMPLES if tied_samples else "AND occasion = ''"}"""
    others = {"item": ["text", "pair"], "set": ["text", "pair", "fields"]}.get(protocol.unit, ["fields", "set"])
    required = [[one.name for one in protocol.rated if one.required and not one.parent]] if tied_samples else []
    chunks = _chunks(streamed(db, sql, written_types(), protocol.name, UNASKED, others, *required, rows=_AT_A_TIME))
    shed(db)
    columns = {name: _column(chunks.pop(name)) for name in list(chunks)}
    # DuckDB would copy every word of every row to sort them.
    order = np.lexsort([columns[name].cat.codes for name in ("rater", "item", "question")])
    frame = pd.DataFrame({name: columns.pop(name).array.take(order) for name in list(columns)}, copy=False)
    shed(db)
    return frame


def _chunks(reader: pa.RecordBatchReader) -> dict[str, list[pa.Array]]:
    chunks = {field.name: [_coded(pa.array([], field.type))] for field in reader.schema}
    for batch in reader:
        for name, own in chunks.items():
            own.append(_coded(batch[name]))
    return chunks


def _coded(chunk: pa.Array) -> pa.Array:
    if chunk.type != pa.string():
        # A copy, since one column keeps its whole batch in memory.
        return pa.concat_arrays([chunk])
    coded = chunk.dictionary_encode()
    narrowest = pa.from_numpy_dtype(np.min_scalar_type(-len(coded.dictionary) - 1))
    return coded.cast(pa.dictionary(narrowest, pa.string()))


def _column(chunks: list[pa.Array]) -> pd.Series[Any]:
    """Categories are in the order of their words."""
    if not pa.types.is_dictionary(chunks[0].type):
        return pd.Series(pa.chunked_array(chunks).to_pandas())
    words = pa.chunked_array([chunk.dictionary for chunk in chunks], pa.string())
    distinct = words.unique().sort()
    places, start, codes = pc.index_in(words, distinct).combine_chunks(), 0, []
    for chunk in chunks:
        codes.append(places[start:].take(chunk.indices).fill_null(-1).to_numpy())
        start += len(chunk.dictionary)
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), pd.Index(distinct.to_pandas())))
