"""Writes lite/convert/paddle_ops.inc from the op definitions of PaddlePaddle 2.6.

Run it with that version of Paddle installed, after adding an op:
    python tools/generate/make_paddle_ops_table.py build/bin/oarlock
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from paddle.base import core, framework
from paddle.base.proto import framework_pb2

TABLE = Path(__file__).resolve().parents[2] / "lite/convert/paddle_ops.inc"
HEADING = (
    "// Written by tools/generate/make_paddle_ops_table.py from PaddlePaddle 2.6's op definitions."
)

WRITTEN_TOO = {"conditional_block", "depthwise_conv2d", "select_input", "shuffle_channel", "while"}
WRITTEN_TOO |= {f"{m}_interp" for m in ("bicubic", "bilinear", "linear", "nearest", "trilinear")}
WRITTEN_TOO |= {"quantize_linear", "dequantize_linear"}
# Tensor arrays are values in the graph, but variables changed in place in Paddle.
NOT_WRITTEN = {"lod_array_length", "read_from_array", "tensor_array_to_tensor", "write_to_array"}
# Paddle 2.6 computes its residuals outside the op.
NOT_WRITTEN |= {"lstsq"}
BOOKKEEPING = {"op_callstack", "op_device", "op_namescope", "op_role", "op_role_var"}
BOOKKEEPING |= {"with_quant_attr", "use_mkldnn", "use_cudnn", "mkldnn_data_type"}
# Paddle 2.6 has dropped these, but Paddle-Lite and older tools read them.
FORMER_ATTRS = {
    "hard_swish": ["threshold:FLOAT=6", "scale:FLOAT=6", "offset:FLOAT=3"],
    "relu6": ["threshold:FLOAT=6"],
    "swish": ["beta:FLOAT=1"],
}


def slots(variables: Any) -> str:
    return " ".join(v.name + ("?" if v.dispensable else "") for v in variables)


def text_of(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(text_of, value))
    if isinstance(value, float):
        return f"{value:.9g}"
    return str(int(value) if isinstance(value, bool) else value)


def attrs(proto: Any) -> str:
    defaults = core.get_op_attrs_default_value(proto.type.encode())
    words = []
    for attr in proto.attrs:
        kind = framework_pb2.AttrType.Name(attr.type)
        if attr.name in BOOKKEEPING or kind == "STRINGS":
            continue
        default = "=" + text_of(defaults[attr.name]) if attr.name in defaults else ""
        words.append(f"{attr.name}:{kind}{'@' if attr.support_tensor else ''}{default}")
    return " ".join(words + FORMER_ATTRS.get(proto.type, []))


def main(oarlock: str) -> None:
    listing = json.loads(subprocess.check_output([oarlock, "ops", "--json"]))
    wanted = ({op["type"] for op in listing["kernels"]} | WRITTEN_TOO) - NOT_WRITTEN
    lines = [HEADING]
    for proto in sorted(framework.get_all_op_protos(), key=lambda proto: proto.type):
        if proto.type in wanted:
            fields = [proto.type, slots(proto.inputs), slots(proto.outputs), attrs(proto)]
            lines.append("{" + ", ".join(map(json.dumps, fields)) + "},")
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
