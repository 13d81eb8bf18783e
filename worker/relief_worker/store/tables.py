"""A table as one local file, which opens without being read.

The file is Arrow IPC with a single row, each cell of which is a list: the names, the matrix in
column-major order (or the three arrays of a sparse or packed one) and the labels. One Arrow column
per table column would make opening a table of 230,000 columns take seconds.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from relief_core.data.packed import PackedMatrix
from relief_core.data.table import Table
from relief_core.reading.narrow import narrowed
from relief_worker.errors import Damaged

# Format 2 added packed matrices and annotations.
FORMAT_VERSION = 2


def save_table(table: Table, path: Path) -> None:
    parts = {
        "names": pa.array(table.names, pa.large_string()),
        "categorical": pa.array(list(table.levels), pa.int64()),
        "levels": pa.array(list(table.levels.values()), pa.large_list(pa.large_string())),
        **_matrix_parts(table.values),
    }
    about = {
        "version": FORMAT_VERSION,
        "rows": table.n_rows,
        "annotations": sorted(table.annotations),
        "times": {table.names[position]: kind for position, kind in table.times.items()},
    }
    batch = pa.record_batch(
        [pa.LargeListArray.from_arrays([0, len(part)], part) for part in parts.values()],
        names=list(parts),
        metadata={"relief": json.dumps(about)},
    )
    # A large study has over 2**31 cells.
    options = pa.ipc.IpcWriteOptions(allow_64bit=True)
    with (
        pa.OSFile(str(path), "wb") as file,
        pa.ipc.new_file(file, batch.schema, options=options) as writer,
    ):
        writer.write_batch(batch)


def load_table(path: Path) -> Table:
    """Maps the file into memory. The table stays valid if the file is then deleted."""
    with pa.memory_map(str(path)) as file:
        try:
            batch = pa.ipc.open_file(file).get_batch(0)
        except (pa.ArrowInvalid, OSError):  # since before it had a checksum
            raise Damaged.of(f"{path.parent.name}/{path.name}") from None
    about = json.loads(batch.schema.metadata[b"relief"])
    if about["version"] > FORMAT_VERSION:
        raise ValueError(
            f"{path.name} is in table format {about['version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Run the release that stored it, or upload the table again."
        )
    parts = {name: batch[name].values for name in batch.schema.names}
    names = parts["names"].to_numpy(zero_copy_only=False).tolist()
    values = _matrix(parts, (about["rows"], len(names)))
    levels = _StoredLevels(parts["categorical"].to_numpy().tolist(), parts["levels"])
    times = {at: about["times"][name] for at, name in enumerate(names) if name in about["times"]}
    return Table(names, values, levels, times, frozenset(about.get("annotations", ())))


def _matrix_parts(values: Any) -> dict[str, Any]:
    if isinstance(values, PackedMatrix):
        return {
            "values": pa.array(PackedMatrix.of(values).codes.ravel(order="F")),
            "wide_positions": pa.array(values.wide_positions),
            "wide": pa.array(values.wide.ravel(order="F")),
        }
    if not sparse.issparse(values):
        return {"values": pa.array(narrowed(values).ravel(order="F"))}
    return {
        "values": pa.array(narrowed(values.data)),
        "indices": pa.array(values.indices),
        "indptr": pa.array(values.indptr),
    }


def _matrix(parts: Mapping[str, Any], shape: tuple[int, int]) -> Any:
    values = parts["values"].to_numpy()
    if "wide" in parts:
        positions = parts["wide_positions"].to_numpy()
        wide = np.reshape(parts["wide"].to_numpy(), (shape[0], len(positions)), order="F")
        return PackedMatrix(np.reshape(values, shape, order="F"), positions, wide)
    if "indices" not in parts:
        return np.reshape(values, shape, order="F")
    arrays = (values, parts["indices"].to_numpy(), parts["indptr"].to_numpy())
    return sparse.csc_array(arrays, shape=shape)


class _StoredLevels(Mapping[int, Sequence[str]]):
    """Labels become Python strings only when asked for: an identifier column has millions."""

    def __init__(self, positions: list[int], lists: Any) -> None:
        self._slots = {position: slot for slot, position in enumerate(positions)}
        self._lists = lists
        self._loaded: dict[int, list[str]] = {}

    def __getitem__(self, position: int) -> Sequence[str]:
        if position not in self._loaded:
            labels = self._lists[self._slots[position]].values
            self._loaded[position] = labels.to_numpy(zero_copy_only=False).tolist()
        return self._loaded[position]

    def __contains__(self, position: object) -> bool:
        return position in self._slots

    def __iter__(self) -> Iterator[int]:
        return iter(self._slots)

    def __len__(self) -> int:
        return len(self._slots)
