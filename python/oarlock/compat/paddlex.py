"""Importing this module gives PaddleX the engine "oarlock", which leaves `import paddle` alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from paddlex.inference.models import bindings
from paddlex.inference.models.engines import RunnerEngine
from paddlex.inference.models.runners.inference_runner import InferenceRunner
from paddlex.inference.models.utils.model_paths import get_model_paths

import oarlock

from .._arrays import Array
from ._common import load_model, open_session, run_session
from ._gpu import gpu_of, gpu_options, to_place

__all__: list[str] = []

_ENGINE = "oarlock"


class _Runner(InferenceRunner):
    def __init__(self, session: oarlock.Session) -> None:
        self._session = session

    def __call__(self, x: Sequence[Array]) -> list[Array]:
        """PaddleX gives the inputs in the order of their names."""
        names = [port.name for port in self._session.model.inputs]
        if len(x) == len(names):
            x = [x[sorted(names).index(name)] for name in names]
        return [array for array, _ in run_session(self._session, x)]

    def close(self) -> None:
        self._session.shrink()


class _Engine(RunnerEngine):
    """Its `engine_config` holds the keywords of a Session. Deriving the class registers it."""

    entities = name = _ENGINE

    def get_supported_model_formats(self) -> tuple[str]:
        return ("paddle",)

    def prepare_config_dict(
        self, raw: dict[str, Any], *, model_name: str | None = None, device: str | None = None
    ) -> dict[str, Any]:
        # Of several devices, as in "gpu:0,1", a model takes the first.
        place = to_place(device.lower().partition(",")[0]) if device else None
        return {**gpu_options(gpu_of(place)), **raw}

    def build_runner(
        self, *, model_dir: Path, engine_config: dict[str, Any], **unused: object
    ) -> _Runner:
        model = load_model(*get_model_paths(model_dir)["paddle"])
        return _Runner(open_session(model, **{"num_threads": 0, **engine_config}))

    def validate_runner(self, runner: InferenceRunner) -> None:
        if not isinstance(runner, _Runner):
            raise TypeError(f"the engine {_ENGINE} cannot use a {type(runner).__name__}")


def _known_models() -> Sequence[str]:
    """The registry lists its models only in its answer to an unknown one."""
    try:
        bindings.get_supported_engines("")
    except bindings.UnknownModelError as error:
        return list(error.known_models)
    raise AssertionError("PaddleX knows a model without a name")


for _model in _known_models():
    if _binding := bindings.try_get_binding(_model, "paddle_static"):
        bindings.register_predictor_binding_map(_binding.predictor, {_ENGINE: [_model]})
