"""A file gives the table that it holds, or a message that names what is wrong with it."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mlbook.datasets import read_csv

TABLE = pd.DataFrame(
    {
        "mass": [np.nan, *(np.arange(39) * 7 % 39 + 0.5)],
        "颜色": ["red", "blue", None, "$5 <b>"] * 10,
        "kind": ["small"] * 20 + ["large"] * 20,
    }
)
TEXT = TABLE.to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def read(text, target="kind", saved_as="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(text.encode(saved_as))
        return read_csv(tmp_path / "table.csv", target, **options)

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (TEXT, {}),
        (TEXT.replace("\n", "\r\n"), {"saved_as": "utf-8-sig"}),
        (TEXT.replace(",", " , "), {}),
        (TEXT.replace("\n", ",\n") + ",,,\n\n", {}),
        (TEXT + "3.5,red,\n", {}),
        (TABLE.to_csv(index=False, sep=";", decimal=","), {"sep": ";", "decimal": ","}),
        (TABLE.to_csv(), {"index_col": 0}),
        (TABLE.to_csv(index=False, na_rep="?"), {"na_values": "?"}),
        ("Survey of 1988\n" + TEXT, {"skiprows": 1}),
        (TEXT, {"saved_as": "gbk", "encoding": "gbk"}),
    ],
)
def test_the_table_comes_back(read, text, options):
    X, y = read(text, **options)
    assert_frame_equal(X, TABLE.drop(columns="kind"))
    assert y.tolist() == TABLE.kind.tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"codes": ["mass", "颜色"]},
        {"codes": ["mass", "颜色"], "dtype": {"kind": str}},
        {"dtype": {"mass": "category", "颜色": "category"}},
    ],
)
def test_a_column_of_codes_can_be_declared(read, options):
    table = TABLE.assign(mass=[f"{n % 25:03}" for n in range(40)], 颜色=["a", "A"] * 20)
    X, _ = read(table.to_csv(index=False), **options)
    assert_frame_equal(X, table.drop(columns="kind"))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (TABLE.to_csv(index=False, sep=";"), {}, "one column.*sep=';'"),
        (TABLE.to_csv(index=False, sep="\t"), {}, "one column.*sep="),
        (TABLE.to_csv(index=False, sep=";", decimal=","), {}, "do not form a table.*sep=';'"),
        (TABLE.to_csv(index=False, sep=";", decimal=","), {"sep": ";"}, "'mass'.*decimal"),
        (TABLE.to_csv(index=False, na_rep="?"), {}, "'mass'.*na_values"),
        (TABLE.to_csv(index=False, header=False), {}, "no column 'kind'"),
        (TEXT, {"dtype": "category"}, "column by column"),
        (TEXT, {"codes": ["zip"]}, "codes lists .'zip'"),
        (TABLE.to_csv(), {}, "'Unnamed: 0'.*index_col"),
        (TABLE.to_csv(index_label="id"), {}, "'id'.*numbers the rows"),
        ("Survey of 1988,,\n" + TEXT, {}, "no column 'kind'.*skiprows"),
        (TEXT.replace("l\n", "l,\n").replace("e\n", "e,\n"), {}, "more values than"),
        (TABLE[["mass", "kind", "kind"]].to_csv(index=False), {}, "same name"),
        (TEXT + "780,,Total\n", {}, "'Total' has only 1"),
        (TEXT.replace("\n7.5", "\ninf"), {}, "infinity in column 'mass'"),
        (TEXT, {"saved_as": "gbk"}, "encoding"),
        (TEXT.replace(".5,", ".5 kg,"), {}, "'mass'.*'0.5 kg' is not a plain number"),
        (TEXT.replace("red", "Red.", 1), {}, "both 'Red.' and 'red'"),
        (TEXT.replace("large", "ＬＡＲＧＥ", 10), {}, "'kind' has both"),
        (TEXT, {"target": "mass"}, "39 different values"),
        (TABLE[:20].to_csv(index=False), {}, "1 different values"),
        (TABLE.assign(mass=None, 颜色=None).to_csv(index=False), {}, "no values besides"),
        (TABLE.assign(day=pd.date_range("2020", periods=40)).to_csv(index=False), {}, "dates"),
    ],
)
def test_a_misread_file_is_refused_with_the_cause(read, text, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, **options)
