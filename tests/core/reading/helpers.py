"""Reading bytes as an upload, and seeing a table as plain Python."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from relief_core.reading.limits import TableLimits
from relief_core.reading.options import ReadOptions
from relief_core.reading.read import read_file


def read(content, name="table.csv", limits=None, **options):
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, name, ReadOptions(**options), limits or TableLimits())


def cells(read_or_table):
    """Each column by name: numbers, labels, and None for a missing cell."""
    table = getattr(read_or_table, "table", read_or_table)
    return {
        name: [
            None
            if value != value
            else table.levels[at][int(value)]
            if at in table.levels
            else value
            for value in table.column(at).tolist()
        ]
        for at, name in enumerate(table.names)
    }


def column(*spellings, delimiter="\t", **options):
    """Reads the spellings as the column `x` of a text file."""
    lines = [f"{row}{delimiter}{spelling}\n" for row, spelling in enumerate(spellings)]
    return read(f"row{delimiter}x\n" + "".join(lines), **options)


def notes(read_table):
    return {note.code: note.message for note in read_table.notes}


def saved(save):
    """The bytes that `save` writes to a file object."""
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def zipped(files):
    def save(file):
        with ZipFile(file, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return saved(save)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def xlsx(**sheets):
    return saved(workbook(**sheets).save)


def parquet(columns, **options):
    return saved(lambda file: pq.write_table(pa.table(columns), file, **options))
