"""Small files that would take long or much memory. Each runs in a process of its own, so that its peak shows."""

import gzip
import subprocess
import sys
import zipfile
from compression import zstd

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from kit import refused, run, write

from empdata.corpora.formats.any_file import read_table

MEASURED = """
import re, sys, time
from empdata.cli import main
try:
    main(sys.argv[1:])
finally:
    print(time.process_time(), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the peak memory is read from /proc")


def quickly(*arguments):
    done = subprocess.run([sys.executable, "-c", MEASURED, *map(str, arguments)], capture_output=True, text=True)
    seconds, kilobytes = map(float, done.stdout.split()[-2:])
    assert (seconds < 10, kilobytes < 400_000) == (True, True), (seconds, kilobytes)
    return done


def book(change):
    made = openpyxl.Workbook()
    for row in [("item", "rater", "value"), (7, "x", 1), (7, "y", 1), (8, "x", 2), (8, "y", 2)]:
        made.active.append(row)
    change(made.active)
    made.save("book.xlsx")
    return "book.xlsx"


def test_a_workbook_with_a_formatted_cell_in_its_last_rows_reads_at_once():
    def change(sheet):
        sheet["XFD1000000"].number_format = sheet["A1000000"].number_format = "000"

    assert "4 ratings of 2 items" in quickly("agreement", book(change)).stderr


def test_a_stray_value_in_the_far_corner_is_named():
    done = quickly("agreement", book(lambda sheet: sheet.cell(1_000_000, 16_384, 1)))
    assert (done.returncode, "row 1,000,000 and column XFD" in done.stderr) == (2, True)


def test_a_workbook_keeps_what_its_cells_show():
    def change(sheet):
        sheet["A2"].number_format = "000"
        sheet.merge_cells("A2:A3")
        sheet["B4"], sheet["C4"], sheet["C5"] = "a_x000D_b", 0.1 + 0.2, True

    assert read_table(book(change)).columns == [
        ["007", "007", "8", "8"],
        ["x", "y", "a\rb", "y"],
        ["1", "1", "0.3", "true"],
    ]


def swollen(kind):
    line, name = b"a,b,1\n" * 1_000_000, f"small.{kind}"
    if kind == "parquet":
        texts = pa.DictionaryArray.from_arrays(pa.array([0] * 100_000), ["a" * 100_000])
        pq.write_table(pa.table({"text": texts}), name, store_schema=False)
    elif kind == "xlsx":
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("[Content_Types].xml", line * 10)
    else:
        write(name, (zstd.compress if kind == "zst" else gzip.compress)(line) * 500)
    return name


@pytest.mark.parametrize("kind", ["zst", "gz", "xlsx", "parquet"])
def test_a_small_file_that_swells_is_refused_early(kind):
    done = quickly("agreement", swollen(kind))
    assert (done.returncode, "over 200 times its size" in done.stderr) == (2, True)


def test_ingest_refuses_it_too(study):
    assert "over 200 times its size" in refused("ingest", swollen("zst"))


def test_a_file_that_packs_well_is_read_while_it_is_small():
    path = write("r.csv.zst", zstd.compress(b"item,rater,value\n" + b"a,x,1\na,y,2\n" * 20_000))
    assert run("agreement", path)[0]["ratings"] == 2


@pytest.mark.parametrize("form", ["[{}]", "{{<<: [{}]}}"])
def test_nested_yaml_aliases_are_refused_at_once(form):
    lines = ["a0: &a0 {b: c}"] + [
        f"a{at}: &a{at} " + form.format(", ".join([f"*a{at - 1}"] * 9)) for at in range(1, 10)
    ]
    done = quickly("init", "study", "--protocol", write("laughs.yaml", "\n".join(lines)))
    assert (done.returncode, "over 50,000 values" in done.stderr) == (2, True)


def test_records_that_share_no_keys_are_refused():
    path = write("r.jsonl", "".join(f'{{"key{at}": 1}}\n' for at in range(20_000)))
    assert "too sparse for a table" in refused("agreement", path)
