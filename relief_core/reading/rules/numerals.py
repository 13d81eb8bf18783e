"""Numbers as people write them: 1.234,5 and 1,234.5, (12) and 12-, $5 and 5 kg."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from relief_core.data.spelling import NUMBER, DecimalMark
from relief_core.data.table import Flags, Floats
from relief_core.reading.narrow import Matrix
from relief_core.reading.rules.slices import in_slices

_CURRENCY = r"[$€£¥₹₩₽]"
UNITS = (
    r"%|‰|°[CF]?|元|[kmμ]?g|[kcmμn]?m|[mμn]?s|min|h|m?[lL]|[kMG]?Hz|[km]?[VW]|kWh|mA|[kKMGT]B|"
    r"[hkM]?Pa|bar|mmHg|lbs?|km/h|m/s|ppm|rpm|USD|EUR|CNY|GBP"
)
_LEADING_UNIT = rf"^([+-]?)({_CURRENCY}) ?"
_TRAILING_UNIT = rf" ?({_CURRENCY}|{UNITS})$"
# 02139 is a postcode, and no quantity is written so.
ZERO_PADDED = r"^0[0-9]+$"
# A quick test that spares identifiers and prose the work below.
_CANDIDATE = r"^[^\p{L}\d]{0,4}\d"


@dataclass(frozen=True)
class Numerals:
    """Arrays with one entry per spelling."""

    under: dict[DecimalMark, Floats]
    """Its value under each decimal mark, or NaN if it is no number under that mark."""
    is_number: Flags
    is_digits: Flags
    """A whole number with no separator, exponent or unit."""
    is_zero_padded: Flags
    proves: dict[DecimalMark, Flags]
    """It was typed with that decimal mark, and cannot be read with the other."""
    unit: Matrix
    """0 for a bare number, and otherwise equal for equal units."""


def parse(text: pl.Series, stored: pl.Series) -> Numerals:
    """`stored` marks the cells that were numbers in the file, and so are spelled with a point."""
    parsed = in_slices(pl.DataFrame({"text": text, "stored": stored}), _parse)
    point, comma = parsed["point"].to_numpy(), parsed["comma"].to_numpy()
    no_point, no_comma = np.isnan(point), np.isnan(comma)
    return Numerals(
        under={".": point, ",": comma},
        is_number=~(no_point & no_comma),
        is_digits=parsed["is_digits"].to_numpy(),
        is_zero_padded=text.str.contains(ZERO_PADDED).to_numpy(),
        proves={".": no_comma & ~no_point, ",": no_point & ~no_comma},
        unit=parsed["unit"].rank("dense").fill_null(0).to_numpy(),
    )


def _parse(spellings: pl.LazyFrame) -> pl.LazyFrame:
    text, bare = pl.col("text"), pl.col("bare")
    tidy = (
        pl.when(text.str.contains(_CANDIDATE))
        .then(text)
        .str.normalize("NFKC")
        .str.replace_all("[−–]", "-")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    )
    return (
        spellings.with_columns(text=tidy)
        .with_columns(bare=text.str.replace(_LEADING_UNIT, "${1}").str.replace(_TRAILING_UNIT, ""))
        .with_columns(point=_value(bare, "."), with_unit=pl.when(bare != text).then(text))
        .select(
            "point",
            comma=pl.when("stored").then("point").otherwise(_value(bare, ",")),
            is_digits=text.str.contains(r"^[+-]?[0-9]+(\.0+)?$").fill_null(False),
            unit=pl.coalesce(
                pl.col("with_unit").str.extract(_LEADING_UNIT, 2),
                pl.col("with_unit").str.extract(_TRAILING_UNIT),
            ),
        )
    )


def _value(text: pl.Expr, mark: DecimalMark) -> pl.Expr:
    thousands = "," if mark == "." else "."
    digits = text.str.replace_all(f"[{thousands} '’]", "").str.replace(",", ".", literal=True)
    return pl.when(text.str.contains(NUMBER[mark].pattern)).then(
        digits.cast(pl.Float64, strict=False)
    )
