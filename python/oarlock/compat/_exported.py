"""Paddle's two other ways to run an exported model: `paddle.jit.load` and the static executor."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

import oarlock

from .._arrays import Array
from ._common import FilePath, ignored, load_model, open_session, refuse, run_session
from ._gpu import current_place, gpu_of, gpu_options, to_place
from ._tensor import Tensor


def _open(prefix: FilePath, names: Mapping[str, str | None], place: object) -> oarlock.Session:
    program, params = (names.get(key) for key in ("model_filename", "params_filename"))
    model = load_model(
        os.path.join(prefix, program) if program else prefix,
        os.path.join(prefix, params) if params else None,
    )
    return open_session(model, **gpu_options(gpu_of(place)))


class TranslatedLayer:
    """What `paddle.jit.load` returns. It always computes as after eval()."""

    training = False

    def __init__(self, path: FilePath, **configs: str | None) -> None:
        self._session = _open(path, configs, current_place())

    def forward(self, *inputs: Tensor | Array) -> Tensor | list[Tensor]:
        results = run_session(self._session, [np.asarray(tensor) for tensor in inputs])
        outputs = [Tensor(array) for array, _ in results]
        return outputs[0] if len(outputs) == 1 else outputs

    __call__ = forward
    eval = ignored

    def train(self) -> NoReturn:
        refuse("Training")


class InferenceProgram:
    def __init__(self, session: oarlock.Session) -> None:
        self._session = session


def load_inference_model(
    path_prefix: FilePath, executor: object, **kwargs: str | None
) -> list[Any]:
    """Returns the program, the names of its inputs, and its outputs."""
    session = _open(path_prefix, kwargs, getattr(executor, "place", None))
    model = session.model
    return [InferenceProgram(session), [port.name for port in model.inputs], list(model.outputs)]


class Executor:
    def __init__(self, place: object = None) -> None:
        self.place = current_place() if place is None else to_place(place)

    def run(
        self,
        program: InferenceProgram | None = None,
        feed: Mapping[str, Tensor | Array] | None = None,
        fetch_list: Sequence[oarlock.Port | str] | None = None,
        *,
        return_numpy: bool = True,
        scope: object = None,
        use_program_cache: bool = False,
    ) -> list[Array] | list[Tensor]:
        if not isinstance(program, InferenceProgram):
            refuse("Running a program that load_inference_model() did not return")
        model, feed = program._session.model, feed or {}
        if missing := [port.name for port in model.inputs if port.name not in feed]:
            raise oarlock.InvalidInputError(f"the feed lacks {missing}")
        results = run_session(program._session, [np.asarray(feed[p.name]) for p in model.inputs])
        by_name = {port.name: x for port, (x, _) in zip(model.outputs, results, strict=True)}
        targets = [fetch_list] if isinstance(fetch_list, str | oarlock.Port) else fetch_list or []
        names = [target if isinstance(target, str) else target.name for target in targets]
        if unknown := [name for name in names if name not in by_name]:
            raise oarlock.InvalidInputError(f"{unknown} are not among the outputs {list(by_name)}")
        return [by_name[n] for n in names] if return_numpy else [Tensor(by_name[n]) for n in names]

    close = ignored
