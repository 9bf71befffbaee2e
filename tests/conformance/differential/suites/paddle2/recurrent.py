"""Embeddings, recurrent layers and the decoding of their outputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from differential.case import Recipe
from differential.static_graph import Weight, append_op, op, program, weight
from differential.suites.paddle2._sweep import (
    BOTH,
    combinations,
    recording_one_in,
    sequences,
)
from differential.values import i32, i64, integers, reals

GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


def small(*shape: int, dtype: str = "float32") -> Weight:
    return Weight(reals(*shape, low=-0.6, high=0.6, dtype=dtype))


def embeddings() -> Iterator[Recipe]:
    table = {"W": Weight(reals(5, 3))}
    for attrs in ({}, {"padding_idx": 2}):
        yield op("lookup_table_v2", table | {"Ids": i64([[0, 2, 4], [2, 1, 3]])}, attrs)
        yield op(
            "lookup_table",
            table | {"Ids": sequences(i64([[4], [2], [0]]), 1, 2)},
            attrs,
        )
    yield op("lookup_table_v2", {"W": reals(4, 2, dtype="float64"), "Ids": i32([[3], [1]])})
    yield op("lookup_table_v2", table | {"Ids": i64(3)})
    levels = integers(3, 8, low=0, high=120, dtype="uint8").view("float32")
    packed = np.hstack([np.sort(reals(3, 2)), levels])
    yield op(
        "lookup_table_dequant",
        {"W": Weight(packed), "Ids": i64([[2], [0], [1]])},
        {"padding_idx": 1},
    )


def rnn(
    attrs: dict[str, Any],
    lengths: list[int] | None,
    hidden: int = 2,
    dtype: str = "float32",
) -> Recipe:
    steps, batch, width = 3, 2, hidden + 1
    directions = 2 if attrs["is_bidirec"] else 1
    cells, rows = attrs["num_layers"] * directions, GATES[attrs["mode"]] * hidden
    weights = []
    for cell in range(cells):
        columns = width if cell < directions else directions * hidden
        weights += [small(rows, columns, dtype=dtype), small(rows, hidden, dtype=dtype)]
    weights += [small(rows, dtype=dtype) for _ in range(2 * cells)]
    states = 2 if attrs["mode"] == "LSTM" else 1
    slots: dict[str, Any] = {
        "Input": reals(steps, batch, width, dtype=dtype),
        "PreState": [reals(cells, batch, hidden, dtype=dtype) for _ in range(states)],
        "WeightList": weights,
    }
    if lengths:
        slots["SequenceLength"] = i32(lengths)
    sizes = {"input_size": width, "hidden_size": hidden, "is_test": True}

    def build(*fed: Any) -> Any:
        inputs = {"Input": fed[0], "PreState": list(fed[1 : 1 + states])}
        inputs["WeightList"] = [weight(each.array) for each in weights]
        if lengths:
            inputs["SequenceLength"] = fed[-1]
        outputs = {"Out": 1, "State": states, "DropoutState": 1}
        return append_op("rnn", inputs, attrs | sizes, outputs)[:-1]

    fed = [
        slots["Input"],
        *slots["PreState"],
        *([slots["SequenceLength"]] if lengths else []),
    ]
    return program(f"rnn {dtype} {attrs} hidden={hidden} lengths={lengths}", build, fed)


def rnn_sweep() -> Iterator[Recipe]:
    for attrs in combinations(mode=list(GATES), num_layers=[1, 2, 3], is_bidirec=BOTH):
        yield rnn(attrs, [2, 3])
        yield rnn(attrs, None)
        yield rnn(attrs, [1, 0], dtype="float64")
        yield rnn(attrs, None, hidden=19)


def lod_cells() -> Iterator[Recipe]:
    slots: dict[str, Any]
    activations: list[dict[str, str]] = [
        {},
        {
            "gate_activation": "relu",
            "cell_activation": "identity",
            "candidate_activation": "sigmoid",
        },
    ]
    for attrs in combinations(use_peepholes=BOTH, is_reverse=BOTH):
        bias = small(1, 21 if attrs["use_peepholes"] else 12)
        slots = {
            "Input": sequences(reals(6, 12), 2, 3, 1),
            "Weight": small(3, 12),
            "Bias": bias,
        }
        for activation in activations:
            yield op("lstm", slots, attrs | activation, "Hidden Cell")
        yield op("lstm", slots | {"H0": reals(3, 3), "C0": reals(3, 3)}, attrs, "Hidden Cell")
    for attrs in combinations(origin_mode=BOTH, is_reverse=BOTH, activation=["tanh", "relu"]):
        slots = {"Input": sequences(reals(6, 9), 2, 3, 1), "Weight": small(3, 9)}
        yield op("gru", slots, attrs, "Hidden")
        yield op("gru", slots | {"H0": reals(3, 3), "Bias": small(1, 9)}, attrs, "Hidden")
    for attrs in combinations(origin_mode=BOTH, activation=[0, 2, 3]):
        slots = {
            "Input": reals(2, 9),
            "HiddenPrev": reals(2, 3),
            "Weight": small(3, 9),
            "Bias": small(1, 9),
        }
        yield op("gru_unit", slots, attrs, "Hidden Gate ResetHiddenPrev")


def decoders() -> Iterator[Recipe]:
    slots: dict[str, Any]
    moves = {"Transition": Weight(reals(6, 4))}
    slots = moves | {"Emission": sequences(reals(9, 4), 3, 0, 1, 5)}
    yield op("crf_decoding", slots)
    yield op(
        "crf_decoding",
        slots | {"Label": sequences(integers(9, 1, low=0, high=4), 3, 0, 1, 5)},
    )
    slots = moves | {"Emission": reals(3, 4, 4), "Length": i64([4, 0, 2])}
    yield op("crf_decoding", slots)
    yield op("crf_decoding", slots | {"Label": integers(3, 4, low=0, high=4)})
    for attrs in combinations(include_bos_eos_tag=BOTH):
        for lengths in ([5, 1, 3], [2, 0, 4]):
            slots = {
                "Input": reals(3, 5, 4),
                "Transition": reals(4, 4),
                "Length": i64(lengths),
            }
            yield op("viterbi_decode", slots, attrs, "Scores Path")
    tokens = i32([[0, 1, 1, 0, 1], [2, 2, 0, 0, 3]])
    for attrs in combinations(merge_repeated=BOTH):
        yield op("ctc_align", {"Input": sequences(tokens.reshape(-1, 1), 2, 4, 4)}, attrs)
        slots = {"Input": tokens.astype("int64"), "InputLength": i64([[5], [3]])}
        yield op(
            "ctc_align",
            slots,
            attrs | {"blank": 1, "padding_value": 7},
            "Output OutputLength",
        )
    yield op("ctc_align", {"Input": sequences(i32([[0], [0]]), 2)})
    for dtype in ("int32", "int64"):
        parents = integers(4, 2, 3, low=0, high=3, dtype=dtype)
        yield op("gather_tree", {"Ids": integers(4, 2, 3, dtype=dtype), "Parents": parents})


def cases() -> Iterator[Recipe]:
    yield from embeddings()
    yield from recording_one_in(13, rnn_sweep())
    yield from recording_one_in(5, lod_cells())
    yield from decoders()
