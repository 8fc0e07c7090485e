#!/usr/bin/env python3
"""Builds a wheel that holds the client and the three programs, for this machine's platform.

It needs `pip install wheel`, and the programs that `cargo build --release --locked` makes.
"""

from __future__ import annotations

import argparse
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

CLIENT = Path(__file__).resolve().parent
PROGRAMS = ["onus", "onus-audit", "onus-verify"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=CLIENT.parents[1] / "target/release", metavar="DIR")
    parser.add_argument("--out", type=Path, default=CLIENT.parents[1] / "target/wheels", metavar="DIR")
    arguments = parser.parse_args()
    if missing := [name for name in PROGRAMS if not (arguments.programs / name).is_file()]:
        sys.exit(f"{arguments.programs} lacks {', '.join(missing)}; run `cargo build --release --locked`")
    with tempfile.TemporaryDirectory() as stage:
        wheel = build(arguments.programs, Path(stage))
        arguments.out.mkdir(parents=True, exist_ok=True)
        print(shutil.copy(wheel, arguments.out))


def build(programs: Path, stage: Path) -> Path:
    python("pip", "wheel", "--no-deps", "--wheel-dir", stage, CLIENT)
    (pure,) = stage.glob("*.whl")
    python("wheel", "unpack", "--dest", stage / "unpacked", pure)
    (unpacked,) = (stage / "unpacked").iterdir()
    scripts = unpacked / f"{unpacked.name}.data/scripts"
    scripts.mkdir(parents=True)
    for name in PROGRAMS:
        shutil.copy(programs / name, scripts)
    python("wheel", "pack", "--dest-dir", stage, unpacked)
    python("wheel", "tags", "--remove", "--platform-tag", platform_tag(), pure)
    (wheel,) = stage.glob("*.whl")
    return wheel


def platform_tag() -> str:
    """The programs link only the system's libraries, so they run on this release and on later ones."""
    library, version = platform.libc_ver()
    if library == "glibc":
        return f"manylinux_{version.replace('.', '_')}_{platform.machine()}"
    if sys.platform == "darwin":
        return f"macosx_{platform.mac_ver()[0].split('.')[0]}_0_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")


def python(module: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
