"""Asking for a GPU, through Oarlock's own API and through the stand-ins."""

import dataclasses
import os
import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import oarlock
from oarlock.compat import _common, _exported, _gpu, inference, lite

DIGITS = Path(__file__).parents[2] / "models" / "digits"
NB = DIGITS / "digits.nb"
SAMPLE = np.load(DIGITS / "sample.npy")
EXPECTED = np.load(DIGITS / "expected.npy")  # From PaddlePaddle.
HALF = inference.PrecisionType.Half

INTEGRATED = oarlock.Device(2, "integrated", 1 << 30, True, False, False, True)
SOFTWARE = dataclasses.replace(INTEGRATED, index=0, is_software=True)
UNUSABLE = dataclasses.replace(INTEGRATED, index=1, is_usable=False)
DISCRETE = dataclasses.replace(INTEGRATED, index=3, is_default=True)
NO_GPU = [dataclasses.replace(SOFTWARE, is_default=True), UNUSABLE]

pytestmark = pytest.mark.filterwarnings("error")


def python(source, **variables):
    done = subprocess.run(
        [sys.executable, "-B", "-c", textwrap.dedent(source)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done


def is_on_gpu(session):
    return any(step.delegate == "vulkan" for step in session.profile(SAMPLE, repeats=1))


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch):
    monkeypatch.setattr(_common, "_warned", set())
    monkeypatch.setattr(_gpu, "_current", dict(_gpu._current))


@pytest.fixture
def device():
    """This machine's default device, which may be a software driver."""
    for found in oarlock.list_devices():
        if found.is_default:
            return found
    pytest.skip("Vulkan has no usable device here")


@pytest.fixture
def devices(monkeypatch):
    """A made-up list, which a test may change."""
    listed = [SOFTWARE, UNUSABLE, INTEGRATED, DISCRETE]
    monkeypatch.setattr(oarlock, "list_devices", lambda: listed)
    return listed


@pytest.fixture
def choice(monkeypatch):
    """Gives the device, the precision and the cache of the latest session, which is on the CPU."""
    opened, real = [], oarlock.Session
    monkeypatch.setattr(oarlock, "Session", lambda m, **kw: opened.append(kw) or real(m))

    def latest(*unused):
        options = opened[-1]
        index = options["vulkan_device"] if options.get("use_vulkan") else None
        return index, options.get("precision", "float32"), options.get("cache_dir") or None

    return latest


def test_a_session_and_its_pickle_run_on_the_device(device):
    session = oarlock.Session(NB, use_vulkan=True, vulkan_device=device.index)
    for twin in (session, pickle.loads(pickle.dumps(session))):
        np.testing.assert_allclose(twin.run(SAMPLE)[0], EXPECTED, rtol=1e-3, atol=1e-7)
        assert is_on_gpu(twin)
    assert not is_on_gpu(oarlock.Session(NB))


def test_an_absent_device_gives_one_warning_at_the_callers_line():
    with pytest.warns(RuntimeWarning, match="Vulkan.*, so the model runs on the CPU") as caught:
        session = oarlock.Session(NB, use_vulkan=True, vulkan_device=99)
        np.testing.assert_allclose(session.run(SAMPLE)[0], EXPECTED, rtol=1e-3, atol=1e-7)
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.raises(RuntimeWarning):
        pickle.loads(pickle.dumps(session))
    with pytest.raises(oarlock.UnsupportedError, match="Vulkan"):
        oarlock.Session(NB, use_vulkan=True, vulkan_device=99, require_full_delegation=True)


def test_a_failure_in_a_run_is_warned_of_too(device):
    source = f"""
        import os, warnings, numpy, oarlock
        sample = numpy.load({str(DIGITS / "sample.npy")!r})
        session = oarlock.Session({str(NB)!r}, use_vulkan=True)
        if os.fork() == 0:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                best = [int(session.run(sample)[0].argmax()) for _ in range(2)]
            print(best, [w.category.__name__ for w in caught], oarlock.list_devices(), flush=True)
            os._exit(0)
        os.wait()
    """
    assert python(source).stdout == f"{[int(EXPECTED.argmax())] * 2} ['RuntimeWarning'] []\n"


def test_the_librarys_other_warnings_come_the_same_way(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(RuntimeWarning, match="the cache in .* is not updated"):
        oarlock.Session(NB, cache_dir=tmp_path / "file" / "cache").run(SAMPLE)


def test_without_a_driver_there_are_no_devices():
    source = "import oarlock; print(oarlock.list_devices())"
    done = python(source, VK_ICD_FILENAMES="/nonexistent", VK_DRIVER_FILES="/nonexistent")
    assert done.stdout == "[]\n"


def test_a_program_that_asks_for_nothing_does_not_load_vulkan():
    source = f"""
        import oarlock.compat
        oarlock.compat.install()
        import paddle, paddlelite.lite as lite
        assert not paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count() == 0
        assert paddle.get_device() == "cpu"
        paddle.inference.create_predictor(paddle.inference.Config({str(NB)!r}))
        paddle.jit.load({str(NB)!r})
        config = lite.MobileConfig()
        config.set_model_from_file({str(NB)!r})
        lite.create_paddle_predictor(config)
        assert "libvulkan" not in open("/proc/self/maps").read()
    """
    python(source)


def test_enable_use_gpu_reaches_the_delegate(device, devices):
    devices[:] = [dataclasses.replace(device, is_software=False)]
    config = inference.Config(NB)
    config.enable_use_gpu(100, 0)
    predictor = inference.create_predictor(config)
    np.testing.assert_allclose(predictor.run([SAMPLE])[0].numpy(), EXPECTED, rtol=1e-3, atol=1e-7)
    assert is_on_gpu(predictor._session)


def test_a_config_numbers_the_real_gpus_from_the_best(devices, choice):
    config = inference.Config(NB)
    config.enable_use_gpu(100)
    assert choice(inference.create_predictor(config)) == (3, "float32", None)
    config.enable_use_gpu(100, device_id=1, precision_mode=HALF)
    assert (config.use_gpu(), config.gpu_device_id()) == (True, 1)
    assert choice(inference.create_predictor(inference.Config(config))) == (2, "float16", None)
    config.disable_gpu()
    assert not config.use_gpu()
    assert choice(inference.create_predictor(config)) == (None, "float32", None)

    config = inference.Config(NB)
    config.enable_opencl()
    assert (config.use_opencl(), config.use_gpu()) == (True, False)
    assert choice(inference.create_predictor(config)) == (3, "float32", None)
    config.enable_use_gpu(100)
    config.enable_tensorrt_engine(workspace_size=1 << 30, precision_mode=HALF, use_static=False)
    assert choice(inference.create_predictor(config)) == (3, "float16", None)


@pytest.mark.parametrize(("listed", "number"), [([], 0), (NO_GPU, 0), (None, 2), (None, -1)])
def test_a_config_never_takes_what_is_no_real_gpu(devices, choice, listed, number):
    if listed is not None:
        devices[:] = listed
    config = inference.Config(NB)
    with pytest.warns(
        RuntimeWarning, match=f"no usable GPU {number}, so the model runs on the CPU"
    ):
        config.enable_use_gpu(100, number, HALF)
    assert not config.use_gpu()
    assert choice(inference.create_predictor(config)) == (None, "float32", None)


def test_a_place_of_paddle_lite_asks_for_a_gpu(devices, choice):
    config = lite.CxxConfig()
    config.set_model_file(NB)
    half = lite.PrecisionType.FP16
    config.set_valid_places([lite.Place(lite.TargetType.Metal, half, device=1)])
    assert choice(lite.create_paddle_predictor(config)) == (2, "float16", None)
    config.set_valid_places([lite.Place(lite.TargetType[name], half) for name in ("OpenCL", "ARM")])
    assert choice(lite.create_paddle_predictor(config)) == (3, "float32", None)
    devices[:] = NO_GPU
    assert choice(lite.create_paddle_predictor(config)) == (None, "float16", None)


def test_a_file_for_opencl_asks_for_a_gpu(devices, choice, tmp_path):
    (file,) = oarlock.convert(NB, tmp_path / "opencl.nb", target="arm")
    file.write_bytes(file.read_bytes().replace(b"conv2d/def/4/1/1", b"conv2d/def/5/5/4"))
    config = lite.MobileConfig()
    config.set_model_from_file(file)
    assert choice(lite.create_paddle_predictor(config)) == (3, "float32", None)
    config.set_opencl_precision(lite.CLPrecisionType.CL_PRECISION_FP16)
    config.set_opencl_binary_path_name("folder", "kernels.bin")
    assert choice(lite.create_paddle_predictor(config)) == (3, "float16", "folder")
    devices[:] = NO_GPU
    assert choice(lite.create_paddle_predictor(config)) == (None, "float32", None)


def answers():
    return _gpu.is_compiled_with_cuda(), _gpu.device_count(), _gpu.get_device()


def test_paddle_has_cuda_only_while_a_gpu_is_set(devices, choice):
    assert answers() == (False, 0, "cpu")
    assert str(_gpu.set_device("gpu:1")) == "Place(gpu:1)"
    assert answers() == (True, 2, "gpu:1")
    assert choice(_exported.TranslatedLayer(NB))[0] == 2
    assert choice(inference.create_predictor(inference.Config(NB)))[0] is None
    for place, index in ((None, 2), (_gpu.to_place("gpu"), 3), ("cpu", None)):
        assert choice(_exported.load_inference_model(NB, _exported.Executor(place)))[0] == index
    _gpu.set_device("cpu")
    assert answers() == (False, 0, "cpu")
    devices[:] = NO_GPU
    with pytest.warns(RuntimeWarning, match="no usable GPU 0"):
        assert _gpu.set_device("gpu").is_cpu_place()


def asker(module, function):
    """Plays the function of a package that asks whether there is CUDA."""
    scope = {"__name__": module, "ask": _gpu.is_compiled_with_cuda}
    exec(f"def {function}(self=None): return ask()", scope)
    return scope[function]


def test_a_package_learns_of_a_gpu_only_when_it_checks_its_users_request(devices):
    check = asker("paddlex.inference.pp_option", "setdefault_by_model_name")
    assert check()
    assert not check(type("Option", (), {"run_mode": "trt_fp16"}))
    assert not asker("paddlex.utils.device", "get_default_device")()
    assert asker("rapidocr.inference_engine.paddle.device_config", "check_cuda")()

    ocr = {"check_gpu": asker("tools.infer.utility", "check_gpu")}
    exec("def make(**kwargs): return check_gpu()\ndef main(): return make(use_gpu=True)", ocr)
    assert (ocr["make"](use_gpu=True), ocr["make"](), ocr["main"]()) == (True, False, False)
    devices[:] = NO_GPU
    assert not check()
