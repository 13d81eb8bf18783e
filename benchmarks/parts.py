"""What the benchmarks that come in parts share: their command line and their table."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Setup:
    folder: Path
    quick: bool
    give_up_seconds: float

    def size(self, full: int, toy: int) -> int:
        return toy if self.quick else full


Part = Callable[[Setup], Iterator[Row]]


def run_parts(description: str | None, parts: Mapping[str, Part]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="toy sizes")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument(
        "--give-up",
        type=float,
        default=float("inf"),
        metavar="SECONDS",
        help="stop a large job after this long, and report how far it came",
    )
    arguments = parser.parse_args()
    print("| What | Measured | Target | Met |\n|---|---|---|---|", flush=True)
    for name in arguments.only:
        with TemporaryDirectory(prefix="relief-") as folder:
            for row in parts[name](Setup(Path(folder), arguments.quick, arguments.give_up)):
                met = "" if row.met is None else "yes" if row.met else "NO"
                print(f"| {row.what} | {row.measured} | {row.target} | {met} |", flush=True)
