import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cxrcore.errors import CxrError
from cxrcore.tables import numbers, read_table, write_table

CLEAN = "image,label,x\na.png,10,1.5\nb.png,肺炎,1200.25\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        CLEAN.replace(",", "\t"),
        SEMICOLONS.replace("1.5", "1,5").replace("1200.25", "1.200,25"),
        CLEAN.replace("1200.25", '"1,200.25"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Labels of the spring study,,\n\n" + CLEAN,
        "Labels, second reading\n" + SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace(",", " , ").replace("\n", ",,\n"),
        ",image,label,x\n0,a.png,10,1.5\n1,b.png,肺炎,1200.25\n",
    ],
)
def test_tables_as_spreadsheets_save_them(text):
    table = read_table(text.encode())
    assert list(table.columns) == ["image", "label", "x"]
    assert list(table["label"]) == ["10", "肺炎"]
    assert list(numbers(table[["x"]])["x"]) == [1.5, 1200.25]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("image,label\na.png,pleurésie\n".encode("cp1252"), "Line 2 is not UTF-8"),
        (b" \n", "empty"),
        (b"image,x\na.png,1\nb.png,1,5\n", "Line 3 has 3 cells"),
        (b"image,label,label\na,b,c\n", "Two columns"),
        (b'image,label\na.png,"open\nb.png,shut\n', "quotation mark"),
    ],
)
def test_what_cannot_be_read_names_its_cause(data, cause):
    with pytest.raises(CxrError, match=cause):
        read_table(data)


def test_an_ambiguous_comma_is_not_guessed():
    with pytest.raises(CxrError, match=r"Line 2.*1,234"):
        numbers(read_table(b"image;x\na;1,234\n")[["x"]])


@given(st.lists(st.text("=+-@'a1,;\"<", min_size=1), min_size=1, max_size=4))
def test_written_text_is_no_formula_and_reads_back(cells):
    text = write_table(pd.DataFrame({"=name": cells, "number": -1.5}))
    for name, _ in csv.reader(io.StringIO(text)):
        assert name[0] not in "=+-@" or name[1:].isdigit()
    assert read_table(text.encode()).to_dict("list") == {
        "=name": cells,
        "number": ["-1.5"] * len(cells),
    }
