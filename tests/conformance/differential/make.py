"""Makes one suite's cases. Arguments: its module, its pack, and perhaps its recorded pack."""

import importlib
import sys
from pathlib import Path

from differential import values
from differential.case import encode

# Unless its recipe says otherwise, a larger case is left out of the recorded pack.
RECORDED_BYTES = 8192


def main(module: str, pack: str, recorded_pack: str = "") -> int:
    suite = module.rpartition(".")[2]
    values.seed(suite)
    cases: list[bytes] = []
    recorded: list[bytes] = []
    failures = 0
    for number, recipe in enumerate(importlib.import_module(module).cases()):
        name = f"{suite} {number}: {recipe.name}"
        try:
            case = encode(name, recipe.make())
        except Exception as error:  # Paddle raises many kinds; all are reported together.
            failures += 1
            reason = " ".join(str(error).split())[-400:]
            print(f"cannot make {name}: {type(error).__name__}: {reason}", file=sys.stderr)
            continue
        cases.append(case)
        if recipe.record or (recipe.record is None and len(case) <= RECORDED_BYTES):
            recorded.append(case)

    Path(pack).write_bytes(b"".join(cases))
    if recorded_pack and not failures:
        Path(recorded_pack).write_bytes(b"".join(recorded))
    print(f"{suite}: made {len(cases)} cases, {len(recorded)} of them for the recorded set")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
