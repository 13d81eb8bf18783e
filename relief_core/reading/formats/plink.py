"""PLINK 1 studies: a .bed with its .bim and .fam, or the text that `--recode A` writes.

Both become the six columns of the .fam, then the count of allele A1 for each variant.
"""

from collections.abc import Iterator
from dataclasses import replace
from io import TextIOWrapper
from pathlib import Path
from typing import IO, TypeAlias
from zipfile import Path as ZipPath
from zipfile import ZipFile

import numpy as np

from relief_core.data.notes import Note, listed, quoted
from relief_core.data.packed import MISSING, PackedMatrix
from relief_core.data.spelling import is_number, to_number
from relief_core.errors import InputError
from relief_core.reading.formats import delimited
from relief_core.reading.formats.source import CHUNK_BYTES, InputFile, parsing, tables_in
from relief_core.reading.limits import NoRows, TableLimits
from relief_core.reading.narrow import Matrix, with_columns
from relief_core.reading.options import Reading
from relief_core.reading.raw import RawTable, Texts
from relief_core.reading.rules import missing, names

StudyFile: TypeAlias = Path | ZipPath

SAMPLE_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_IDS, _SEX, _PHENOTYPE = 4, 4, 5
_SUFFIXES = (".bed", ".bim", ".fam")
_VARIANT_MAJOR = b"\x6c\x1b\x01"
_LONGEST_LINE = 2**20
# A byte holds four samples, the first in its lowest bits: 00 is A1/A1, 01 missing, 10 A1/A2.
_PAIRS_OF_BITS = np.arange(256)[:, None] >> [0, 2, 4, 6] & 3
_FOUR_COUNTS = np.array([2, MISSING, 1, 0], np.int8)[_PAIRS_OF_BITS].view(np.uint32).ravel()


def parse_zip(source: InputFile) -> RawTable:
    with parsing("a zip of PLINK files"), ZipFile(source.rewound()) as archive:
        members = tables_in(archive)
        found = [[m for m in members if m.filename.lower().endswith(end)] for end in _SUFFIXES]
        if any(len(each) != 1 for each in found):
            raise InputError(
                "A PLINK study is a zip of one .bed, one .bim and one .fam, but this one holds "
                f"{listed([member.filename for member in members])}."
            )
        source.limits.check_unpacked(sum(each[0].file_size for each in found))
        bed, bim, fam = (ZipPath(archive, each[0].filename) for each in found)
        return _read(bed, bim, fam, source.limits)


def from_files(bed: Path, limits: TableLimits) -> RawTable:
    """The .bim and the .fam lie beside the .bed."""
    return _read(bed, bed.with_suffix(".bim"), bed.with_suffix(".fam"), limits)


def parse_raw(source: InputFile) -> RawTable:
    """Also reads phenotype and covariate files, which start with the same two columns."""
    types = dict.fromkeys(["#FID", *SAMPLE_COLUMNS[:_IDS]], "categorical")
    known = {
        "delimiter": "\t" if b"FID\t" in next(source.utf8_chunks())[:5] else " ",
        "header_row": 1,
        "column_types": (source.options.column_types or {}) | types,
    }
    source = replace(source, options=source.options.model_copy(update=known))
    raw = delimited.parse(source, source.limits.check_genotypes)
    if raw.names[: len(SAMPLE_COLUMNS)] == SAMPLE_COLUMNS:
        return _as_study(raw, Reading(format="plink_raw"))
    if [name.lstrip("#") for name in raw.names[:2]] != SAMPLE_COLUMNS[:2]:
        raise InputError(f"A PLINK .raw file starts with the names {' '.join(SAMPLE_COLUMNS)}.")
    source.limits.check_shape(len(raw), len(raw.names))
    numbers = missing.blank_out(raw.numbers, ["-9"])
    phenotypes = [at for at, name in enumerate(raw.names) if name.upper().startswith("PHENO")]
    return replace(
        raw,
        names=["FID", *raw.names[1:]],
        numbers=with_columns(numbers, {at: _phenotype(numbers[:, at]) for at in phenotypes}),
        annotations=frozenset(SAMPLE_COLUMNS[:_IDS]),
        notes=[Note(code="plink_samples", message="As in PLINK, -9 was read as missing.")],
    )


