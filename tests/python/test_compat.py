"""The stand-ins. Those that change what `import paddle` means run in a process of their own."""

import json
import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest

import oarlock
from oarlock.compat import _common, inference, lite

RECORDS = Path(__file__).parent / "stand_ins"
DIGITS = Path(__file__).parents[2] / "models" / "digits"
NB, PROGRAM, WEIGHTS = (DIGITS / f"digits.{end}" for end in ("nb", "pdmodel", "pdiparams"))
SAMPLE = np.load(DIGITS / "sample.npy")
EXPECTED = np.load(DIGITS / "expected.npy")  # From PaddlePaddle.
PROGRAMS = {"paddle-3.3": "use_inference.py", "paddlelite-2.14": "use_lite.py"}
# The records are those of builds for the CPU.
NO_GPU = dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), "/nonexistent")


def record(name):
    return json.loads((RECORDS / f"{name}.json").read_text())


def python(folder, *arguments, status=0, path=None):
    paths = [entry for entry in (path, os.environ.get("PYTHONPATH")) if entry]
    done = subprocess.run(
        [sys.executable, "-B", *arguments],
        cwd=folder,
        env=os.environ | NO_GPU | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    return done


def write(file, source):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(textwrap.dedent(source))
    return file


@pytest.fixture(autouse=True)
def fresh_warnings(monkeypatch):
    monkeypatch.setattr(_common, "_warned", set())


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    found = {}
    for name, program in PROGRAMS.items():
        folder = tmp_path_factory.mktemp(name)
        python(folder, "-m", "oarlock.compat", RECORDS / program, "report.json")
        found[name] = json.loads((folder / "report.json").read_text())
    return found


@pytest.fixture
def real_paddle(tmp_path):
    """A folder with a package that plays the installed PaddlePaddle."""
    write(tmp_path / "site" / "paddle" / "__init__.py", "__version__ = 'real'")
    return tmp_path / "site"


@pytest.fixture
def sessions(monkeypatch):
    """The options of each session that is opened."""
    opened, real = [], oarlock.Session
    monkeypatch.setattr(oarlock, "Session", lambda m, **kw: opened.append(kw) or real(m, **kw))
    return opened


def assert_same(ours, theirs):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        assert_same([ours[key] for key in theirs], list(theirs.values()))
    elif isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == (
            pytest.approx(theirs, rel=1e-3, abs=1e-7) if type(ours) is float else theirs
        )


@pytest.mark.parametrize(
    ("package", "observation"), [(name, seen) for name in PROGRAMS for seen in record(name)["seen"]]
)
def test_behaves_as_the_real_package(reports, package, observation):
    assert_same(reports[package]["seen"][observation], record(package)["seen"][observation])


@pytest.mark.parametrize("package", ["paddle-2.6", *PROGRAMS])
def test_has_every_member_of_the_real_package(reports, package):
    ours = reports[package.replace("2.6", "3.3")]["members"]
    for owner, names in record(package)["members"].items():
        assert set(names) <= set(ours[owner]), owner


def test_nothing_changes_until_install(tmp_path, real_paddle):
    code = """
        import sys, warnings
        import oarlock.compat, oarlock.compat.inference, oarlock.compat.lite
        import paddle
        assert paddle.__version__ == "real"
        with warnings.catch_warnings(record=True) as caught:
            oarlock.compat.install()
            oarlock.compat.install()
        assert ["call install() first" in str(w.message) for w in caught] == [True]
        import paddle, paddle.inference, paddlelite.lite
        assert paddle.inference is oarlock.compat.inference
        assert paddlelite.lite is oarlock.compat.lite
    """
    python(tmp_path, write(tmp_path / "main.py", code), path=real_paddle)


def test_finding_paddle_does_not_import_it(tmp_path):
    code = """
        import sys, oarlock.compat
        oarlock.compat.install()
        import importlib
        assert importlib.util.find_spec("paddle") and "paddle" not in sys.modules
        import paddle
        assert importlib.util.find_spec("paddle").name == "paddle"
        assert not importlib.util.find_spec("paddle_custom_device")
        assert not importlib.util.find_spec("paddlelite.other")
    """
    python(tmp_path, write(tmp_path / "main.py", code))


def test_training_code_can_be_imported_but_not_used(tmp_path):
    code = """
        import abc, copy, inspect, typing
        import pytest
        import oarlock
        import paddle, paddle.nn.functional as F, paddle.vision.transforms
        from paddle import nn, _C_ops
        from paddle.io import Dataset, DataLoader
        import library
        from paddle.fluid import core
        assert not core.is_compiled_with_cuda()

        with pytest.raises(oarlock.UnsupportedError):
            nn.Linear(2, 2)

        class Net(nn.Layer, Dataset, abc.ABC):
            @paddle.no_grad()
            def forward(self, x: paddle.Tensor | nn.Layer | None, y: typing.Optional[nn.Layer]):
                return F.relu(x)

        assert issubclass(Net, nn.Layer) and not isinstance(3, (nn.Layer, paddle.Tensor))
        assert not hasattr(Net, "anything") and not hasattr(paddle.inference, "anything")
        assert inspect.getmodule(inspect.currentframe()) and "paddle" in repr(paddle)
        tensor = copy.deepcopy(paddle.to_tensor([1.0]))
        for name, use in {
            "paddle.nn.Layer": Net,
            "paddle.nn.Linear": lambda: nn.Linear(2, 2),
            "paddle.optimizer.Adam": paddle.optimizer.Adam,
            "paddle.nn.functional.relu": lambda: Net.forward(None, tensor, None),
            "paddle.load": lambda: paddle.load("weights"),
            "Arithmetic": lambda: tensor + 1,
            "paddle.nn.initializer.Constant..": lambda: library.zeros(tensor),
            "paddle.nn.ReLU..": lambda: library.activate(tensor),
        }.items():
            with pytest.raises(oarlock.UnsupportedError, match=f"^{name} .* training"):
                use()
    """
    library = """
        import paddle
        zeros = paddle.nn.initializer.Constant(value=0.0)

        @paddle.jit.not_to_static
        @paddle.jit.to_static(input_spec=[paddle.static.InputSpec([1])])
        def activate(x, how=paddle.nn.ReLU()):
            return how(x)
    """
    write(tmp_path / "library.py", library)
    python(tmp_path, "-m", "oarlock.compat", write(tmp_path / "main.py", code))


@pytest.mark.parametrize(
    "how", [["app/main.py"], ["-m", "app.main"], ["app"], ["-c", "import app.main"]]
)
def test_launcher_starts_a_program_as_python_does(tmp_path, how):
    code = """
        import os, sys
        print(__name__, os.path.abspath(__file__), sys.argv[1:], os.path.basename(sys.argv[0]))
        print(os.path.abspath(sys.path[0]))
        sys.exit(7)
    """
    for name in ("main.py", "__main__.py"):
        write(tmp_path / "app" / name, code)
    plain, launched = (
        python(tmp_path, *launcher, *how, "-m", "--help", status=7).stdout
        for launcher in ([], ["-m", "oarlock.compat"])
    )
    assert launched == plain


@pytest.mark.parametrize("arguments", [[], ["none.py"], ["-m", "none"], ["-m"], ["--flag", "x"]])
def test_launcher_refuses_what_it_cannot_run(tmp_path, arguments):
    message = python(tmp_path, "-m", "oarlock.compat", *arguments, status=2).stderr
    assert message.startswith("oarlock.compat: ") and "Traceback" not in message


def test_children_get_the_stand_ins(tmp_path, real_paddle):
    code = """
        import multiprocessing, subprocess, sys

        def engine():
            import paddle.inference
            return paddle.inference.__name__

        if __name__ == "__main__":
            if sys.argv[1:]:
                import oarlock.compat
                oarlock.compat.install()
            else:
                subprocess.run([sys.executable, "-c", "import paddlelite.lite"], check=True)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.apply(engine) == "oarlock.compat.inference"
    """
    script = write(tmp_path / "main.py", code)
    python(tmp_path, "-m", "oarlock.compat", script, path=real_paddle)
    python(tmp_path, script, "install", path=real_paddle)


def predict(predictor, image=SAMPLE):
    predictor.get_input_handle("image").copy_from_cpu(image)
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def test_a_gpu_is_warned_of_once_and_the_model_still_runs(monkeypatch):
    monkeypatch.setattr(oarlock, "list_devices", list)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            config = inference.Config(PROGRAM, WEIGHTS)
            config.enable_use_gpu(memory_pool_init_size_mb=100)
            config.enable_tensorrt_engine(precision_mode=inference.PrecisionType.Half)
        lite.CxxConfig().set_valid_places([lite.Place(lite.TargetType.OpenCL)])
    assert [(w.filename, "runs on the CPU" in str(w.message)) for w in caught] == [(__file__, True)]
    scores = predict(inference.create_predictor(config))
    np.testing.assert_allclose(scores, EXPECTED, rtol=1e-3, atol=1e-7)


def test_threads_and_options_reach_the_session(sessions, monkeypatch):
    config = inference.Config(NB)
    config.set_cpu_math_library_num_threads(10)
    inference.create_predictor(config)
    monkeypatch.setenv("OARLOCK_OPTIONS", "num_threads=0 use_simd=false")
    inference.create_predictor(config)
    assert [(s["num_threads"], s.get("use_simd")) for s in sessions] == [(10, None), (0, False)]
    monkeypatch.setenv("OARLOCK_OPTIONS", "fast")
    with pytest.raises(ValueError, match="OARLOCK_OPTIONS holds 'fast'"):
        inference.create_predictor(config)


def test_cache_folders_reach_the_session(tmp_path):
    config = inference.Config(NB)
    config.set_optim_cache_dir(str(tmp_path / "inference"))
    for _ in range(2):
        scores = predict(inference.create_predictor(config))
        np.testing.assert_allclose(scores, EXPECTED, rtol=1e-3, atol=1e-7)
    mobile = lite.MobileConfig()
    mobile.set_model_from_file(NB)
    mobile.set_nnadapter_model_cache_dir(str(tmp_path / "lite"))
    lite.create_paddle_predictor(mobile)
    oarlock.Session(NB, cache_dir=tmp_path / "own")
    for name in ("inference", "lite", "own"):
        assert list((tmp_path / name).glob("*.oarlock-cache"))


def test_requests_for_narrow_arithmetic_reach_the_session(sessions, tmp_path):
    config = inference.Config(NB)
    config.enable_mkldnn_bfloat16()
    assert predict(inference.create_predictor(config)).argmax() == EXPECTED.argmax()
    config.disable_mkldnn()
    inference.create_predictor(config)
    assert [session["precision"] for session in sessions] == ["bfloat16", "float32"]

    (arm,) = oarlock.convert(PROGRAM, tmp_path / "arm.nb", target="arm")
    half = tmp_path / "half.nb"
    half.write_bytes(arm.read_bytes().replace(b"conv2d/def/4/1/1", b"conv2d/def/4/5/1"))
    for file, precision, wanted in (
        (arm, lite.PrecisionType.FP32, "float32"),
        (arm, lite.PrecisionType.FP16, "float16"),
        (half, lite.PrecisionType.FP32, "float16"),
    ):
        config = lite.CxxConfig()
        config.set_model_file(file)
        config.set_valid_places([lite.Place(lite.TargetType.ARM, precision)])
        lite.create_paddle_predictor(config)
        assert sessions[-1]["precision"] == wanted


def test_repeated_requests_to_shrink_are_dropped(monkeypatch):
    shrinks, now = [], [100.0]
    monkeypatch.setattr(oarlock.Session, "shrink", lambda self: shrinks.append(now[0]))
    monkeypatch.setattr(inference.time, "monotonic", lambda: now[0])
    predictor = inference.create_predictor(inference.Config(NB))
    for now[0] in (100.0, 100.1, 100.9, 101.5):
        predictor.try_shrink_memory()
    assert shrinks == [100.0, 101.5]


def test_misuse_of_a_handle_is_an_error():
    predictor = inference.create_predictor(inference.Config(NB))
    predict(predictor)
    image = predictor.get_input_handle("image")
    image.reshape([2, 3, 32, 32])
    with pytest.raises(RuntimeError, match="holds only 3072 elements"):
        predictor.run()
    with pytest.raises(ValueError, match="negative"):
        image.reshape([-1, 3])
    with pytest.raises(ValueError, match="takes 1 inputs, not 2"):
        predictor.run([SAMPLE, SAMPLE])
    with pytest.raises(ValueError, match="is said to have 9"):
        inference.Config().set_model_buffer(b"short", 9, b"", 0)
    with pytest.raises(RuntimeError, match="no model has been set"):
        inference.create_predictor(inference.Config())


def test_indices_are_never_wrapped_and_a_deep_lod_is_refused():
    narrow = oarlock.Port("x", "int32", None, 0)
    assert _common._as_declared(np.int64([1 << 40]), narrow).dtype == np.int64
    predictor = inference.create_predictor(inference.Config(RECORDS / "sequences.pdmodel"))
    words = predictor.get_input_handle("words")
    words.copy_from_cpu(np.int64([[1], [2]]))
    words.set_lod([[0, 1], [0, 2]])
    with pytest.raises(oarlock.UnsupportedError, match="level"):
        predictor.run()


def test_misuse_of_a_lite_tensor_is_an_error():
    config = lite.MobileConfig()
    config.set_model_from_file(NB)
    predictor = lite.create_paddle_predictor(config)
    image = predictor.get_input(0)
    image.resize(SAMPLE.shape)
    with pytest.raises(ValueError, match="'image' has not been filled"):
        predictor.run()
    with pytest.raises(ValueError, match="2 elements do not fill"):
        image.set_float_data([1, 2])
    with pytest.raises(RuntimeError, match="holds float32, not int32"):
        image.int32_data()
    with pytest.raises(RuntimeError, match="no output 1"):
        predictor.get_output(1)
    image.numpy()[...] = SAMPLE
    predictor.run()
    np.testing.assert_allclose(predictor.get_output(0).numpy(), EXPECTED, rtol=1e-3, atol=1e-7)


def kernel_targets(file):
    return {op.attrs["__@kernel_type_attr@__"].split("/")[2] for op in oarlock.Model(file).ops}


def test_opt_writes_for_the_processor_and_says_what_it_leaves_out(tmp_path, capsys):
    opt = lite.Opt()
    opt.set_model_file(PROGRAM)
    with pytest.raises(ValueError, match="set_optimize_out"):
        opt.run()
    opt.set_optimize_out(tmp_path / "model")
    for places, target in (("opencl,arm", lite.TargetType.ARM), ("x86", lite.TargetType.X86)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            opt.set_valid_places(places)
        assert len(caught) == ("opencl" in places)
        opt.run()
        assert kernel_targets(tmp_path / "model.nb") - {"1"} == {str(target.value)}
    with pytest.warns(RuntimeWarning, match="quantised"):
        opt.set_quant_model(True)
    opt.check_if_model_supported(True)
    assert "conv2d" in capsys.readouterr().out
