"""Paddle-Lite's `Opt`, over `oarlock.convert`."""

import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Literal, NoReturn, TypeAlias

import oarlock

from ._common import FilePath, ignored, load_model, warn_once

Processor: TypeAlias = Literal["arm", "x86"]


def write_nb(model: oarlock.Model, path: FilePath, target: Processor) -> None:
    """Like Paddle-Lite, it adds the suffix even to a name that has it."""
    oarlock.convert(model, f"{os.fspath(path)}.nb", to="nb", target=target, overwrite=True)


def write_protobuf(model: oarlock.Model, folder: FilePath) -> None:
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        for file in oarlock.convert(model, Path(scratch, "model"), to="pb"):
            file.replace(Path(folder, "model" if file.suffix == ".pdmodel" else "params"))


def _warn_of_weights(what: str) -> None:
    warn_once(what, f"Oarlock's Opt does not write {what}, so the weights stay dense float32")


def _refuse(member: str, advice: str) -> NoReturn:
    raise oarlock.UnsupportedError(f"Opt.{member} is not offered by Oarlock; {advice}")


class Opt:
    """Converts a model in any format for Paddle-Lite 2.14 on an ARM or x86 processor."""

    def __init__(self) -> None:
        self._model_dir = self._model_file = self._param_file = self._output = ""
        self._model_type = "naive_buffer"
        self._target: Processor = "arm"

    def set_model_dir(self, folder: FilePath, /) -> None:
        self._model_dir = os.fspath(folder)

    def set_model_file(self, path: FilePath, /) -> None:
        self._model_file = os.fspath(path)

    def set_param_file(self, path: FilePath, /) -> None:
        self._param_file = os.fspath(path)

    def set_optimize_out(self, path: FilePath, /) -> None:
        self._output = os.fspath(path)

    def set_model_type(self, model_type: str, /) -> None:
        if model_type not in ("naive_buffer", "protobuf"):
            raise oarlock.InvalidInputError(
                f"the model type is naive_buffer or protobuf, not {model_type!r}"
            )
        self._model_type = model_type

    def set_valid_places(self, places: str, /) -> None:
        """Takes names such as "opencl,arm". The file is for the processor among them, or ARM."""
        names = places.replace(",", " ").split()
        if not names:
            raise oarlock.InvalidInputError("name at least one place, such as arm or x86")
        processors = [name[:3] for name in names if name.startswith(("arm", "x86"))]
        self._target = "x86" if processors[:1] == ["x86"] else "arm"
        if others := [name for name in names if name not in ("arm", "x86", "host")]:
            warn_once(
                "places",
                f"Oarlock's Opt writes no kernels for {others[0]}, so the file is for the "
                f"{self._target} processor alone",
            )

    def enable_fp16(self) -> None:
        _warn_of_weights("float16 kernels")

    def set_quant_model(self, is_wanted: bool, /) -> None:
        if is_wanted:
            _warn_of_weights("quantised weights")

    def set_sparse_model(self, is_wanted: bool, /) -> None:
        if is_wanted:
            _warn_of_weights("sparse weights")

    def run(self) -> None:
        if not self._output:
            raise oarlock.InvalidInputError("name the output with set_optimize_out()")
        if self._model_type == "protobuf":
            write_protobuf(self._load(), self._output)
        else:
            write_nb(self._load(), self._output, self._target)

    def run_optimize(
        self,
        model_dir: FilePath,
        model_file: FilePath,
        param_file: FilePath,
        model_type: str,
        valid_places: str,
        optimize_out: FilePath,
        /,
    ) -> None:
        self.set_model_dir(model_dir)
        self.set_model_file(model_file)
        self.set_param_file(param_file)
        self.set_model_type(model_type)
        self.set_valid_places(valid_places)
        self.set_optimize_out(optimize_out)
        self.run()

    def check_if_model_supported(self, print_ops: bool = True, /) -> None:
        """Raises UnsupportedError if run() would."""
        model = self._load()
        if print_ops:
            counts = Counter(op.type for block in model.blocks for op in block.ops)
            print("".join(f"{counts[name]:6} {name}\n" for name in sorted(counts)), end="")
        with tempfile.TemporaryDirectory() as scratch:
            write_nb(model, Path(scratch, "model"), self._target)

    def version(self) -> str:
        return f"Oarlock {oarlock.__version__}"

    def help(self) -> None:
        print(
            f"{self.version()} stands in for Paddle-Lite's Opt. It needs a model (model_dir, or "
            "model_file and param_file),\noptimize_out, and the place arm or x86. "
            "`oarlock convert` does the same from the shell."
        )

    def print_all_ops(self) -> NoReturn:
        _refuse("print_all_ops", "`oarlock ops` lists the ops")

    def set_modelset_dir(self, folder: FilePath, /) -> NoReturn:
        _refuse("set_modelset_dir", "convert each model by itself")

    def visualize_optimized_nb_model(self, model: FilePath, folder: FilePath, /) -> NoReturn:
        _refuse("visualize_optimized_nb_model", "`oarlock inspect --dot` draws a model")

    def _load(self) -> oarlock.Model:
        return load_model(self._model_file or self._model_dir, self._param_file)

    executablebin_help = help
    print_supported_ops = print_all_ops_in_md_dormat = display_kernels_info = print_all_ops
    set_quant_type = set_sparse_threshold = set_passes_internal = record_model_info = ignored
