"""Has PaddlePaddle make each suite's cases, and replays them through Oarlock."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PACKAGE = Path(__file__).parent
ROOT = PACKAGE.parents[2]
RECORDED = ROOT / "tests/data/recorded"


def find_suites() -> dict[str, str]:
    """Maps each suite to the folder that names its version of PaddlePaddle."""
    return {path.stem: path.parent.name for path in sorted(PACKAGE.glob("suites/*/[!_]*.py"))}


def write_pack(suite: str, version: str, folder: Path, record: bool) -> bool:
    command = [os.environ[f"OARLOCK_{version.upper()}_PYTHON"], "-m", "differential.make"]
    command += [f"differential.suites.{version}.{suite}", str(folder / f"{suite}.bin")]
    if record:
        command.append(str(RECORDED / f"{suite}.bin"))
    settings = {"OMP_NUM_THREADS": "1", "FLAGS_use_mkldnn": "0", "GLOG_minloglevel": "2"}
    return subprocess.run(command, env=os.environ | settings, check=False).returncode == 0


def replay(build: Path, folder: Path) -> bool:
    command = [str(build.resolve() / "tests/conformance_test"), "[replay]"]
    settings = {"OARLOCK_CASES": str(folder.resolve())}
    return subprocess.run(command, env=os.environ | settings, cwd=ROOT, check=False).returncode == 0


def main() -> int:
    suites = find_suites()
    parser = argparse.ArgumentParser(prog="tests/conformance/differential.sh", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}; by default all")
    parser.add_argument("--record", action="store_true", help="also renew tests/data/recorded")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the cases here")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites):
        parser.error(f"there is no suite {', '.join(sorted(unknown))}")
    if not (options.build / "tests/conformance_test").exists():
        parser.error(f"{options.build} has no tests/conformance_test; run tools/test.sh first")

    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        made = [
            write_pack(suite, suites[suite], folder, options.record)
            for suite in options.suites or suites
        ]
        return 0 if replay(options.build, folder) and all(made) else 1


if __name__ == "__main__":
    sys.exit(main())
