"""How large a table may be."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, PositiveInt

from relief_core.data.notes import quoted
from relief_core.errors import InputError

Limit: TypeAlias = Literal[
    "max_decompressed_bytes",
    "max_columns",
    "max_cells",
    "max_genotypes",
    "max_document_bytes",
    "max_document_cells",
    "max_json_depth",
    "max_name_length",
    "max_classes",
]


class TooLarge(InputError):
    """The input is past a limit. The message names the setting that raises it."""


class NoRows(InputError):
    """A table without data, which for a monitor's source only means that nothing is new."""

    def __str__(self) -> str:
        return "The table has no rows of data. Send it with at least one."


class TableLimits(BaseModel):
    """Each field is also the setting `RELIEF_<FIELD>`."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    max_decompressed_bytes: PositiveInt = 8 * 2**30
    """Bytes that a compressed file may unpack to."""
    max_columns: PositiveInt = 1_000_000
    """Columns in a table."""
    max_cells: PositiveInt = 1_000_000_000
    """Rows times columns. In a sparse table, only the stored cells count."""
    max_genotypes: PositiveInt = 4_000_000_000
    """Samples times variants in a PLINK study. Each takes a byte, so `max_cells` does not apply."""
    max_document_bytes: PositiveInt = 512 * 2**20
    """Bytes in a JSON, JSON Lines or ARFF file, which is parsed whole."""
    max_document_cells: PositiveInt = 50_000_000
    """Cells in an Excel, JSON, JSON Lines or ARFF file, where each takes far more memory."""
    max_json_depth: PositiveInt = 32
    """Levels of nesting in JSON."""
    max_name_length: PositiveInt = 1_000
    """Characters in a column name."""
    max_classes: PositiveInt = 1_000
    """Classes in the target of a classification."""

    def check(self, limit: Limit, amount: int, what: str, cure: str) -> None:
        """Refuses an `amount` past the limit. `what` is a sentence with {} for the amount."""
        allowed = getattr(self, limit)
        if amount > allowed:
            raise TooLarge(
                f"{what.replace('{}', f'{amount:,}', 1)}, and the limit is {allowed:,}. "
                f"{cure}, or raise RELIEF_{limit.upper()}."
            )

    def check_columns(self, columns: int) -> None:
        self.check("max_columns", columns, "The table has {} columns", "Send fewer columns")

    def check_cells(self, cells: int) -> None:
        self.check("max_cells", cells, "The table has at least {} cells", "Send fewer rows")

    def check_shape(self, rows: int, columns: int) -> None:
        self.check_columns(columns)
        self.check_cells(rows * columns)

    def check_genotypes(self, samples: int, variants: int) -> None:
        what = "The study has at least {} genotypes"
        self.check("max_genotypes", samples * variants, what, "Prune the variants")

    def check_document_cells(self, cells: int) -> None:
        self.check(
            "max_document_cells", cells, "The file spans {} cells", "Save it as CSV or Parquet"
        )

    def check_name(self, name: str) -> None:
        what = f"A column name has {{}} characters ({quoted(name)})"
        self.check("max_name_length", len(name), what, "Shorten it")

    def check_unpacked(self, size: int) -> None:
        self.check(
            "max_decompressed_bytes",
            size,
            "The file unpacks to at least {} bytes",
            "Send fewer rows",
        )
