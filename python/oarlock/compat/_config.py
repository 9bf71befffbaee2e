"""`paddle.inference.Config`, with the members of PaddlePaddle 2.6 and 3.3."""

import copy
import enum
import operator
import os
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import oarlock

from ._common import (
    FilePath,
    constant,
    first_bytes,
    ignored,
    load_model,
    open_session,
    warn_of_device,
)
from ._gpu import ask_for_gpu, gpu_options


class PrecisionType(enum.IntEnum):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


_GPU_PRECISIONS = {PrecisionType.Half: "float16", PrecisionType.Bfloat16: "bfloat16"}


class XpuConfig(SimpleNamespace):
    """Takes any setting, and means nothing in Oarlock."""

    device_id = 0
    l3_size = 0
    l3_autotune_size = 0


class PassBuilder:
    """Keeps a list of names. Oarlock's own passes have no switches."""

    def __init__(self) -> None:
        self._passes: list[str] = []

    def all_passes(self) -> list[str]:
        return list(self._passes)

    def set_passes(self, passes: Iterable[str]) -> None:
        self._passes = list(passes)

    def append_pass(self, name: str) -> None:
        self._passes.append(name)

    def insert_pass(self, index: int, name: str) -> None:
        self._passes.insert(index, name)

    def delete_pass(self, name: str) -> None:
        self._passes = [other for other in self._passes if other != name]

    def debug_string(self) -> str:
        return "Passes to apply:\n" + "".join(f"  - {name}\n" for name in self._passes)

    def analysis_passes(self) -> list[str]:
        return []

    append_analysis_pass = turn_on_debug = ignored


_DEFAULTS: dict[str, Any] = {
    "model_dir": "",
    "prog_file": "",
    "params_file": "",
    "threads": 1,
    "gpu": False,
    "opencl": False,
    "gpu_id": 0,
    "gpu_precision": PrecisionType.Float32,
    "tensorrt_precision": PrecisionType.Float32,
    "onednn": True,
    "onednn_bfloat16": False,
    "onednn_int8": False,
    "ir_optim": True,
    "new_ir": False,
    "quiet": False,
    "specify_input_name": False,
    "shape_range_info_path": "",
    "cache_dir": "",
}


def _reads(setting: str) -> Callable[["Config"], Any]:
    return lambda self: self._settings[setting]


def _sets(setting: str, value: bool) -> Callable[..., None]:
    return lambda self, *args, **kwargs: self._settings.update({setting: value})


def _switches(setting: str) -> Callable[..., None]:
    return lambda self, x=True: self._settings.update({setting: bool(x)})


def _takes_path(setting: str) -> Callable[["Config", FilePath], None]:
    return lambda self, path: self._settings.update({setting: os.fspath(path)})


def _asks_for(device: str) -> Callable[..., None]:
    return lambda *args, **kwargs: warn_of_device(device)


