"""How far a result is from the expected one. Each error is to be held against `allowance`."""

import math

import numpy as np

from .catalogue import Array, Kind
from .taps import COMPARISONS, RANKINGS, Decision

# Of a tensor's largest magnitude. Sums in another order differ by about 1e-6 in each layer.
TOLERANCE = 1e-4
# A few tensors, such as a sharp picture sampled on a computed grid, move by nearly TOLERANCE in
# Paddle itself when the input changes in its last bit. They may be off by this many times as much.
SPREADS = 10
# An allowance above this would let real faults pass, so such a model is not built.
MOST_ALLOWANCE = 5e-3
# A detector's row starts with a class, a score and four sides.
SCORE, BOX_COLUMNS = 1, 6
# Masks add such numbers or larger ones. They say nothing of the scale of the other values.
MASKED = 1e4


def _alike(actual: Array, expected: Array) -> bool:
    return actual.shape == expected.shape and actual.dtype == expected.dtype


def _scale(expected: Array) -> float:
    magnitudes = np.abs(expected)
    return float(magnitudes.max(where=magnitudes < MASKED / 2, initial=0)) or 1.0


def error_of(actual: Array, expected: Array) -> float:
    """The largest difference, as a share of the largest magnitude. Integers must be equal."""
    if not _alike(actual, expected):
        return math.inf
    differs = actual != expected
    if not differs.any():
        return 0.0
    if expected.dtype.kind != "f":
        return math.inf
    wanted = expected[differs]
    with np.errstate(invalid="ignore"):
        errors = np.abs(actual[differs] - wanted) / np.maximum(np.abs(wanted), _scale(expected))
    return float(np.nan_to_num(errors.max(), nan=math.inf, posinf=math.inf))


def spread_of(again: Array, first: Array) -> float:
    """Between Paddle's results for two inputs that differ in the last bit."""
    spread = error_of(again, first) if first.dtype.kind == "f" else 0.0
    if allowance(spread) > MOST_ALLOWANCE:
        raise ValueError(f"rounding moves a tensor of the shape {first.shape} by {spread:.1e}")
    return spread


def allowance(spread: float = 0) -> float:
    return max(TOLERANCE, SPREADS * spread)


def decision_error(decision: Decision, actual: Array, expected: Array, *operands: Array) -> float:
    """How far from a tie the expected operands are, where the two results differ."""
    if not _alike(actual, expected):
        return math.inf
    differs = actual != expected
    if not differs.any():
        return 0.0
    x = operands[0]
    if decision.op in RANKINGS:
        axis = decision.axis
        if actual.ndim < x.ndim:
            actual, expected = np.expand_dims(actual, axis), np.expand_dims(expected, axis)
        repeats = (np.diff(np.sort(actual, axis), axis=axis) == 0).any()
        if repeats or actual.min() < 0 or actual.max() >= x.shape[axis]:
            return math.inf
        return error_of(np.take_along_axis(x, actual, axis), np.take_along_axis(x, expected, axis))
    if decision.op in COMPARISONS:
        edge = operands[1]
    elif expected.dtype == bool:
        edge = np.zeros_like(x)
    elif np.abs(actual - expected).max() > 1:
        return math.inf
    else:  # A cast cuts towards zero, so the edge is whichever integer lies farther out.
        edge = np.where(np.abs(actual) > np.abs(expected), actual, expected)
    return float(np.abs(x - edge)[differs].max()) / _scale(x)


def boxes_error(actual: Array, expected: Array) -> float:
    """Rows may come in any order, and one that ties with the last score may give way to another.

    Further columns hold the reading order, which changes with the order of tied queries.
    """
    if not _alike(actual, expected) or not np.isfinite(actual).all():
        return math.inf
    scales = np.array([1, _scale(expected[:, SCORE]), *[_scale(expected[:, 2:BOX_COLUMNS])] * 4])
    ours, theirs = actual[:, :BOX_COLUMNS] / scales, expected[:, :BOX_COLUMNS] / scales
    distances = np.abs(ours[:, None] - theirs[None]).max(axis=2)
    last = theirs[:, SCORE].min()
    strays = np.minimum(distances.min(axis=1), np.abs(ours[:, SCORE] - last))
    missing = np.minimum(distances.min(axis=0), theirs[:, SCORE] - last)
    return float(max(strays.max(), missing.max(), np.abs(ours - theirs)[:, SCORE].max()))


def outputs_error(kind: Kind, actual: list[Array], expected: list[Array]) -> float:
    """For a map of classes it is the share of the pixels that differ."""
    if len(actual) != len(expected) or not _alike(actual[0], expected[0]):
        return math.inf
    if kind == "boxes":
        first = boxes_error(actual[0], expected[0])
    elif kind == "classes":
        first = float(np.mean(actual[0] != expected[0]))
    else:
        first = error_of(actual[0], expected[0])
    return max([first, *map(error_of, actual[1:], expected[1:])])
