from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from relief_core.data.packed import PackedMatrix
from relief_core.data.table import Table
from relief_worker.datasets.export import write_table
from relief_worker.store import tables
from relief_worker.store.tables import load_table
from tests.core.reading.helpers import cells, read


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(2, "int8"), (300, "int16"), (np.nan, "float32"), (0.1, "float64"), (2**24 + 1, "float64")],
)
def test_stored_exactly_in_the_narrowest_dtype(stored, value, dtype):
    values = np.zeros((100, 2))
    values[-1, 0] = value
    loaded = stored(Table(["a", "b"], values)).values
    np.testing.assert_array_equal(loaded, values)
    assert (loaded.dtype, loaded.flags.f_contiguous) == (dtype, True)


def test_a_loaded_table_is_the_file_itself(stored, tmp_path):
    loaded = stored(Table(["a"], np.full((8, 1), ord("~"))))
    with (tmp_path / "table").open("r+b") as file:
        file.seek((tmp_path / "table").read_bytes().index(b"~" * 8))
        file.write(b"\x07")
    (tmp_path / "table").unlink()
    assert loaded.values[0, 0] == 7


def test_a_sparse_table_stays_sparse(stored, tmp_path):
    loaded = stored(Table(["a", "b"], sparse.csc_array([[0, 0.5], [2, 0]])))
    assert loaded.values.format == "csc"
    write_table(loaded, tmp_path / "out", "csv")
    assert cells(read((tmp_path / "out").read_bytes())) == {"a": [0, 2], "b": [0.5, 0]}


def test_a_file_from_a_later_release_is_refused(stored, tmp_path, monkeypatch):
    stored(Table(["a"], np.zeros((1, 1))))
    monkeypatch.setattr(tables, "FORMAT_VERSION", 1)
    with pytest.raises(ValueError, match="table format 2"):
        load_table(tmp_path / "table")


def test_packed_genotypes_are_stored_as_in_the_sample_of_format_2(stored):
    """Never write the sample again: it stands for what users have stored."""
    values = PackedMatrix.of(np.array([[0, 0.1, np.nan], [1, 300, 2]]))
    table = Table(["IID", "bmi", "rs1"], values, {0: ["a", "b"]}, annotations=frozenset(["IID"]))
    for loaded in (stored(table), load_table(Path(__file__).with_name("format_2.table"))):
        assert cells(loaded) == {"IID": ["a", "b"], "bmi": [0.1, 300], "rs1": [None, 2]}
        assert (loaded.annotations, loaded.values.wide_positions.tolist()) == ({"IID"}, [1])
