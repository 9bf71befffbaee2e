"""The latencies as an SVG chart."""

from html import escape

from .report import Sheet, engines_of, figures, number, thread_count
from .workloads import ENGINES

PALETTE = ["#0b62c4", "#8dbcee", "#e69f00", "#009e73", "#cc79a7", "#888888", "#d55e00"]
COLOURS = dict(zip(ENGINES, PALETTE, strict=True))
WIDTH = 860
LABELS = 220  # The width left of the bars.
LONGEST = 560
BAR = 12
LEGEND_STEP = 38
LETTER = 7


def _text(x: float, y: float, text: str, size: int, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}" text-anchor="{anchor}">{escape(text)}</text>'  # noqa: E501


def _box(x: float, y: float, width: float, colour: str, height: int = BAR - 2) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def chart(sheet: Sheet, threads: int) -> str:
    """A bar's length is the engine's speed, as a share of the fastest on that model."""
    title = f"Speed beside the fastest engine on each model, {thread_count(threads)}"
    parts = [_text(10, 22, f"{title} (longer is faster)", 15)]
    engines = engines_of(sheet, ENGINES)
    x = 10
    for engine in engines:
        parts += [_box(x, 36, BAR, COLOURS[engine]), _text(x + BAR + 4, 45, engine.title, 12)]
        x += LEGEND_STEP + LETTER * len(engine.title)
    y = 64
    for workload, row in sheet.items():
        times = figures({engine: row[engine] for engine in engines}, lambda run: run.median_ms)
        parts.append(_text(LABELS - 10, y + BAR * len(engines) / 2 + 3, workload.model, 12, "end"))
        for engine in engines:
            length, label = 0.0, f"{engine.title} fails"
            if engine in times:
                length = LONGEST * min(times.values()) / times[engine]
                label = f"{number(times[engine])} ms"
            parts.append(_box(LABELS, y, length, COLOURS[engine]))
            parts.append(_text(LABELS + length + 4, y + BAR - 3, label, 10))
            y += BAR
        y += BAR
    return _picture(title, parts, y)


def panels(title: str, figures: dict[str, dict[str, float]]) -> str:
    """Side by side, a chart for each figure, which has a value for each engine. Ours is first."""
    left, step, line = 195, 220, 28
    parts = [_text(10, 24, title, 16)]
    engines = list(next(iter(figures.values())))
    for row, engine in enumerate(engines):
        parts.append(_text(left - 10, 80 + row * line, engine, 14, "end"))
    for column, (heading, values) in enumerate(figures.items()):
        x = left + column * step
        parts.append(_text(x, 55, heading, 13))
        for row, engine in enumerate(engines):
            y, length = 65 + row * line, (step - 65) * values[engine] / max(values.values())
            parts.append(_box(x, y, length, "#aab2bb" if row else COLOURS[ENGINES[0]], 20))
            parts.append(_text(x + length + 5, y + 15, number(values[engine]), 13))
    return _picture(title, parts, 72 + len(engines) * line)


def _picture(title: str, parts: list[str], height: int) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        f' font-family="sans-serif" role="img">\n<title>{escape(title)}</title>\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
