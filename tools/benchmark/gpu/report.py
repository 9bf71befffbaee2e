"""The results as Markdown."""

import math
from statistics import geometric_mean

from .engines import TITLES, VULKAN_PEERS, Method, Result


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def title(result: Result) -> str:
    on_cpu = result.engine.precision == "cpu"
    return TITLES[result.engine.family] + (" on the CPU" if on_cpu else "")


def cell(result: Result) -> str:
    if result.failure:
        return "fails"
    return f"{'' if result.is_right else 'wrong: '}{result.ms:.2f} ({result.error:.0e})"


def ratio(row: list[Result]) -> float | None:
    """Oarlock's time on the GPU over the faster Vulkan peer's. Only right results count."""
    times = {r.engine.family: r.ms for r in row if r.is_right and r.engine.precision != "cpu"}
    best = min(times.get(peer, math.inf) for peer in VULKAN_PEERS)
    return times["oarlock"] / best if "oarlock" in times and best < math.inf else None


def times(precision: str, results: list[Result]) -> str:
    rows: dict[str, list[Result]] = {}
    for result in results:
        if result.engine.precision.replace("cpu", "float32") == precision:
            rows.setdefault(result.network, []).append(result)
    if not rows:
        return ""
    titles = [title(result) for result in next(iter(rows.values()))]
    lines, ratios = [], []
    for network, row in rows.items():
        over_best = ratio(row)
        lines.append([network, *map(cell, row), f"{over_best:.2f}" if over_best else "-"])
        ratios += [over_best] if over_best else []
    if ratios:
        mean = f"{geometric_mean(ratios):.2f}"
        lines.append([f"geometric mean of {len(ratios)}", *[""] * len(titles), mean])
    header = ["network", *titles, "over the faster Vulkan peer"]
    return f"## In {precision}\n\n{table(header, lines)}"


def notes(results: list[Result]) -> str:
    lines = []
    for result in results:
        unusual = result.settings != result.engine.settings[0]
        settings = f"settings: {result.settings or 'plain'}" if unusual else ""
        if text := "; ".join(filter(None, [result.failure, settings, result.remark])):
            lines.append(f"- {result.network}, {result.engine.name}: `{text.replace('`', '')}`\n")
    return f"## Failures and remarks\n\n{''.join(lines)}" if lines else ""


def page(results: list[Result], method: Method, devices: str) -> str:
    engines = {f"- {title(result)}: {result.about}\n": None for result in results if result.about}
    parts = [
        "# Results of the GPU benchmark\n",
        f"Each figure is the median of {method.repeats} runs in ms, from the host's input to the "
        "host's output,\nwith the output's error in brackets. [The method](gpu.md) says more. "
        "The machine has these devices:\n",
        f"```\n{devices.strip()}\n```\n",
        "".join(engines),
        times("float32", results),
        times("float16", results),
        notes(results),
    ]
    return "\n".join(filter(None, parts))
