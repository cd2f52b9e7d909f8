"""The quick paths for large input give what the general ones give."""

import csv
import io
from itertools import chain, combinations
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import AWKWARD, refused, run, write
from scipy import stats

from empdata.corpora.formats import delimited
from empdata.corpora.formats.encoding import TextFile
from empdata.corpora.formats.grid import Header
from empdata.corpora.formats.regular import ArrowColumn
from empdata.corpora.ratings.cells import tidied
from empdata.corpora.ratings.numbering import numbered
from empdata.reports.agreement.jackknife import compute_t_quantile
from empdata.reports.agreement.percent import exact, ppa, within_one
from empdata.schemas.errors import InputError
from empdata.schemas.ratings import Ratings, _sorted
from empdata.schemas.scale import Scale


def decoded(text):
    return TextFile(io.BytesIO(text.encode()), "utf-8", text, [])


def read(text, large):
    with patch.object(delimited, "LARGE", large):
        try:
            table = delimited.read_delimited("f.csv", decoded(text), Header(["item"]))
        except InputError as error:
            return str(error)
    return table.header, [list(column) for column in table.columns], list(table.rows), table.notes


@settings(max_examples=600)
@given(st.lists(st.sampled_from(["a", "é", ",", ",", '"', '""', " ", "\n", "\r\n", "\r", "1,2\n", "item,b\n", "\x1c"])))
def test_any_text_reads_the_same_either_way_or_gives_the_same_error(parts):
    text = "item,b\n1,2\n" + "".join(parts)
    assert read(text, 0) == read(text, 10**9)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_a_regular_file_takes_the_quick_path_and_keeps_every_cell_as_text(delimiter, quoting):
    rows, text = [["007", AWKWARD, ""], ["1e5", "NA", " x\r\ny "]] * 10_000, io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([["item", "b", "c"], *rows])
    table = delimited.read_delimited("f.csv", decoded(text.getvalue()), Header(["item"]))
    assert isinstance(table.columns[0], ArrowColumn)
    assert list(map(list, zip(*table.columns, strict=True))) == rows
    assert table.where(19_999) == "f.csv, row 20001"


def test_many_continuous_scores_give_the_same_figures_and_errors_either_way():
    values = np.random.default_rng(0).normal(50, 10, 20_000).round(4)
    frame = pd.DataFrame({"item": np.arange(20_000) // 2, "rater": ["x", "y"] * 10_000, "value": values})
    path = write("r.csv", frame.to_csv(index=False))
    quick = run("agreement", path)
    with patch("empdata.corpora.ratings.values.MANY", 10**9), patch.object(delimited, "LARGE", 10**9):
        assert run("agreement", path) == quick
    assert f"row {values.argmax() + 2}" in refused("agreement", path, "--scale", f"0,{values.max() - 0.001}")
    assert "row 20002" in refused("agreement", write("r.csv", path.read_text() + "9,z,high\n"))


@pytest.mark.parametrize("degrees", [10_001, 10**6])
def test_the_expansion_of_students_t_is_scipys(degrees):
    assert compute_t_quantile(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), abs=1e-11)


CELLS = st.lists(st.text("ab0~!", max_size=9) | st.text("a é\0\t", max_size=3), max_size=6)


@settings(max_examples=300)
@given(st.lists(CELLS, max_size=3), st.integers(0, 2))
def test_ids_are_numbered_as_python_sorts_them(chunks, skipped):
    column = pa.chunked_array(chunks, pa.string())[skipped:]
    codes, names = numbered(column)
    assert names.to_pylist() == sorted(set(column.to_pylist()))
    assert names.take(codes).to_pylist() == column.to_pylist()


@pytest.mark.parametrize("longest", [8, 9])
def test_many_ids_that_differ_only_at_their_end_stay_apart(longest):
    ids = [f"{number:0{longest}}" for number in np.random.default_rng(0).integers(50_000, size=100_000)]
    codes, names = numbered(pa.chunked_array([ids]))
    expected, places = np.unique(ids, return_inverse=True)
    assert (names.to_pylist(), codes.tolist()) == (expected.tolist(), places.tolist())


@given(CELLS)
def test_cells_are_stripped_whatever_stands_beside_them(cells):
    column = ArrowColumn(pa.chunked_array([["a header", *cells]])[1:])
    assert tidied(column).tolist() == [cell.strip() for cell in cells]


@given(st.lists(st.integers(0, 100) | st.integers(2**57, 2**63 - 1), unique=True))
def test_keys_of_any_size_are_sorted_with_their_rows(keys):
    found, rows = _sorted(np.array(keys, np.intp))
    assert found.tolist() == [keys[row] for row in rows] == sorted(keys)


@given(st.lists(st.lists(st.integers(-2, 4), min_size=2, max_size=5), min_size=1, max_size=8))
def test_shares_from_the_tally_are_those_of_all_pairs(items):
    item = [at for at, values in enumerate(items) for _ in values]
    ratings = Ratings.from_codes(item, range(len(item)), list(chain(*items)), Scale("ordinal", -2, 4))
    assert ratings.tally is not None
    apart = [np.array([abs(a - b) for a, b in combinations(values, 2)]) for values in items]
    for figure, score in ((exact, lambda d: d == 0), (within_one, lambda d: d <= 1), (ppa, lambda d: 1 - d / 6)):
        assert figure(ratings).value == pytest.approx(np.mean([score(one).mean() for one in apart]))
