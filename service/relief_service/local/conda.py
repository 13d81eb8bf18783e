"""Programs from conda-forge, installed once into the user's cache."""

import asyncio
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def programs(package: str, version: str) -> Path:
    """The folder that holds the package's programs."""
    prefix = user_cache_path("relief", ensure_exists=True) / f"{package}-{version}"
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "installed").exists():
            print(f"Installing {package} {version} into {prefix}", file=sys.stderr)
            asyncio.run(_install(f"{package} =={version}", prefix))
            (prefix / "installed").touch()
    return prefix / "bin"


async def _install(requirement: str, prefix: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"], [requirement], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, prefix, show_progress=False)
