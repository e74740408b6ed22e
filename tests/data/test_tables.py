"""The table reader, under files as programs and people save them."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from gntk_bench import load_graphs
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.data import files
from gntk_bench.data.files import one_file
from gntk_bench.data.tables import read_table
from gntk_bench.errors import InputError

seeded = settings(derandomize=True, max_examples=80, deadline=None, database=None)
COMPRESS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
words = st.text('abé€µ ,;|"\t', max_size=6).map(lambda word: f"w{word}z")
rows = st.lists(st.tuples(words, st.integers(-99, 99).map(str), words), min_size=1, max_size=6)
NAMES = ("name", "dose", "remark")


def as_columns(cells):
    return dict(zip(NAMES, map(list, zip(*cells, strict=True)), strict=True))


def read(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(one_file(path), ReadOptions(**options))


@seeded
@given(
    cells=rows,
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    title=st.sampled_from(["", "Doses\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    packing=st.sampled_from(list(COMPRESS)),
)
def test_delimited_text_is_read_back(
    tmp_path_factory, cells, delimiter, quoting, newline, title, encoding, packing
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=newline)
    writer.writerows([NAMES, *cells])
    path = tmp_path_factory.mktemp("table") / f"t.csv{packing}"
    path.write_bytes(COMPRESS[packing]((title + text.getvalue()).encode(encoding)))
    table = read_table(one_file(path), is_header=lambda names: "dose" in names)
    assert table.columns == as_columns(cells)


@settings(seeded, max_examples=15)
@given(cells=rows, suffix=st.sampled_from(["xlsx", "parquet"]))
def test_workbooks_and_parquet_are_read_back(tmp_path_factory, cells, suffix):
    frame = pd.DataFrame(as_columns(cells)).astype({"dose": int})
    path = tmp_path_factory.mktemp("table") / f"t.{suffix}"
    (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path, index=False)
    assert read_table(one_file(path)).columns == as_columns(cells)


@pytest.mark.parametrize("delimiter", ",;\t ")
@pytest.mark.parametrize("header", [[], ["from", "to", "weight"]])
def test_a_header_is_told_from_a_first_row(tmp_path, delimiter, header):
    lines = [["#comment"], header, ["7", "1", "0.5"], ["2", "9", "1.5"]]
    table = read(tmp_path / "t.txt", "\n".join(map(delimiter.join, lines)))
    assert list(table.columns) == (header or ["column 1", "column 2", "column 3"])
    assert list(table.columns.values()) == [["7", "2"], ["1", "9"], ["0.5", "1.5"]]


@pytest.mark.parametrize("word", ["≥7", "\N{MINUS SIGN}2", "µ", "½", "é", "活性"])
def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path, word):
    table = read(tmp_path / "t.csv", "a,b\n" + f"CCO,{word}\n" * 40)
    assert set(table.columns["b"]) == {word}


@pytest.mark.parametrize(
    "text",
    ['a,b,c\nx,1,"\ny,2,k\nz,3,"\n', 'a,b,c\n"x,1,k\n"y,2,k\nz,3,k\n', 'a;b\nx;"\ny;"\nz;k\n'],
)
def test_stray_quotes_swallow_no_rows(tmp_path, text):
    with pytest.raises(InputError, match=r"t.csv, line 2: quotation marks .*dataset\.quotes"):
        read(tmp_path / "t.csv", text)
    assert len(read(tmp_path / "t.csv", text, quotes=False)) == 3


def test_a_cell_may_span_lines(tmp_path):
    table = read(tmp_path / "t.csv", 'a,b,c\nx,1,"dried,\nthen, at last, weighed"\ny,2,k\n')
    assert (table.columns["b"], table.lines) == (["1", "2"], [2, 4])


def test_the_sheet_with_the_table_is_found_and_two_are_ambiguous(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About these measurements"])
    for name, value in (("first", 0.25), ("second", 4)):
        sheet = book.create_sheet(name)
        sheet.append(["SMILES", "y"])
        sheet.append(["CC", value])
        book.save(tmp_path / f"{name}.xlsx")
    assert load_graphs(tmp_path / "first.xlsx").labels.tolist() == [0.25]
    with pytest.raises(InputError, match=r"sheets first, second: choose one with dataset\.sheet"):
        load_graphs(tmp_path / "second.xlsx")
    assert load_graphs(tmp_path / "second.xlsx", sheet="Second").labels.tolist() == [4]


def test_parquet_keeps_float32_as_it_was_written_and_its_index_is_no_target(tmp_path):
    frame = pd.DataFrame({"smiles": ["CC", "CO", "CN"], "logS": [0.1, 0.2, 0.7]}, index=[9, 2, 4])
    frame.astype({"logS": "float32"}).to_parquet(tmp_path / "m.parquet")
    assert load_graphs(tmp_path / "m.parquet").labels.tolist() == [0.1, 0.2, 0.7]


@pytest.mark.parametrize("name", ["m.csv.gz", "m.csv.xz", "m.csv.bz2", "m.xlsx", "m.parquet"])
def test_a_damaged_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(tmp_path / name, "smiles\nCC\n")


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(files, "_SMALL", 10**6)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("packing", [".gz", ".bz2", ".xz"])
def test_decompression_stops_at_the_limit(tmp_path, packing):
    damaged_at_its_end = COMPRESS[packing](b"0" * 5 * 10**6)[:-4]
    with pytest.raises(InputError, match="expands over 300 times"):
        read(tmp_path / f"m.csv{packing}", damaged_at_its_end)


def test_compressed_files_share_the_limit_on_size(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 2500)
    graph = gzip.compress(b"graph [ node [ id 0 ] ]".ljust(1000))
    for name in ("1", "2"):
        (tmp_path / f"{name}.gml.gz").write_bytes(graph)
    assert len(load_graphs(tmp_path)) == 2
    (tmp_path / "3.gml.gz").write_bytes(graph)
    with pytest.raises(InputError, match="the limits are"):
        load_graphs(tmp_path)


@pytest.mark.usefixtures("small_limits")
def test_workbooks_and_parquet_count_what_they_expand_to(tmp_path):
    with zipfile.ZipFile(tmp_path / "padded.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 5 * 10**6)
    book = openpyxl.Workbook()
    for row in range(1, 100):
        book.active.cell(row, 16_000, 1)
    book.save(tmp_path / "sparse.xlsx")
    repeated = pa.DictionaryArray.from_arrays([0] * 1000, ["C" * 10**5])
    parquet.write_table(
        pa.table({"smiles": repeated}), tmp_path / "text.parquet", store_schema=False
    )
    parquet.write_table(pa.table({"smiles": pa.nulls(10**6, "int8")}), tmp_path / "rows.parquet")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="expands over 300 times"):
            load_graphs(path)
