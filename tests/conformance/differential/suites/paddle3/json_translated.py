"""Old ops that reach a JSON model only when PaddlePaddle 3 translates an old program."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle.base import core

from differential.case import Case, Recipe, Run, Sequences, Tensor
from differential.json_program import compact
from differential.static_graph import append_op
from differential.values import f32, i32, i64, integers, reals


def _dense(tensor: Tensor) -> Any:
    dense = core.DenseTensor()
    dense.set(tensor.array if isinstance(tensor, Sequences) else tensor, paddle.CPUPlace())
    if isinstance(tensor, Sequences):
        dense.set_lod([list(tensor.lod)])
    return dense


def translated(
    op_type: str, inputs: Mapping[str, Tensor], attrs: Mapping[str, Any], outputs: str = "Out"
) -> Recipe:
    """The inputs "W.0" and "W.1" make the list W."""

    def make() -> Case:
        with paddle.pir_utils.OldIrGuard():
            main = paddle.static.Program()
            with paddle.static.program_guard(main), paddle.utils.unique_name.guard():
                slots: dict[str, list[Any]] = {}
                for slot, tensor in inputs.items():
                    array = tensor.array if isinstance(tensor, Sequences) else tensor
                    levels = int(isinstance(tensor, Sequences))
                    fed = paddle.static.data(slot, array.shape, array.dtype, levels)
                    slots.setdefault(slot.partition(".")[0], []).append(fed)
                names = [result.name for result in append_op(op_type, slots, attrs, outputs)]
            feed = {slot: _dense(tensor) for slot, tensor in inputs.items()}
            executor = paddle.static.Executor(paddle.CPUPlace())
            results = executor.run(main, feed=feed, fetch_list=names, return_numpy=False)
            paddle.static.io.prepend_feed_ops(main, list(inputs))
            paddle.static.io.append_fetch_ops(main, names)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            core.serialize_pir_program(paddle.pir.translate_to_pir(main.desc), str(path))
            return Case(
                compact(path.read_bytes()), b"", [Run(inputs, [np.array(x) for x in results])]
            )

    return Recipe(op_type, make, record=True)


def cases() -> Iterator[Recipe]:
    def steps(width: int) -> Sequences:
        return Sequences(reals(3, width), [0, 1, 3])

    sizes = {"anchor_sizes": [8.0], "aspect_ratios": [0.5], "variances": [0.1] * 4}
    yield translated("anchor_generator", {"Input": reals(1, 1, 2, 2)}, sizes, "Anchors Variances")
    boxes = Sequences(9 * reals(2, 4), [0, 2])
    yield translated("box_clip", {"Input": boxes, "ImInfo": f32([[8, 6, 1]])}, {}, "Output")
    proposals = {
        "MultiLevelRois": reals(3, 4),
        "MultiLevelScores": reals(3, 1),
        "MultiLevelRoIsNum": i32([2, 1]),
    }
    yield translated("collect_fpn_proposals", proposals, {"post_nms_topN": 2}, "FpnRois RoisNum")
    tags = {"Emission": reals(1, 3, 2), "Transition": reals(4, 2), "Length": i64([3])}
    yield translated("crf_decoding", tags, {}, "ViterbiPath")
    tokens = {"Input": i32([[1, 1, 0, 2]]), "InputLength": i32([[4]])}
    yield translated("ctc_align", tokens, {"padding_value": 7}, "Output OutputLength")
    yield translated("gru", {"Input": steps(6), "Weight": reals(2, 6)}, {}, "Hidden")
    cell = {"Input": reals(1, 6), "HiddenPrev": reals(1, 2), "Weight": reals(2, 6)}
    yield translated("gru_unit", cell, {}, "Hidden")
    memory = {"Input": steps(8), "Weight": reals(2, 8), "Bias": reals(1, 14)}
    yield translated("lstm", memory, {}, "Hidden Cell")
    yield translated("im2sequence", {"X": reals(1, 1, 3, 3)}, {"kernels": [2, 2]})
    ids = integers(2, 1, low=0, high=3)
    yield translated("lookup_table_dequant", {"W": reals(3, 3), "Ids": ids}, {})
    yield translated("lrn", {"X": reals(1, 3, 1, 2)}, {"n": 3, "alpha": 0.5})
    yield translated("lod_reset", {"X": reals(3, 1)}, {"target_lod": [0, 1, 3]})
    window = {"contextLength": 2, "contextStart": -1}
    yield translated("sequence_conv", {"X": steps(2), "Filter": reals(4, 1)}, window)
    yield translated("sequence_expand", {"X": reals(2, 2), "Y": steps(1)}, {})
    yield translated("sequence_pool", {"X": steps(2)}, {"pooltype": "SUM"})
    yield translated("sequence_softmax", {"X": steps(1)}, {})
    yield translated("row_conv", {"X": steps(2), "Filter": reals(2, 2)}, {})
    layers = {"W.0": reals(3, 2), "W.1": reals(2, 2), "Bias.0": reals(1, 2), "Bias.1": reals(1, 2)}
    yield translated("fusion_repeated_fc_relu", {"X": reals(4, 3), **layers}, {})
