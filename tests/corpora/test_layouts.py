"""A new layout of rating files is one class and one line. The ratings here are invented."""

import krippendorff
import pandas as pd
import pytest
from kit import refused, run, write

from empdata.corpora.ratings.layouts import LAYOUTS
from empdata.corpora.ratings.layouts.base import Layout, LongRows


class Packed(Layout):
    """All of an item's ratings in one cell, as in `ann=1 bo=2`."""

    def fits(self, table, flags):
        return table.find("votes") is not None

    def read(self, table, flags):
        cells = zip(table.columns[table.need("item")], table.columns[table.need("votes")], strict=True)
        rows = [
            ("votes", item, *vote.split("="), index)
            for index, (item, cell) in enumerate(cells)
            for vote in cell.split()
        ]
        return LongRows(pd.DataFrame(rows, columns=["question", "item", "rater", "value", "index"]), [])


@pytest.fixture(autouse=True)
def _registered():
    LAYOUTS.insert(0, Packed())
    yield
    del LAYOUTS[0]


def test_a_toy_layout_gives_the_alpha_of_its_ratings_and_its_cells_get_the_common_checks():
    path = write("packed.csv", "item,votes\na,ann=1 bo=1\nb,ann=2 bo=3\nc,ann=4 bo=4\n")
    (row,) = run("agreement", path, "--level", "interval")
    assert row["alpha"] == pytest.approx(krippendorff.alpha([[1, 2, 4], [1, 3, 4]], level_of_measurement="interval"))
    error = refused("agreement", path, "--scale", "1,3")
    assert "packed.csv" in error
    assert "row 4" in error
