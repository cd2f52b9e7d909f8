"""Sample pairs inside each split, up to a total."""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.formats.writing import write_csv
from empdata.corpora.store import candidates, items, judgments, meta, texts
from empdata.corpora.store.caches import Vectors
from empdata.pipelines.embedding.embed import Embedder, composite_fields
from empdata.pipelines.sampling.sampler import Draw, Graph, Rows, bin_weights, draw, groups_for
from empdata.pipelines.sampling.shares import apportion, top_up
from empdata.schemas.config import SPLITS, SamplingConfig, SplitConfig
from empdata.schemas.errors import EmpdataError, InputError, counted, listing
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.records import Pair

COLUMNS = ("a", "b", "split", "bin", "similarity")


def sample_pairs(
    embedder: Embedder,
    settings: SamplingConfig,
    splits: SplitConfig,
    seed: int,
    summarizer: str | None,
    out: Path | None,
) -> Outcome:
    with embedder.store.read() as db:
        db.limit_memory()
        stages, state, before, earlier = texts.stages(db), candidates.state(db), items.pairs(db), items.samplings(db)
        ratios = (meta.recall(db, "split") or {"ratios": splits.ratios})["ratios"]
    if stages["kept"] == stages["unsplit"]:
        raise InputError(f"No text has a split. Run `empdata {'split' if stages['kept'] else 'ingest FILE'}` first.")
    notes = []
    if unsplit := stages["unsplit"]:
        notes.append(f"{counted(unsplit, 'text')} without a split took no part. Run `empdata split` to include them.")
    pairs = [pair for pair in before if pair["origin"] == "sampled" and pair["kept"]]
    added: list[Row] = []
    if settings.pairs < len(pairs):
        notes.append(f"There are already {len(pairs):,} pairs, more than {settings.pairs:,}. All are kept.")
    bins, used = list[Row](), earlier[-1] if earlier else {}
    if settings.pairs > len(pairs):
        added, bins, used = _draw_all(embedder, summarizer, before, settings, ratios, seed, notes)
        if changed := [key for key in ("model", "fields", "bins") if earlier and earlier[-1][key] != used[key]]:
            notes.append(f"The earlier pairs were drawn with other {listing(changed)}, and keep their own bins.")
    with embedder.store.write() as db:
        db.limit_memory(len(added))
        if items.pairs(db) != before or candidates.state(db) != state:
            raise EmpdataError("Another command changed the texts or pairs meanwhile. Run this again.")
        if added:
            items.add_pairs(db, added, "sampled", items.add_sampling(db, used, bins))
        meta.add_run(db, "sample-pairs", seed=seed, **dict(settings))
        pairs = [pair for pair in items.pairs(db) if pair["origin"] == "sampled" and pair["kept"]]
        table: list[Row] = [dict(pair) for pair in pairs]
        if out:
            write_csv(out, COLUMNS, table)
    per_split, per_bin = Counter(pair["split"] for pair in pairs), Counter(pair["bin"] for pair in pairs)
    counts = {
        "pairs": len(pairs),
        "added": len(added),
        "splits": {name: per_split[name] for name in SPLITS},
        "bins": [per_bin[number] for number in range(1, max(used["bins"], *per_bin) + 1)],
        "fields": used["fields"],
    }
    return Outcome(counts, notes, table, ("item_id", *COLUMNS))


def _draw_all(
    embedder: Embedder,
    summarizer: str | None,
    before: list[Pair],
    settings: SamplingConfig,
    ratios: list[float],
    seed: int,
    notes: list[str],
) -> tuple[list[Row], list[Row], Row]:
    with embedder.store.read() as db:
        db.limit_memory()
        kept = candidates.kept(db, with_split=True)
        fields, said = composite_fields(db, len(kept), with_split=True)
        cells = _cells(kept, judgments.group_of(db, settings.stratify, summarizer) if settings.stratify else None)
    ids, old = kept["text_id"], [pair for pair in before if pair["origin"] == "sampled" and pair["kept"]]
    graphs = [_graph(ids.take(rows), before, settings.max_uses) for rows in cells.values()]
    in_split = [sum(len(rows) for (own, _), rows in cells.items() if own == split) for split in range(len(SPLITS))]
    weights = [Fraction(ratios[split]) * len(rows) / in_split[split] for (split, _), rows in cells.items()]
    names = [f"{SPLITS[split]} ({name})" if name else SPLITS[split] for split, name in cells]
    if settings.pairs > (most := len(old) + sum(graph.room() for graph in graphs)):
        raise _too_many(settings, most, len(kept))
    shares = _shares(settings.pairs - len(old), dict(zip(names, weights, strict=True)), graphs, notes)
    notes += said
    rngs = {at: np.random.default_rng([seed, at, len(graphs[at].counted)]) for at, share in enumerate(shares) if share}
    groups = {at: groups_for(graphs[at], shares[at], rng) for at, rng in rngs.items()}
    files, cell_list = embedder.files, list(cells.items())
    vectors = _Vectors(len(kept), lambda rows: embedder.composite(ids.take(rows), fields, summarizer))
    # In one go, since each read scans the cache.
    needed = [cell_list[at][1][np.append(groups[at], graphs[at].counted).astype(int)] for at in groups]
    vectors.load(np.concatenate(needed))
    pairs, bins = list[Row](), list[Row]()
    for at, rng in rngs.items():
        (split, name), rows = cell_list[at]
        wanted = bin_weights(settings.weights, settings.bins)
        drawn = draw(partial(vectors.read, rows), groups[at], graphs[at], shares[at], wanted, rng)
        a, b = (ids.take(rows[[pair[side] for pair in drawn.pairs]]).to_pylist() for side in (0, 1))
        pairs += [
            {"a": first, "b": second, "split": SPLITS[split], "bin": number + 1, "similarity": similarity}
            for first, second, number, similarity in zip(a, b, drawn.bins, drawn.similarities, strict=True)
        ]
        bins += [{"split": SPLITS[split], "stratum": name} | row for row in _bin_rows(names[at], drawn, notes)]
    if len(old) + len(pairs) < settings.pairs:
        raise _too_many(settings, len(old) + len(pairs), len(kept))
    return pairs, bins, dict(settings) | {"seed": seed, "model": files.key, "fields": fields}


