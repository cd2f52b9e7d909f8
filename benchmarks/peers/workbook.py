import json
import tempfile
from pathlib import Path

from _timing import EMPDATA, command, ratings, ratio


def compare():
    with tempfile.TemporaryDirectory() as folder:
        book, plain = Path(folder, "ratings.xlsx"), Path(folder, "ratings.csv")
        ratings(200_000).to_excel(book, index=False)
        ratings(200_000).to_csv(plain, index=False)
        (ours, _, out), (peer, _, same) = (
            command(*EMPDATA, "agreement", one, "--json", times=5) for one in (book, plain)
        )
    assert json.loads(out) == json.loads(same)
    return [ratio("`agreement`, a workbook of 200,000 ratings; the same as CSV", ours, peer, 1 / 3)]
