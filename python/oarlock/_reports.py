"""What diff() and Session.profile() return."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class OpId:
    """Names an op of the file, which is `model.blocks[block].ops[index]`."""

    type: str
    block: int
    index: int


@dataclass(frozen=True)
class Step:
    """One call in a run, which does the work of the file's `ops`.

    `milliseconds` is the median over the runs, without the steps inside a loop or a branch, and
    `share` its part of the whole. `flops` counts a multiply-add as two.
    """

    type: str
    delegate: str
    milliseconds: float
    share: float
    flops: float
    output: str
    input_shapes: tuple[tuple[int, ...], ...]
    output_shapes: tuple[tuple[int, ...], ...]
    ops: tuple[OpId, ...]


@dataclass(frozen=True)
class TensorDiff:
    """A tensor that both sides compute. `output` is its index among the outputs, if it is one.

    The largest error is relative to the first side's largest value, and the mean error to its mean
    magnitude. Both are infinite if the shapes do not agree.
    """

    name: str
    other_name: str
    op: OpId | None
    other_op: OpId | None
    shape: tuple[int, ...]
    other_shape: tuple[int, ...]
    output: int | None
    largest_error: float
    mean_error: float
    cosine: float
    differs: bool


@dataclass(frozen=True)
class Diff:
    """`culprit` and `other_culprit` are the op at fault in each model, if there is a difference.

    One model is compared step by step, so that each error is its step's own. `end_to_end` then has
    each output's largest error in an ordinary run; for two models it is empty.
    """

    tensors: tuple[TensorDiff, ...]
    tolerance: float
    tolerance_on: Literal["largest_error", "mean_error"]
    culprit: OpId | None
    other_culprit: OpId | None
    end_to_end: tuple[float, ...]

    @property
    def first_difference(self) -> TensorDiff | None:
        return next((tensor for tensor in self.tensors if tensor.differs), None)

    @property
    def differs(self) -> bool:
        return self.first_difference is not None

    def __repr__(self) -> str:
        verdict = "no difference"
        if first := self.first_difference:
            verdict = f"first difference in {first.name!r}, from {self.culprit}"
        return f"<oarlock.Diff of {len(self.tensors)} tensors: {verdict}>"