class _Vectors:
    """The candidates' composite vectors, each read when it is first needed."""

    def __init__(self, count: int, fetch: Callable[[Rows], Vectors]) -> None:
        self._place, self._fetch = np.full(count, -1), fetch
        self._held: Vectors = np.zeros((0, 0), np.float32)

    def load(self, rows: Rows) -> None:
        if len(new := np.unique(rows[self._place[rows] < 0])):
            self._place[new] = len(self._held) + np.arange(len(new))
            self._held = np.vstack([self._held, self._fetch(new)]) if len(self._held) else self._fetch(new)

    def read(self, cell: Rows, rows: Rows) -> Vectors:
        self.load(cell[rows])
        return self._held.take(self._place[cell[rows]], axis=0)


def _cells(kept: pa.Table, stratum_of: dict[str, str] | None) -> dict[tuple[int, str], Rows]:
    """A cell is one stratum of one split. Pairs are drawn inside it."""
    splits = pc.index_in(kept["split"], pa.array(SPLITS)).to_numpy()
    strata = "" if stratum_of is None else [stratum_of[key] for key in kept["text_id"].to_pylist()]
    found: dict[Any, Any] = pd.DataFrame({"split": splits, "stratum": strata}).groupby(["split", "stratum"]).indices
    return {(int(key[0]), key[1]): found[key] for key in sorted(found)}


def _graph(text_ids: pa.Array, pairs: list[Pair], max_uses: int) -> Graph:
    paired = sorted({key for pair in pairs for key in (pair["a"], pair["b"])})
    places = pc.index_in(pa.array(paired, pa.string()), text_ids).to_pylist() if paired else []
    row = {text_id: at for text_id, at in zip(paired, places, strict=True) if at is not None}
    inside = [
        (pair["origin"], (row[pair["a"]], row[pair["b"]])) for pair in pairs if pair["a"] in row and pair["b"] in row
    ]
    sampled = [pair for origin, pair in inside if origin == "sampled"]
    graph = Graph(len(text_ids), max_uses, sampled, [pair for _, pair in inside])
    # An earlier pair that reaches into another stratum has used its texts too.
    for pair in pairs:
        if pair["origin"] == "sampled" and pair["kept"] and (pair["a"] in row) != (pair["b"] in row):
            graph.spare[row[pair["a"] if pair["a"] in row else pair["b"]]] -= 1
    return graph


def _shares(more: int, weights: dict[str, Fraction], graphs: list[Graph], notes: list[str]) -> list[int]:
    """How many pairs each cell adds: by its weight, with what a small one can't hold going to the others."""
    have, room = [len(graph.counted) for graph in graphs], [graph.room() for graph in graphs]
    asked = top_up(sum(have) + more, list(weights.values()) if any(weights.values()) else room, have)
    shares = [min(pair) for pair in zip(asked, room, strict=True)]
    extra = apportion(sum(asked) - sum(shares), [most - share for most, share in zip(room, shares, strict=True)])
    notes += [
        f"{name} has room for {most:,} more pairs, not its share of {share:,}; the others make up the rest."
        for name, share, most in zip(weights, asked, room, strict=True)
        if share > most
    ]
    return [share + added for share, added in zip(shares, extra, strict=True)]


def _too_many(settings: SamplingConfig, most: int, total: int) -> InputError:
    return InputError(
        f"{settings.pairs:,} pairs can't be drawn: there are at most {most}, from {counted(total, 'text')} "
        f"used up to {counted(settings.max_uses, 'time')} each, within their splits.\n"
        "Ask for fewer with --pairs, raise --max-uses, or ingest more texts."
    )


def _bin_rows(split: str, drawn: Draw, notes: list[str]) -> list[Row]:
    got = Counter(drawn.bins)
    if dry := [at + 1 for at, wanted in enumerate(drawn.wanted) if got[at] < wanted]:
        short = sum(drawn.wanted[number - 1] - got[number - 1] for number in dry)
        notes.append(f"In {split}, bin {listing(dry[::-1])} ran out, so {counted(short, 'pair')} came from lower bins.")
    return [
        {"bin": at + 1, "low": drawn.edges[at], "high": drawn.edges[at + 1], "size": size, "drawn": got[at]}
        for at, size in enumerate(drawn.sizes)
    ]