class Config:
    """Names a model. Only the settings for threads, the GPU, precision and the cache count.

    It takes nothing, another Config, or the arguments of set_model().
    """

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(
        self, model: "Config | FilePath | None" = None, params: FilePath | None = None, /
    ) -> None:
        self._settings = dict(_DEFAULTS)
        self._buffers: tuple[bytes, bytes] | None = None
        self._passes = PassBuilder()
        self._xpu_config = XpuConfig()
        if isinstance(model, Config):
            vars(self).update(copy.deepcopy(vars(model)))
        elif model is not None:
            self.set_model(model, params)

    def set_model(self, model: FilePath, params: FilePath | None = None, /) -> None:
        """Takes a folder, the program's and the weights' files, or a folder and their prefix."""
        self._buffers = None
        if params is None:
            self._settings.update(model_dir=os.fspath(model), prog_file="", params_file="")
            return
        if os.path.isdir(model):
            prefix = os.path.join(model, params)
            model = prefix + (".json" if os.path.exists(prefix + ".json") else ".pdmodel")
            params = prefix + ".pdiparams"
        self._settings.update(prog_file=os.fspath(model), params_file=os.fspath(params))

    def set_model_buffer(
        self, program: bytes | str, program_size: int, params: bytes | str, params_size: int, /
    ) -> None:
        self._buffers = first_bytes(program, program_size), first_bytes(params, params_size)

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def set_cpu_math_library_num_threads(self, threads: int, /) -> None:
        self._settings["threads"] = operator.index(threads)

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int = 100,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        """Without such a GPU there is a warning, and use_gpu() is false."""
        device_id = operator.index(device_id)
        self._settings["gpu"] = ask_for_gpu(device_id)
        if self.use_gpu():
            self._settings.update(gpu_id=device_id, gpu_precision=precision_mode)

    def enable_opencl(self) -> None:
        self._settings["opencl"] = ask_for_gpu(self.gpu_device_id())

    def disable_gpu(self) -> None:
        self._settings.update(gpu=False, opencl=False)

    def enable_tensorrt_engine(
        self,
        workspace_size: int = 0,
        max_batch_size: int = 1,
        min_subgraph_size: int = 3,
        precision_mode: PrecisionType = PrecisionType.Float32,
        *args: object,
        **kwargs: object,
    ) -> None:
        """Only its precision has an effect, and only on a GPU."""
        self._settings["tensorrt_precision"] = precision_mode
        if not self.use_gpu():
            warn_of_device("TensorRT")

    def pass_builder(self) -> PassBuilder:
        return self._passes

    def delete_pass(self, name: str, /) -> None:
        self._passes.delete_pass(name)

    def xpu_config(self) -> XpuConfig:
        return self._xpu_config

    def set_xpu_config(self, config: XpuConfig, /) -> None:
        self._xpu_config = config

    def enable_custom_device(self, device_type: str, *args: object, **kwargs: object) -> None:
        warn_of_device(f"the device {device_type!r}")

    def shape_range_info_collected(self) -> bool:
        return bool(self._settings["shape_range_info_path"])

    def summary(self) -> str:
        rows = {
            "engine": f"Oarlock {oarlock.__version__}",
            "model_dir": self.model_dir(),
            "model_file": self.prog_file(),
            "params_file": self.params_file(),
            "model_from_memory": str(self.model_from_memory()).lower(),
            "cpu_math_thread": self.cpu_math_library_num_threads(),
            "precision": self._precision(),
        }
        return "".join(f"{name:18}{value}\n" for name, value in rows.items() if value != "")

    def _gpu(self) -> int | None:
        return self._settings["gpu_id"] if self.use_gpu() or self.use_opencl() else None

    def _precision(self) -> str:
        if self._gpu() is not None:
            mode = self._settings["tensorrt_precision"] or self._settings["gpu_precision"]
            return _GPU_PRECISIONS.get(mode, "float32")
        is_narrow = self._settings["onednn"] and self._settings["onednn_bfloat16"]
        return "bfloat16" if is_narrow else "float32"

    def _open(self) -> oarlock.Session:
        sources = self._buffers or (self.prog_file() or self.model_dir(), self.params_file())
        return open_session(
            load_model(*sources),
            **gpu_options(self._gpu()),
            num_threads=max(self._settings["threads"], 1),
            precision=self._precision(),
            cache_dir=self._settings["cache_dir"],
        )

    set_optim_cache_dir = _takes_path("cache_dir")

    # Settings that are read back.
    model_dir = _reads("model_dir")
    prog_file, set_prog_file = _reads("prog_file"), _takes_path("prog_file")
    params_file, set_params_file = _reads("params_file"), _takes_path("params_file")
    cpu_math_library_num_threads = _reads("threads")
    use_gpu, use_opencl, gpu_device_id = _reads("gpu"), _reads("opencl"), _reads("gpu_id")
    enable_onednn = enable_mkldnn = _sets("onednn", True)
    disable_onednn = disable_mkldnn = _sets("onednn", False)
    onednn_enabled = mkldnn_enabled = _reads("onednn")
    enable_onednn_bfloat16 = enable_mkldnn_bfloat16 = _sets("onednn_bfloat16", True)
    enable_onednn_int8 = enable_mkldnn_int8 = _sets("onednn_int8", True)
    onednn_int8_enabled = mkldnn_int8_enabled = _reads("onednn_int8")
    ir_optim, switch_ir_optim = _reads("ir_optim"), _switches("ir_optim")
    new_ir_enabled, enable_new_ir = _reads("new_ir"), _switches("new_ir")
    glog_info_disabled, disable_glog_info = _reads("quiet"), _sets("quiet", True)
    specify_input_name = _reads("specify_input_name")
    switch_specify_input_names = _switches("specify_input_name")
    shape_range_info_path = _reads("shape_range_info_path")
    collect_shape_range_info = _takes_path("shape_range_info_path")

    # Other devices and engines stay off, as in a PaddlePaddle that was built without them.
    enable_xpu = _asks_for("an XPU")
    enable_ipu = _asks_for("an IPU")
    enable_dlnne = _asks_for("DLNNE")
    use_xpu = lite_engine_enabled = constant(False)
    onnxruntime_enabled = openvino_engine_enabled = use_feed_fetch_ops_enabled = constant(False)
    tensorrt_engine_enabled = tensorrt_dla_enabled = tensorrt_varseqlen_enabled = constant(False)
    tensorrt_dynamic_shape_enabled = tuned_tensorrt_dynamic_shape = constant(False)
    tensorrt_explicit_quantization_enabled = tensorrt_inspector_enabled = constant(False)
    trt_allow_build_at_runtime = constant(False)
    tensorrt_optimization_level = constant(3)
    tensorrt_precision_mode = constant(PrecisionType.Float32)
    xpu_device_id = constant(0)
    memory_pool_init_size_mb = constant(100)
    fraction_of_gpu_memory_for_pool = constant(0.0)

    # The tuning of those devices and engines.
    set_xpu_device_id = exp_enable_use_cutlass = ignored
    load_ipu_config = set_ipu_config = set_ipu_custom_info = ignored
    enable_onnxruntime = disable_onnxruntime = enable_ort_optimization = ignored
    enable_openvino_engine = enable_lite_engine = enable_cinn = ignored
    enable_tensorrt_dla = enable_tensorrt_explicit_quantization = ignored
    enable_tensorrt_inspector = enable_tensorrt_memory_optim = enable_tensorrt_varseqlen = ignored
    enable_tuned_tensorrt_dynamic_shape = set_trt_dynamic_shape_info = ignored
    exp_disable_tensorrt_dynamic_shape_ops = exp_disable_tensorrt_ops = ignored
    exp_disable_tensorrt_subgraph = exp_specify_tensorrt_subgraph_precision = ignored
    set_tensorrt_optimization_level = mark_trt_engine_outputs = ignored
    enable_low_precision_io = exp_sparse_conv_using_buffer = ignored
    exp_disable_mixed_precision_ops = exp_enable_mixed_precision_ops = ignored

    # The tuning of Paddle's own passes, executor and oneDNN.
    enable_custom_passes = set_optimization_level = switch_ir_debug = ignored
    enable_memory_optim = enable_new_executor = switch_use_feed_fetch_ops = enable_profile = ignored
    enable_save_optim_model = use_optimized_model = ignored
    set_onednn_cache_capacity = set_mkldnn_cache_capacity = set_onednn_op = set_mkldnn_op = ignored
    disable_onednn_fc_passes = disable_mkldnn_fc_passes = set_bfloat16_op = ignored
    enable_quantizer = set_dist_config = ignored

    def to_native_config(self) -> SimpleNamespace:
        return SimpleNamespace(
            model_dir=self.model_dir(),
            prog_file=self.prog_file(),
            param_file=self.params_file(),
            use_gpu=self.use_gpu(),
            use_xpu=False,
        )

    def _further_settings(self) -> "_AnySettings":
        return _AnySettings()

    nnadapter = quantizer_config = dist_config = _further_settings


class _AnySettings:
    """Takes any call, and returns itself so that calls can be chained."""

    def __getattr__(self, name: str) -> Callable[..., "_AnySettings"]:
        if name.startswith("_"):
            raise AttributeError(name)
        return constant(self)
