"""An uploaded file, unpacked and decoded."""

import codecs
import gzip
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from io import IncrementalNewlineDecoder
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile, ZipInfo

import chardet

from relief_core.data.notes import listed
from relief_core.errors import InputError
from relief_core.reading.limits import TableLimits, TooLarge
from relief_core.reading.options import Compression, ReadOptions

CHUNK_BYTES = 8 * 2**20
ZIP = b"PK\x03\x04"
# Folders, what macOS and Windows add, and what is said about the data.
_NO_TABLE = re.compile(
    r"(?i)/$|(^|/)(__MACOSX/|\.[^/]+$|thumbs\.db$|desktop\.ini$|readme|licen[cs]e)"
    r"|\.(md|pdf|log|names)$"
)
_SAMPLE_BYTES = 2**16
_LINE_BYTES_PER_COLUMN = 128
# What spreadsheets and databases save. Rarer encodings would win on a few accented letters.
_LIKELY_ENCODINGS = [
    *["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"],
    *["cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"],
]


@dataclass(frozen=True)
class InputFile:
    file: IO[bytes]
    suffix: str
    """Of the user's file name, in lower case and without .gz."""
    compression: Compression | None
    options: ReadOptions
    limits: TableLimits

    def rewound(self) -> IO[bytes]:
        self.file.seek(0)
        return self.file

    def chunks(self) -> Iterator[bytes]:
        return iter(partial(self.rewound().read, CHUNK_BYTES), b"")

    @cached_property
    def encoding(self) -> str:
        if self.options.encoding:
            return codecs.lookup(self.options.encoding).name
        guess = chardet.detect(self._sample(), include_encodings=_LIKELY_ENCODINGS)["encoding"]
        if guess is None:
            raise InputError(
                "The file's format is unsupported: it is neither text nor a known kind of table. "
                "Save it as CSV, Excel or Parquet. If it is text, set `encoding`."
            )
        return codecs.lookup("utf-8" if guess == "ascii" else guess).name

    def _sample(self) -> bytes:
        """The lines that say something about the encoding, which may come late in the file."""
        for chunk in self.chunks():
            if b"\0" in chunk[:_SAMPLE_BYTES] and self.file.tell() <= CHUNK_BYTES:
                return chunk[:_SAMPLE_BYTES]
            if not chunk.isascii():
                chunk += self.file.readline(_SAMPLE_BYTES)
                return b"\n".join(line for line in chunk.splitlines() if not line.isascii())
        return b"ascii"

    def utf8_chunks(self) -> Iterator[bytes]:
        """The text as UTF-8 with no byte-order mark, and with \\n for every line end."""
        is_utf8 = self.encoding in ("utf-8", "utf-8-sig")
        characters = codecs.getincrementaldecoder("utf-8" if is_utf8 else self.encoding)()
        decoder = IncrementalNewlineDecoder(characters, translate=True)
        try:
            for count, chunk in enumerate(self.chunks()):
                is_ready = is_utf8 and chunk.isascii() and b"\r" not in chunk
                if not is_ready or decoder.getstate() != (b"", 0):
                    chunk = decoder.decode(chunk).encode()
                yield chunk if count else chunk.removeprefix(codecs.BOM_UTF8)
            yield decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            raise InputError(
                f"The file is not valid {self.encoding} text throughout: it is truncated, in "
                "another encoding or of an unsupported format. Save it as UTF-8, or set `encoding`."
            ) from error

    def line_blocks(self) -> Iterator[bytes]:
        """The text in blocks that each end with a line end."""
        longest = max(2**20, self.limits.max_columns * _LINE_BYTES_PER_COLUMN)
        rest = b""
        for chunk in self.utf8_chunks():
            if end := chunk.rfind(b"\n") + 1:
                yield b"".join([rest, memoryview(chunk)[:end]])
                rest = b""
            rest += chunk[end:]
            if len(rest) > longest:
                raise TooLarge(
                    f"A line is longer than {longest:,} bytes. Send fewer columns, or raise "
                    "RELIEF_MAX_COLUMNS."
                )
        if rest:
            yield rest + b"\n"

    def document(self) -> bytes:
        """The whole text, for the formats that are parsed in one piece."""
        size = self.file.seek(0, 2)
        cure = "Save it as CSV or Parquet"
        self.limits.check("max_document_bytes", size, "The file has {} bytes", cure)
        return b"".join(self.utf8_chunks())


@contextmanager
def open_source(
    path: Path, filename: str, options: ReadOptions, limits: TableLimits
) -> Iterator[InputFile]:
    """Unpacks a zip that holds one table, and then a gzip."""
    compression: Compression | None = None
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if _starts_with(file, ZIP):
            with parsing("a zip archive or an Excel workbook"), ZipFile(file) as archive:
                if member := _only_table(archive):
                    filename, compression = member.filename, "zip"
                    file = stack.enter_context(_unpacked(archive.open(member), "zip", limits))
        if _starts_with(file, b"\x1f\x8b"):
            compression = compression or "gzip"
            file = stack.enter_context(
                _unpacked(gzip.GzipFile(fileobj=file, mode="rb"), "gzip", limits)
            )
        suffix = PurePosixPath(filename.lower().removesuffix(".gz")).suffix
        yield InputFile(file, suffix, compression, options, limits)


def _starts_with(file: IO[bytes], signature: bytes) -> bool:
    file.seek(0)
    start = file.read(len(signature))
    file.seek(0)
    return start == signature


@contextmanager
def _unpacked(
    packed: IO[bytes] | gzip.GzipFile, kind: Compression, limits: TableLimits
) -> Iterator[IO[bytes]]:
    # It has no name, so not even a killed process leaves it behind.
    with TemporaryFile() as file, packed:
        while True:
            with parsing(kind):
                chunk = packed.read(CHUNK_BYTES)
            if not chunk:
                break
            limits.check_unpacked(file.tell() + len(chunk))
            file.write(chunk)
        yield file


def tables_in(archive: ZipFile) -> list[ZipInfo]:
    return [each for each in archive.infolist() if not _NO_TABLE.search(each.filename)]


def is_plink(archive: ZipFile) -> bool:
    return any(
        each.filename.lower().endswith((".bed", ".bim", ".fam")) for each in tables_in(archive)
    )


def _only_table(archive: ZipFile) -> ZipInfo | None:
    """None where the archive is itself the table: an office document, or a PLINK study."""
    if {"[Content_Types].xml", "xl/workbook.xml", "mimetype"} & {*archive.namelist()} or is_plink(
        archive
    ):
        return None
    tables = tables_in(archive)
    if len(tables) != 1:
        found = listed([table.filename for table in tables]) or "no table"
        raise InputError(f"The zip archive holds {found}. Upload exactly one table.")
    if tables[0].flag_bits & 1:
        raise InputError("The zip archive has a password. Save a copy without one.")
    return tables[0]


@contextmanager
def parsing(format_name: str) -> Iterator[None]:
    """Blames the file for whatever a library raises: on damaged input, that can be anything."""
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # A panic in a Rust library is the one failure that is not an Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = ascii(str(error)[:200])[1:-1] or type(error).__name__
        raise InputError(
            f"The file cannot be read as {format_name}: it is truncated, damaged or of another "
            f"format ({cause}). Save it again and upload the whole file."
        ) from error


def unsupported(what: str) -> InputError:
    return InputError(
        f"The file is {what}, which is an unsupported format. Upload the table as CSV or other "
        "delimited text, xlsx, xls, Parquet, Arrow, JSON, JSON Lines, ARFF, "
        "MATLAB .mat, libsvm or PLINK. It may be gzipped or zipped."
    )
