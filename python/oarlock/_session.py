import copy
from typing import Any

from . import _native
from ._arrays import Array, Tensor
from ._errors import InvalidInputError
from ._model import Model, Source, to_model_for_session
from ._options import Option, is_main_thread, to_integer, to_options
from ._reports import OpId, Step
from ._tensors import Inputs, Lod, Out, Targets, to_tensors, to_tensors_and_pictures


class Session:
    """Runs a model, which may be given as anything that Model() takes alone.

    `num_threads` is lowered to the cores that the process is allowed, and 0 asks for all of those.
    A run that takes longer than `time_limit_ms` raises CancelledError; 0 sets no limit.
    A `seed` other than 0 makes the random ops repeatable.
    Further `options` have the names of the command line's flags, such as `use_xnnpack=True`, and
    delegates are applied in their order. `use_vulkan=True` asks for a GPU, and `vulkan_device` for
    one of list_devices(); if that fails, the model runs on the CPU after a RuntimeWarning.
    Threads that share a session take turns; give each a clone() to run them side by side.

    A pickle holds the model, the options and the state, so its next run is this session's.
    """

    def __init__(
        self,
        model: Model | Source,
        num_threads: int = 1,
        *,
        time_limit_ms: int = 0,
        seed: int = 0,
        **options: Option,
    ) -> None:
        self._options = to_options(
            {"num_threads": num_threads, "time_limit_ms": time_limit_ms, "seed": seed, **options}
        )
        self._model = to_model_for_session(model, self._options)
        self._native = _native.Session(self._model._native, self._options)

    @property
    def model(self) -> Model:
        return self._model

    @property
    def num_threads(self) -> int:
        """How many threads a run uses, which may be fewer than were asked for."""
        return self._native.num_threads()

    def clone(self) -> "Session":
        """Returns a session that shares this one's packed weights, and has the initial state."""
        clone = copy.copy(self)
        clone._native = self._native.clone()
        return clone

    def run(self, inputs: Inputs, lod: Lod = None, *, out: Out = None) -> list[Array]:
        """Returns arrays in the order of `model.outputs`. Other threads run meanwhile.

        `inputs` is a dict by name, a list in the order of `model.inputs`, or the only input. Each
        is an array, a DLPack tensor or Pictures. It is never written, but may be read in place
        until the call returns. `lod` gives, for an input that holds sequences, where each starts
        and then the total. `out` gives arrays for results, in the forms of `inputs`; other results
        are new.
        """
        return self._run(inputs, lod, out)[0]

    def run_with_lod(
        self, inputs: Inputs, lod: Lod = None, *, out: Out = None
    ) -> list[tuple[Array, list[int]]]:
        """As run(), but pairs each output with its LoD, which is empty for an ordinary tensor."""
        return list(zip(*self._run(inputs, lod, out), strict=True))

    def profile(self, inputs: Inputs, lod: Lod = None, *, repeats: int = 10) -> list[Step]:
        """Times each step in `repeats` runs, after one to warm up. The session's state stays."""
        repeats = to_integer("repeats", repeats)
        if repeats < 1:
            raise InvalidInputError(f"repeats must be at least 1, not {repeats}")
        tensors = to_tensors(inputs, lod, self._model.inputs)
        return [
            Step(
                *step[:6],
                input_shapes=tuple(map(tuple, step[6])),
                output_shapes=tuple(map(tuple, step[7])),
                ops=tuple(dict.fromkeys(OpId(*op) for op in step[8] if op is not None)),
            )
            for step in _native.profile(self._native, tensors, repeats, is_main_thread())
        ]

    def cancel(self) -> None:
        """Makes the run that is under way raise CancelledError. Later runs are not affected."""
        self._native.cancel()

    def reset_state(self) -> None:
        """Gives the persistable variables that runs have written the file's values again."""
        self._native.reset_state(is_main_thread())

    def shrink(self) -> None:
        """Returns the working memory to the system. The packed weights and the state stay."""
        self._native.shrink(is_main_thread())

    def _run(self, inputs: Inputs, lod: Lod, out: Out) -> tuple[list[Array], list[list[int]]]:
        tensors, pictures = to_tensors_and_pictures(inputs, lod, self._model.inputs)
        targets = Targets(out, self._model.outputs)
        outputs = self._native.run(tensors, pictures, targets.destinations(), is_main_thread())
        return targets.collect(outputs), [output[2] for output in outputs]

    def __copy__(self) -> "Session":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> tuple[dict[str, Any], list[Tensor], int]:
        members = {name: value for name, value in vars(self).items() if name != "_native"}
        return members, *self._native.save_state(is_main_thread())

    def __setstate__(self, state: tuple[dict[str, Any], list[Tensor], int]) -> None:
        members, variables, seed = state
        vars(self).update(members)
        self._native = _native.Session(self._model._native, self._options)
        self._native.restore_state(variables, seed, is_main_thread())
