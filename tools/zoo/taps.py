"""Gives a JSON program more outputs, called taps, along its whole depth.

A decision is an op that turns real numbers into indices, integers or truths, such as topk. Where
two of its numbers nearly tie, the last bit decides, and all that follows differs between engines.
So each decision is tapped with its operands, and `impose` gives the later ops a chosen result.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

RANKINGS = {"topk", "argsort", "argmax", "argmin"}
COMPARISONS = {"greater_than", "greater_equal", "less_than", "less_equal"}
SOURCES = {"p", "data", "full", "full_int_array", "shape64"}
ELEMENT_TYPES = {"0.t_bool": "bool", "0.t_i32": "int32", "0.t_i64": "int64"}
UNUSED_ID = 10**8


@dataclass
class Decision:
    op: str
    result: int  # It and the operands are positions among the outputs.
    operands: list[int]
    axis: int = -1

    @property
    def input_name(self) -> str:
        return f"decision_{self.result}"


@dataclass
class Taps:
    labels: list[str] = field(default_factory=list)  # Of all outputs, the model's own included.
    decisions: list[Decision] = field(default_factory=list)


def main_block(program: Json) -> list[Json]:
    ops: list[Json] = program["program"]["regions"][0]["blocks"][0]["ops"]
    return ops


def op_type(op: Json) -> str:
    return str(op["#"]).split(".")[-1]


def attributes(op: Json) -> Json:
    """Each has its value under "D"."""
    return {attribute["N"]: attribute["AT"] for attribute in op["A"]}


def ops_of_type(program: Json, name: str) -> list[Json]:
    return [op for op in main_block(program) if op_type(op) == name]


def _with_bodies(ops: list[Json]) -> Iterator[Json]:
    for op in ops:
        yield op
        for region in op.get("regions", []):
            for block in region["blocks"]:
                yield from _with_bodies(block["ops"])


def _results(op: Json) -> list[Json]:
    return [op["O"]] if op_type(op) == "p" else list(op["O"])


def _is_tensor(value: Json) -> bool:
    return bool(value["TT"]["#"] == "0.t_dtensor")


def _is_real(value: Json) -> bool:
    return _is_tensor(value) and str(value["TT"]["D"][0]["#"]).startswith("0.t_f")


def _may_overwrite_operands(op: Json) -> bool:
    name = op_type(op)
    return name == "while" or (name.endswith("_") and name != "batch_norm_")


def _spread(items: list[Json], count: int) -> list[Json]:
    if len(items) <= count:
        return items
    return [items[(index + 1) * len(items) // count - 1] for index in range(count)]


def add_fetch(program: Json, value: Json) -> None:
    fetches = ops_of_type(program, "fetch")
    column, fetch = len(fetches), copy.deepcopy(fetches[0])
    fetch["I"] = [{"%": value["%"]}]
    fetch["O"] = [{"%": UNUSED_ID + column, "TT": value["TT"]}]
    attributes(fetch)["name"]["D"] = f"tap_{column}"
    attributes(fetch)["col"]["D"] = column
    main_block(program).append(fetch)


def add_taps(program: Json, count: int, only: str | None = None) -> Taps:
    """Taps `count` evenly spaced tensors, each decision, and the state that each loop leaves."""
    ops = main_block(program)
    values = {value["%"]: value for op in ops for value in _results(op)}
    makers = {value["%"]: op for op in ops for value in _results(op)}
    body = [op for op in ops if op_type(op) != "fetch"]
    read = {operand["%"] for op in body for operand in op.get("I", [])}
    overwritten = {x["%"] for op in body if _may_overwrite_operands(op) for x in op["I"]}
    fetches = ops_of_type(program, "fetch")
    taps = Taps([f"output {column}" for column in range(len(fetches))])

    def tap(value: Json) -> int:
        add_fetch(program, value)
        taps.labels.append(f"{op_type(makers[value['%']])} %{value['%']}")
        return len(taps.labels) - 1

    candidates = [
        value
        for op in body
        if op_type(op) not in SOURCES and only in (None, op_type(op))
        for value in _results(op)
        if value["%"] in read and value["%"] not in overwritten and _is_real(value)
    ]
    for value in _spread(candidates, count):
        tap(value)
    for op in body:
        name = op_type(op)
        if name == "while":
            for value in filter(_is_real, op["O"]):
                tap(value)
        elif name in RANKINGS or name in COMPARISONS or name == "cast":
            operands = [values[x["%"]] for x in op["I"][: 2 if name in COMPARISONS else 1]]
            result = op["O"][-1]
            if name in RANKINGS or (_is_real(operands[0]) and not _is_real(result)):
                decision = Decision(name, tap(result), [tap(operand) for operand in operands])
                if name in ("argmax", "argmin"):
                    decision.axis = int(attributes(makers[op["I"][1]["%"]])["value"]["D"])
                elif name in RANKINGS:
                    decision.axis = attributes(op)["axis"]["D"]
                taps.decisions.append(decision)
    return taps


def impose(program: Json, decisions: list[Decision]) -> None:
    """Gives the ops that read a decision an input instead. Its tap keeps the op's own result."""
    ops = main_block(program)
    fetches = ops_of_type(program, "fetch")
    template = ops_of_type(program, "data")[0]
    for decision in decisions:
        tap = fetches[decision.result]
        decided, value_type = tap["I"][0]["%"], tap["O"][0]["TT"]
        data = copy.deepcopy(template)
        data["O"] = [{"%": 2 * UNUSED_ID + decision.result, "TT": value_type}]
        element_type, shape = value_type["D"][:2]
        attributes(data)["name"]["D"] = decision.input_name
        attributes(data)["dtype"]["D"] = ELEMENT_TYPES[element_type["#"]]
        attributes(data)["shape"]["D"] = shape
        for op in _with_bodies(ops):
            for operand in op.get("I", []):
                if operand["%"] == decided and op is not tap:
                    operand["%"] = data["O"][0]["%"]
        ops.insert(ops.index(template), data)
