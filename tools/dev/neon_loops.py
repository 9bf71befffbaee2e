#!/usr/bin/env python3
"""Lists the NEON kernels' inner loops, with their spills and llvm-mca's estimate of their speed.

usage: neon_loops.py aarch64|armv7

It reads the objects that tools/release/build.sh has made for that target, and needs LLVM 22.
The status is 1 if a loop of the matrix product spills.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNELS = ["gemm", "depthwise", "planar_conv", "thin_products", "attention"]
FEWEST_FMAS = 8
FMAS_A_CYCLE = 2  # Of whole vectors, in LLVM's models of both cores.
ITERATIONS = 100


@dataclass(frozen=True)
class Target:
    triple: str
    core: str
    fma: str
    spill: str


TARGETS = {
    "aarch64": Target("aarch64", "neoverse-n1", r"fml[as]\b", r"(ld|st)u?[rp]\s+[qds]\d.*\[sp"),
    "armv7": Target("thumbv7", "cortex-a57", r"v(fm|ml)[as]\.f32\s+q", r"v(ld|st).*\[?sp"),
}


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str
    jumps_to: int | None


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def functions(path: Path) -> Iterator[tuple[str, list[Instruction]]]:
    listing = output_of("llvm-objdump-22", "-d", "-C", "--no-show-raw-insn", path)
    for block in listing.split("\n\n"):
        name = re.match(r"[0-9a-f]+ <.*?N_NEON_WITHOUT_AES::(?:\(.*?\)::)?(\w+(?:<.*?>)?)\(", block)
        if not name:
            continue
        code = []
        for address, text in re.findall(
            r"^\s*([0-9a-f]+):\s+(.*?)(?:\s+(?://|@).*)?$", block, re.M
        ):
            jump = re.search(r"0x([0-9a-f]+) <", text)
            code.append(Instruction(int(address, 16), text, int(jump[1], 16) if jump else None))
        yield name[1], code


def inner_loops(code: list[Instruction]) -> Iterator[list[str]]:
    """The bodies of the loops that hold no other, as if none of their jumps were taken."""
    ends = [line for line in code if line.jumps_to is not None and line.jumps_to < line.address]
    for end in ends:
        span = range(end.jumps_to or 0, end.address)
        if not any(other.address in span for other in ends):
            yield [line.text for line in code if line.address in span and line.jumps_to is None]


def cycles(body: list[str], target: Target) -> float:
    flags = [f"-mtriple={target.triple}", f"-mcpu={target.core}", f"-iterations={ITERATIONS}"]
    # Without its jump, a conditional block of Thumb code may be incomplete.
    flags.append("-skip-unsupported-instructions=parse-failure")
    report = output_of("llvm-mca-22", *flags, given="\n".join(body))
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def main() -> int:
    if len(sys.argv) != 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    target = TARGETS[sys.argv[1]]
    objects = ROOT / f"build-{sys.argv[1]}/lite/delegates/simd/CMakeFiles/oarlock_simd.dir/kernels"
    print(f"| loop | FMAs | instructions | spills | cycles on {target.core} | of the FMA peak |")
    print("|---|--:|--:|--:|--:|--:|")
    product_spills = 0
    for kernel in KERNELS:
        for name, code in functions(objects / f"{kernel}.cc.o"):
            for body in inner_loops(code):
                fmas, spills = (
                    sum(bool(re.match(pattern, line)) for line in body)
                    for pattern in (target.fma, target.spill)
                )
                if fmas < FEWEST_FMAS:
                    continue
                took = cycles(body, target)
                share = fmas / FMAS_A_CYCLE / took
                cells = [f"{kernel} {name}", fmas, len(body), spills, f"{took:.1f}", f"{share:.0%}"]
                print("|", " | ".join(map(str, cells)), "|")
                product_spills += spills if kernel == "gemm" else 0
    return int(product_spills > 0)


if __name__ == "__main__":
    sys.exit(main())
