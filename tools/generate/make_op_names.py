"""Writes tests/data/op_names.txt: the two names of each op that both PaddlePaddle 2.6 and 3 have.

Run it with Paddle 2.6 installed, and name the folder of Paddle 3's package:
    python tools/generate/make_op_names.py ENVIRONMENT/lib/python3.11/site-packages/paddle
"""

import re
import sys
from pathlib import Path

from paddle.base import core, framework

TABLE = Path(__file__).resolve().parents[2] / "tests/data/op_names.txt"
HEADER = Path("include") / "paddle/fluid/pir/dialect/operator/ir/pd_op.h"  # In the package.

# Paddle 3 names an op after its kernel, except for these.
RENAMED = {"determinant": "det", "slogdeterminant": "slogdet", "lookup_table": "embedding"}
RENAMED |= {"lod_array_length": "array_length", "write_to_array": "array_write"}
# Paddle 3 uses these names for other ops.
REUSED = {"crop", "expand", "expand_as", "fill", "flatten", "generate_proposals", "isinf", "isnan"}
REUSED |= {"one_hot", "rms_norm"}
# These mark inputs, or only Paddle's executor adds them.
NOT_COMPUTING = {"data", "feed", "full_int_array", "transfer_dtype"}


def main(package: str) -> None:
    defined = set(re.findall(r'"pd_op\.(\w+?)_?"', Path(package, HEADER).read_text()))
    lines = []
    for old in sorted(proto.type for proto in framework.get_all_op_protos()):
        known = [name for name in (core._get_phi_kernel_name(old), old) if name in defined]
        new = RENAMED.get(old, known[0] if known else "")
        if new and old not in REUSED | NOT_COMPUTING:
            lines.append(f"{old} {new}\n")
    TABLE.write_text("".join(lines))


if __name__ == "__main__":
    main(sys.argv[1])
