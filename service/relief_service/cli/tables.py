"""From the files that a user names to one dataset."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from relief_service.cli.remote import Json, Remote
from relief_service.cli.terminal import Failure, tell

_KEEP_ROW_NAMES = ("column_types", '{"column_1": "categorical"}')


@contextmanager
def uploaded(
    service: Remote,
    file: Path,
    fields: list[tuple[str, str]],
    labels: Path | None,
    on: str | None,
    keep: bool,
) -> Iterator[str]:
    """Yields the id of the table, joined with its `labels` if there are any."""
    with ExitStack() as stack:
        # The small file first, so that a mistake in it costs no wait.
        right = stack.enter_context(service.dataset(labels, [], keep=False)) if labels else None
        with _as_one_file(file) as upload:
            left = stack.enter_context(service.dataset(upload, fields, keep and not labels))
        if not (labels and right):
            yield left["id"]
            return
        on = on or _shared_column(left, right)
        if not on and any(note["code"] == "index_column" for note in right["notes"]):
            right = stack.enter_context(service.dataset(labels, [_KEEP_ROW_NAMES], keep=False))
        on = on or right["columns"][0]["name"]
        body = {"left": left["id"], "right": right["id"], "on": on, "name": left["name"]}
        joined = service.post("/v1/datasets/join", json=body)
        stack.enter_context(service.deleting(joined, keep))
        for note in joined["notes"]:
            if note["code"] == "unmatched_rows":
                tell(note["message"])
        yield joined["id"]


def _shared_column(left: Json, right: Json) -> str | None:
    names = {column["name"] for column in left["columns"]}
    shared = [column["name"] for column in right["columns"] if column["name"] in names]
    return "IID" if "IID" in shared else next(iter(shared), None)


@contextmanager
def _as_one_file(file: Path) -> Iterator[Path]:
    """A PLINK .bed goes in a zip with its two companions."""
    if file.suffix != ".bed":
        yield file
        return
    with TemporaryDirectory() as folder:
        archive = Path(folder, f"{file.stem}.zip")
        with ZipFile(archive, "w", strict_timestamps=False) as study:
            for part in map(file.with_suffix, (".bed", ".bim", ".fam")):
                if not part.is_file():
                    raise Failure(f"'{part}' is missing. A PLINK study is a .bed, .bim and .fam.")
                study.write(part, f"study{part.suffix}")
        yield archive
