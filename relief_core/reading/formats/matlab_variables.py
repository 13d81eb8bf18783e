"""The variables of a MATLAB file. Version 7.3 is HDF5, and scipy reads the earlier ones."""

import struct
import zlib
from math import prod
from typing import Any

import h5py
import numpy as np
from scipy import io, sparse

from relief_core.reading.formats.rows import spelled
from relief_core.reading.formats.source import InputFile
from relief_core.reading.limits import TableLimits

_COMPRESSED = 15
_HDF5_VERSION = 2
_NUMERIC_CLASSES = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def load_variables(source: InputFile) -> tuple[list[str], dict[str, Any]]:
    """All the names, and each variable that could be part of a table, or None."""
    is_hdf5 = io.matlab.matfile_version(source.rewound())[0] == _HDF5_VERSION
    return _load_hdf5(source) if is_hdf5 else _load_classic(source)


def _load_classic(source: InputFile) -> tuple[list[str], dict[str, Any]]:
    _check_unpacked(source)
    variables = _list_variables(source)
    wanted, cells = [], 0
    for name, shape, kind in variables:
        if kind in _NUMERIC_CLASSES or kind == "char":
            cells += prod(shape)
        elif kind == "cell" and min(shape) == 1:
            source.limits.check_document_cells(prod(shape))
        elif kind != "sparse":
            continue
        source.limits.check_cells(cells)
        wanted.append(name)
    loaded = io.loadmat(source.rewound(), variable_names=wanted, spmatrix=False)
    arrays = {name: _plain(loaded[name]) for name in wanted}
    return [name for name, _, _ in variables], arrays


def _list_variables(source: InputFile) -> list[tuple[str, tuple[int, ...], str]]:
    """MATLAB keeps the contents of objects, such as strings and tables, in a nameless variable."""
    if io.matlab.matfile_version(source.rewound())[0] == 0:
        return list(io.whosmat(source.rewound()))
    variables: list[tuple[str, tuple[int, ...], str]] = []
    for name, file in io.matlab.varmats_from_mat(source.rewound()):
        try:
            variables += io.whosmat(file) if name else []
        except TypeError:  # An object has no shape, and older versions of scipy call it None.
            variables.append(("an object" if name == "None" else name, (), "object"))
    return variables


def _check_unpacked(source: InputFile) -> None:
    """Each variable is one zlib stream, whose first eight bytes give its unpacked size."""
    file = source.rewound()
    order = {b"IM": "<", b"MI": ">"}.get(file.read(128)[126:])
    size = 0
    while order and len(tag := file.read(8)) == 8:
        kind, length = struct.unpack(f"{order}II", tag)
        end = file.tell() + length
        if kind == _COMPRESSED:
            start = zlib.decompressobj().decompress(file.read(min(length, 2**16)), 8)
            size += struct.unpack(f"{order}II", start)[1]
            source.limits.check_unpacked(size)
        file.seek(end)


def _plain(value: Any) -> Any:
    """A matrix of real numbers, a column of text, or None for anything else."""
    if sparse.issparse(value):
        value = sparse.csc_array(value)
        value.check_format(full_check=True)
    elif value.dtype.kind in "UO":
        cells = [np.ravel(cell).tolist() for cell in value.ravel()]
        if any(len(cell) > 1 or not set(map(type, cell)) <= {str, int, float} for cell in cells):
            return None
        return np.array([spelled(cell[0]) if cell else "" for cell in cells], object)[:, None]
    return value if value.dtype.kind in "biuf" and value.ndim == 2 else None


def _load_hdf5(source: InputFile) -> tuple[list[str], dict[str, Any]]:
    with h5py.File(source.rewound(), "r") as file:
        present = [name for name in file if not name.startswith("#")]
        budget = _Budget(source.limits)
        return present, {name: _hdf5_variable(file, name, budget) for name in present}


class _Budget:
    def __init__(self, limits: TableLimits) -> None:
        self.limits = limits
        self.cells = self.size = 0

    def read(self, group: Any, name: str) -> Any:
        """HDF5 can point into other files on this machine, and only this file may be read."""
        node = _child(group, name)
        if not isinstance(node, h5py.Dataset) or node.external or node.is_virtual:
            raise ValueError(f"{name} is not stored in the file")
        self.cells, self.size = self.cells + node.size, self.size + node.nbytes
        self.limits.check_cells(self.cells)
        self.limits.check_unpacked(self.size)
        return node[()]


def _child(group: Any, name: str) -> Any:
    return group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None


def _hdf5_variable(file: Any, name: str, budget: _Budget) -> Any:
    node = _child(file, name)
    if node is None or "MATLAB_empty" in node.attrs:
        return None
    if np.bytes_(node.attrs.get("MATLAB_class", b"")).decode() not in _NUMERIC_CLASSES:
        return None
    if "MATLAB_sparse" not in node.attrs:
        return _plain(budget.read(file, name).T)
    data, rows, starts = (budget.read(node, part) for part in ("data", "ir", "jc"))
    shape = (int(node.attrs["MATLAB_sparse"]), len(starts) - 1)
    return _plain(sparse.csc_array((data, rows.astype(int), starts.astype(int)), shape=shape))
