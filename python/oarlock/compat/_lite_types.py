"""Paddle-Lite's enumerations, and its `Place`."""

import enum


class TargetType(enum.IntEnum):
    Unk = 0
    Host = 1
    X86 = 2
    ARM = 4
    OpenCL = 5
    Any = 6
    FPGA = 7
    XPU = 9
    BM = 10
    MLU = 11
    RKNPU = 12
    APU = 13
    HUAWEI_ASCEND_NPU = 14
    IMAGINATION_NNA = 15
    INTEL_FPGA = 16
    Metal = 17
    NNAdapter = 18


CPU_TARGETS = (TargetType.Host, TargetType.X86, TargetType.ARM, TargetType.Any)
GPU_TARGETS = (TargetType.OpenCL, TargetType.Metal)


class PrecisionType(enum.IntEnum):
    Unk = 0
    FP32 = 1
    INT8 = 2
    INT32 = 3
    Any = 4
    FP16 = 5
    BOOL = 6
    INT64 = 7
    INT16 = 8
    UINT8 = 9
    FP64 = 10


class DataLayoutType(enum.IntEnum):
    Unk = 0
    NCHW = 1
    Any = 2
    NHWC = 3
    ImageDefault = 4
    ImageFolder = 5
    ImageNW = 6
    MetalTexture2DArray = 7
    MetalTexture2D = 8


class PowerMode(enum.IntEnum):
    LITE_POWER_HIGH = 0
    LITE_POWER_LOW = 1
    LITE_POWER_FULL = 2
    LITE_POWER_NO_BIND = 3
    LITE_POWER_RAND_HIGH = 4
    LITE_POWER_RAND_LOW = 5


class CLPrecisionType(enum.IntEnum):
    CL_PRECISION_AUTO = 0
    CL_PRECISION_FP32 = 1
    CL_PRECISION_FP16 = 2


class CLTuneMode(enum.IntEnum):
    CL_TUNE_NONE = 0
    CL_TUNE_RAPID = 1
    CL_TUNE_NORMAL = 2
    CL_TUNE_EXHAUSTIVE = 3


class Place:
    def __init__(
        self,
        target: TargetType,
        percision: PrecisionType = PrecisionType.FP32,  # So spelt in Paddle-Lite.
        layout: DataLayoutType = DataLayoutType.NCHW,
        device: int = 0,
    ) -> None:
        self._target = TargetType(target)
        self._precision = PrecisionType(percision)
        self._layout = DataLayoutType(layout)
        self._device = device

    def is_valid(self) -> bool:
        return all((self._target, self._precision, self._layout))