def _read(bed: StudyFile, bim: StudyFile, fam: StudyFile, limits: TableLimits) -> RawTable:
    variants, samples = [], []
    for chromosome, name, _, position, first, second in _lines(bim):
        variants.append(f"{chromosome}:{position}:{first}:{second}" if name == "." else name)
        limits.check_columns(len(SAMPLE_COLUMNS) + len(variants))
    for cells in _lines(fam):
        samples.append(cells)
        limits.check_document_cells(len(samples) * len(cells))
    if not samples:
        raise NoRows
    limits.check_genotypes(len(samples), len(variants))
    codes = np.zeros((len(samples), len(SAMPLE_COLUMNS) + len(variants)), np.int8, order="F")
    with bed.open("rb") as file:
        _decode(file, codes[:, len(SAMPLE_COLUMNS) :].T)

    columns = list(zip(*samples, strict=True))
    texts = list(range(_IDS))
    if not all(is_number(cell) or missing.is_usual_marker(cell) for cell in columns[_PHENOTYPE]):
        texts.append(_PHENOTYPE)
    numbers = {at: np.array([*map(to_number, columns[at])]) for at in (_SEX, _PHENOTYPE)}
    raw = RawTable(
        [*SAMPLE_COLUMNS, *variants],
        Reading(format="plink"),
        with_columns(PackedMatrix(codes, np.empty(0, np.intp), codes[:, :0]), numbers),
        np.array(texts),
        Texts.join([Texts.of_column(columns[position]) for position in texts], axis=1),
        locate=lambda row: f"line {row + 1} of the .fam",
    )
    return _as_study(raw, raw.reading)


def _lines(member: StudyFile) -> Iterator[list[str]]:
    """The six cells of each line of a .bim or a .fam."""
    if not member.exists():
        raise InputError(f"{quoted(member.name)} is missing. Put it beside the .bed.")
    with member.open("rb") as file, TextIOWrapper(file, "utf-8-sig", "replace") as text:
        for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
            if len(cells := line.split()) >= 6:
                yield cells[:6]
            elif cells:
                raise InputError(
                    f"Line {number} of {quoted(member.name)} has {len(cells)} of its 6 cells. "
                    "Write the study again with `plink --make-bed`."
                )


def _decode(bed: IO[bytes], genotypes: Matrix) -> None:
    """Fills `genotypes`, which is variants by samples."""
    if bed.read(3) != _VARIANT_MAJOR:
        raise InputError(
            "The .bed is not in PLINK 1's variant-major format. Write it with `plink --make-bed`."
        )
    variants, samples = genotypes.shape
    width = -(-samples // 4)
    mismatch = InputError(
        f"The .bed does not hold the {variants:,} variants of the .bim for the {samples:,} samples "
        "of the .fam. It is truncated, or the three files are not of one study."
    )
    step = max(1, CHUNK_BYTES // 8 // width)
    for start in range(0, variants, step):
        part = genotypes[start : start + step]
        data = np.frombuffer(bed.read(len(part) * width), np.uint8)
        if len(data) < len(part) * width:
            raise mismatch
        part[:] = _FOUR_COUNTS.take(data).view(np.int8).reshape(len(part), -1)[:, :samples]
    if bed.read(1):
        raise mismatch


def _as_study(raw: RawTable, reading: Reading) -> RawTable:
    """Applies PLINK's codes for what is unknown, and sets the family columns aside."""
    sex = raw.numbers[:, _SEX]
    recoded = {
        _SEX: np.where(np.isin(sex, [1, 2]), sex, np.nan),
        _PHENOTYPE: _phenotype(raw.numbers[:, _PHENOTYPE]),
    }
    message = (
        "The target is PHENOTYPE, in which -9 is missing, as is 0 beside the classes 1 and 2. Each "
        "variant counts its allele A1. FID, IID, PAT, MAT and SEX are scored only on request."
    )
    distinct, notes = names.distinct(raw.names)
    return replace(
        raw,
        names=distinct,
        reading=reading,
        numbers=with_columns(raw.numbers, recoded),
        annotations=frozenset(SAMPLE_COLUMNS[:_PHENOTYPE]),
        notes=[Note(code="plink_study", message=message), *notes],
    )


def _phenotype(cells: Matrix) -> Matrix:
    present = set(cells[~np.isnan(cells)].tolist())
    # With no 2, the codes are those of `plink --1`: 0 for a control and 1 for a case.
    unknown = [-9, 0] if 2 in present and present <= {-9, 0, 1, 2} else [-9]
    return np.where(np.isin(cells, unknown), np.nan, cells)
