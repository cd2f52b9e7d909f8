"""Each step beside its peer, on this machine. Name some of the parts to run only those."""

import compileall
import importlib
import sys
from pathlib import Path

from _timing import print_table

PARTS = ("corpus", "agreement", "compare", "workbook", "dawid_skene", "sampling", "pull", "startup")

if __name__ == "__main__":
    # As pip does for an installed package, and has done for the peers. PYTHONDONTWRITEBYTECODE may be set.
    for folder in ("src", "pipelines", "annotate", "reports", "corpora", "schemas"):
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=1)
    rows = [row for name in sys.argv[1:] or PARTS for row in importlib.import_module(f"peers.{name}").compare()]
    print_table(rows)
