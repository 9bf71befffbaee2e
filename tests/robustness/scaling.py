"""Prints how the time to load, plan and run a model grows with its number of ops.

usage: scaling.py build/bin/oarlock [GRAPH ...]
"""

import resource
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SIZES = (5_000, 50_000)
SHAPE = (1, 4, 2, 2)
FLOAT32 = 5

Slots = dict[str, list[str]]
Attr = int | float | list[int]


def varint(number: int) -> bytes:
    if number < 128:
        return bytes([number])
    return bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | float | str | bytes) -> bytes:
    """A field of schema/oarlock_program.proto."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def attribute(name: str, value: Attr) -> bytes:
    if isinstance(value, list):
        return field(1, name) + field(2, 3) + b"".join(field(6, item) for item in value)
    kind = 1 if isinstance(value, float) else 0
    return field(1, name) + field(2, kind) + field(3 + kind, value)


class Program:
    """A protobuf program with the input "x"."""

    def __init__(self) -> None:
        self.block = bytearray()
        self.weights = bytearray()
        self.names = 0
        self.declare("x", SHAPE, persistable=False)
        self.add("feed", {}, {"Out": ["x"]}, col=0)

    def name(self) -> str:
        self.names += 1
        return f"v{self.names:07}"  # The weights' file is in the order of the names.

    def declare(self, name: str, shape: tuple[int, ...], *, persistable: bool) -> bytes:
        tensor = field(1, FLOAT32) + b"".join(field(2, dim) for dim in shape)
        kind = field(1, 7) + field(3, field(1, tensor))
        self.block += field(3, field(1, name) + field(2, kind) + field(3, persistable))
        return tensor

    def filter(self) -> str:
        name = self.name()
        tensor = self.declare(name, (4, 4, 1, 1), persistable=True)
        self.weights += struct.pack("<IQIi", 0, 0, 0, len(tensor)) + tensor
        self.weights += struct.pack("<16f", *[0.25] * 16)
        return name

    def add(self, kind: str, inputs: Slots, outputs: Slots, **attrs: Attr) -> None:
        parts = [field(3, kind), *(field(4, attribute(*item)) for item in attrs.items())]
        for number, slots in ((1, inputs), (2, outputs)):
            for slot, names in slots.items():
                parts.append(field(number, field(1, slot) + b"".join(field(2, n) for n in names)))
        self.block += field(4, b"".join(parts))

    def op(self, kind: str, inputs: Slots, slot: str = "Out", **attrs: Attr) -> str:
        out = self.name()
        self.add(kind, inputs, {slot: [out]}, **attrs)
        return out

    def conv(self, x: str) -> str:
        return self.op("conv2d", {"Input": [x], "Filter": [self.filter()]}, "Output")

    def branches(self, count: int) -> list[str]:
        return [self.op("scale", {"X": ["x"]}, scale=i + 2.0) for i in range(count)]


def chain(count: int, link: Callable[[str], str]) -> list[str]:
    last = "x"
    for _ in range(count):
        last = link(last)
    return [last]


def split(program: Program, count: int) -> list[str]:
    parts = [program.name() for _ in range(count)]
    tiled = program.op("tile", {"X": ["x"]}, repeat_times=[count, 1, 1, 1])
    program.add("split", {"X": [tiled]}, {"Out": parts}, axis=0, num=count)
    return [program.op("sum", {"X": [program.op("relu", {"X": [part]}) for part in parts]})]


def gaps(program: Program, count: int) -> list[str]:
    """Every other tensor dies at once, and those that follow are too large for the gaps."""
    small = program.branches(count // 2)
    first = program.op("sum", {"X": small[::2]})
    tiled = program.op("tile", {"X": [first]}, repeat_times=[2, 1, 1, 1])
    large = [program.op("scale", {"X": [tiled]}, scale=i + 2.0) for i in range(count // 2)]
    return [program.op("sum", {"X": large}), program.op("sum", {"X": small[1::2]})]


# Each adds about `n` ops to the program, and returns its outputs.
GRAPHS: dict[str, Callable[[Program, int], list[str]]] = {
    "activations": lambda p, n: chain(n, lambda x: p.op("tanh", {"X": [x]})),
    "convolutions": lambda p, n: chain(n, p.conv),
    "residuals": lambda p, n: chain(
        n // 2, lambda x: p.op("elementwise_add", {"X": [p.conv(x)], "Y": ["x"]})
    ),
    "partitions": lambda p, n: chain(n // 2, lambda x: p.op("flip", {"X": [p.conv(x)]}, axis=[1])),
    "outputs": lambda p, n: p.branches(n // 2),
    "concat": lambda p, n: [p.op("concat", {"X": [p.conv("x") for _ in range(n)]}, axis=1)],
    "sum": lambda p, n: [p.op("sum", {"X": p.branches(n)})],
    "split": split,
    "gaps": gaps,
}


def cpu_seconds(oarlock: str, graph: str, size: int) -> float:
    program = Program()
    for column, output in enumerate(GRAPHS[graph](program, size)):
        program.add("fetch", {"X": [output]}, {}, col=column)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.pdmodel").write_bytes(field(1, field(1, 0) + program.block))
        if program.weights:
            Path(folder, "m.pdiparams").write_bytes(program.weights)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [oarlock, "bench", folder, "--repeats", "1", "--warmup", "0"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    for graph in sys.argv[2:] or GRAPHS:
        times = [f"{1000 * cpu_seconds(sys.argv[1], graph, size):.0f} ms" for size in SIZES]
        print("|", " | ".join([graph, *times]), "|", flush=True)


if __name__ == "__main__":
    main()
