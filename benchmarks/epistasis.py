"""Power on the ReBATE benchmark (Urbanowicz et al. 2018), whose true columns are known.

python -m benchmarks.epistasis FOLDER [--only PATTERN] [--replicates N] [--set FIELD=JSON]
python -m benchmarks.epistasis --speed [--snps N]

FOLDER holds a folder of replicates for each configuration. `--speed` times the scan for pairs on
made-up genotypes, and `plink1.9 --fast-epistasis boost` beside it if that is installed.
"""

import argparse
import json
import re
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from relief_core.data.table import Floats, Table
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import score
from relief_core.reading.limits import TableLimits
from relief_core.reading.options import ReadOptions
from relief_core.reading.read import read_file
from relief_core.runtime.run import Run, all_cores

TRUE_COLUMN = re.compile(r"M\d|A_")
# A multiplexer's registers matter too, though the benchmark asks only for its address bits.
REGISTER = re.compile(r"R_")
MEASURES = ["True columns rank first", "True columns all selected", "False discoveries"]
SPEED_ROWS = 1_600


def measure(path: Path, fields: dict[str, Any], run: Run) -> list[float]:
    """The `MEASURES` of one replicate."""
    table = read_file(path, path.name, ReadOptions(), TableLimits()).table
    ranking = score(table, ScoreRequest.model_validate({"target": "Class", **fields}), run)
    true = {name for name in table.names if TRUE_COLUMN.match(name)}
    best = {feature.name for feature in ranking.features[: len(true)]}
    false = [name for name in ranking.selected if name not in true and not REGISTER.match(name)]
    return [best == true, true <= set(ranking.selected), len(false) / max(len(ranking.selected), 1)]


def show_power(folders: list[Path], replicates: int, fields: dict[str, Any], run: Run) -> None:
    print(f"| Configuration | {' | '.join(MEASURES)} |\n|---|--:|--:|--:|")
    means = []
    for folder in folders:
        paths = sorted(folder.iterdir())[:replicates]
        means.append(np.mean([measure(path, fields, run) for path in paths], axis=0))
        _show(folder.name, means[-1])
    _show(f"Mean of {len(means)}", np.mean(means, axis=0))


def _show(name: str, figures: Floats) -> None:
    print(f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


def show_speed(n_snps: int, run: Run) -> None:
    """The first two SNPs act only together. The job is whole, less the test and most weights."""
    rng = np.random.default_rng(0)
    cells = np.empty((SPEED_ROWS, n_snps + 1), np.int8)
    frequencies = np.r_[0.5, 0.5, rng.uniform(0.05, 0.5, n_snps - 1)]
    for row in cells:
        row[:] = rng.binomial(2, frequencies)
    cells[:, -1] = (cells[:, 0] + cells[:, 1] + (rng.random(SPEED_ROWS) < 0.3)) % 2
    table = Table([*(f"snp{number}" for number in range(n_snps)), "Class"], cells)
    algorithm = {"name": "relieff", "sample": 2}
    body = {"target": "Class", "algorithm": algorithm, "significance": False, "pairs": "all"}
    request = ScoreRequest.model_validate(body)
    score(table.take_columns(np.r_[: min(n_snps, 500), n_snps]), request, run)  # Loads the kernels.
    start = time.perf_counter()
    pairs = score(table, request, run).pairs
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"Ours: {seconds:.2f} s, {peak / 1e3:,.0f} MB, finds {[pair.features for pair in pairs]}")
    if n_snps <= 20_000 and (plink := shutil.which("plink1.9")):
        print(f"plink: {_time_plink(plink, table, run.threads):.2f} s")


def _time_plink(plink: str, table: Table, threads: int) -> float:
    codes = np.array([3, 2, 0], np.uint8)[table.values[:, :-1].T]
    packed = (codes.reshape(-1, 4) << np.arange(0, 8, 2, dtype=np.uint8)).sum(1, dtype=np.uint8)
    snps = (f"1 {name} 0 {at} A C\n" for at, name in enumerate(table.names[:-1], 1))
    people = (f"f{at} i{at} 0 0 1 {case + 1}\n" for at, case in enumerate(table.values[:, -1]))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "snps.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
        Path(folder, "snps.bim").write_text("".join(snps))
        Path(folder, "snps.fam").write_text("".join(people))
        command = [plink, "--bfile", "snps", "--fast-epistasis", "boost", "--threads", str(threads)]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", default="", help="configurations whose name has this pattern")
    parser.add_argument("--replicates", type=int, default=5)
    parser.add_argument("--set", action="append", default=[], help="a job's field, as pairs=false")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--snps", type=int, default=10_000)
    parser.add_argument("--threads", type=int, default=all_cores())
    arguments = parser.parse_args()
    run = Run(threads=arguments.threads)
    if arguments.speed:
        show_speed(arguments.snps, run)
    elif arguments.folder:
        folders = sorted(arguments.folder.iterdir())
        chosen = [folder for folder in folders if re.search(arguments.only, folder.name)]
        fields = dict(field.split("=", 1) for field in arguments.set)
        settings = {name: json.loads(text) for name, text in fields.items()}
        show_power(chosen, arguments.replicates, settings, run)
    else:
        parser.error("give a FOLDER or --speed")


if __name__ == "__main__":
    main()
