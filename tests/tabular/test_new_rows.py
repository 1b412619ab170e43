import pytest

from analysis.errors import InputError
from study.tabular.encoder import Encoder, Numeric
from study.tabular.new_rows import read_new_rows
from study.tabular.options import ReadOptions


def read(tmp_path, text, columns=("city", "a", "b", "y"), header=None, **fitted):
    encoder = Encoder(
        **{"has_header": True, "separator": ",", "decimal": "."} | fitted,
        target=columns[-1],
        columns=list(columns),
        missing=[],
        numeric=dict.fromkeys(columns[1:-1], Numeric(fill=0, mean=0, scale=1)),
        categorical={columns[0]: []},
    )
    (tmp_path / "rows.csv").write_text(text)
    table = read_new_rows(tmp_path / "rows.csv", ReadOptions(header=header), encoder)
    return table.cells[list(columns[:-1])].to_numpy().tolist(), table.notation.decimal


@pytest.mark.parametrize(
    ("text", "how", "rows"),
    [
        (
            "A title\n\nb,a,city\n2,1,Total\n,,\n\n,,New York\nA note\n",
            {},
            [["Total", "1", "2"], ["", "", ""], ["New York", "", ""]],
        ),
        ("Paris,,,\ncity,1,2,3\n", {"header": False}, [["Paris", "", ""], ["city", "1", "2"]]),
        (",0.5,0.7,9.9\n", {"header": False}, [["", "0.5", "0.7"]]),
        ("Paris,1,\n", {"header": False}, [["Paris", "1", ""]]),
        ("3,2,1\n7,8,9\n", {"columns": "123", "has_header": False}, [["9", "8"]]),
        ("0,1,2\n7,8,9\n", {"columns": "123", "has_header": False}, [["0", "1"], ["7", "8"]]),
        (
            "home town\nNew York\nRome, Italy\n",
            {"columns": ("home town", "y")},
            [["New York"], ["Rome, Italy"]],
        ),
    ],
)
def test_every_row_is_kept_in_its_columns(tmp_path, text, how, rows):
    assert read(tmp_path, text, **how)[0] == rows


def test_the_fitted_decimal_mark_settles_a_file_of_the_same_kind(tmp_path):
    text = "city\ta\tb\nRome\t1,250\t3\n"
    assert read(tmp_path, text, separator="\t", decimal=",")[1] == ","
    with pytest.raises(InputError, match="decimals or thousands"):
        read(tmp_path, text)
