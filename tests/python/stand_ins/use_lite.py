"""Uses paddlelite.lite, and reports what it sees. record.sh runs it on Paddle-Lite."""

import os
from pathlib import Path

import numpy as np
from observing import PROGRAM, SAMPLE, SEQUENCES, WEIGHTS, WORDS, observed, report, values
from paddlelite import lite


def from_files(program=PROGRAM, weights=WEIGHTS):
    config = lite.CxxConfig()
    config.set_model_file(program)
    config.set_param_file(weights)
    return from_config(config)


def from_config(config):
    targets = lite.TargetType.X86, lite.TargetType.Host
    config.set_valid_places([lite.Place(target, lite.PrecisionType.FP32) for target in targets])
    return lite.create_paddle_predictor(config)


def from_nb(path):
    config = lite.MobileConfig()
    config.set_model_from_file(path)
    return lite.create_paddle_predictor(config)


def predict(predictor, image=SAMPLE):
    predictor.get_input(0).from_numpy(image)
    predictor.run()
    return predictor.get_output(0).numpy().copy()


def optimise(output, model_type):
    opt = lite.Opt()
    opt.set_model_file(PROGRAM)
    opt.set_param_file(WEIGHTS)
    opt.set_valid_places("x86")
    opt.set_model_type(model_type)
    opt.set_optimize_out(output)
    opt.run()


@observed
def enumerations():
    names = "CLPrecisionType CLTuneMode DataLayoutType PowerMode PrecisionType TargetType"
    return {name: values(getattr(lite, name)) for name in names.split()}


@observed
def star_import():
    names = {}
    exec("from paddlelite.lite import *", names)
    return sorted(set(names) - {"__builtins__"})


@observed
def places():
    x86, unknown = lite.TargetType.X86, lite.PrecisionType.Unk
    made = lite.Place(x86), lite.Place(lite.TargetType.Unk), lite.Place(x86, percision=unknown)
    return [place.is_valid() for place in made]


@observed
def settings():
    config = lite.CxxConfig()
    before = config.threads(), int(config.power_mode()), config.is_model_from_memory()
    config.set_model_dir("a")
    config.set_model_file("b")
    config.set_param_file("c")
    config.set_nnadapter_device_names(["d"])
    config.set_nnadapter_model_cache_dir("e")
    config.set_opencl_tune(lite.CLTuneMode.CL_TUNE_NONE, "f", "g", 4)
    paths = config.model_dir(), config.model_file(), config.param_file()
    return before, paths, config.nnadapter_device_names(), config.nnadapter_model_cache_dir()


@observed
def tensors_by_name():
    predictor = from_files()
    names = predictor.get_input_names(), predictor.get_output_names()
    given = predictor.get_input_by_name(names[0][0])
    given.resize(SAMPLE.shape)
    given.set_float_data(SAMPLE.ravel().tolist())
    predictor.run()
    result = predictor.get_output_by_name(names[1][0])
    kind = type(predictor).__name__, int(result.precision()), int(given.target())
    return names, kind, given.shape(), result.shape(), result.lod(), np.array(result.float_data())


@observed
def live_views():
    optimise("views", "naive_buffer")
    predictor = from_nb("views.nb")
    given, image = predictor.get_input(0), SAMPLE.copy()
    given.from_numpy(image)
    image[...] = 0
    predictor.run()
    view = predictor.get_output(0).numpy()
    first, input_view = view.copy(), given.numpy()
    input_view[...] = -SAMPLE
    predictor.run()
    second = view.copy()
    given.from_numpy(SAMPLE)
    return type(predictor).__name__, first, second, np.array_equal(input_view, SAMPLE)


@observed
def element_types():
    predictor = from_files()
    tensor, seen = predictor.get_input(0), []
    for dtype in ("float32", "float64", "int32", "int64", "int8", "uint8", "bool"):
        tensor.from_numpy(np.arange(4).reshape(2, 2).T.astype(dtype))
        seen.append((int(tensor.precision()), tensor.numpy().copy()))
    tensor.resize([3])
    for name in ("int8", "uint8", "int32"):
        getattr(tensor, f"set_{name}_data")([1, 2, 3])
        seen.append((int(tensor.precision()), getattr(tensor, f"{name}_data")()))
    return seen


@observed
def changing_batches():
    predictor, batch = from_files(), np.concatenate([SAMPLE, -SAMPLE])
    return [predict(predictor, image) for image in (SAMPLE, batch, batch[1:])]


@observed
def sequences():
    predictor = from_files(*SEQUENCES)
    predictor.get_input(0).set_lod([[0, 2, 5]])
    return predict(predictor, WORDS), predictor.get_input(0).lod()


@observed
def models_in_buffers():
    optimise("buffer", "naive_buffer")
    mobile = lite.MobileConfig()
    mobile.set_model_from_buffer(Path("buffer.nb").read_bytes())
    program, weights = (Path(file).read_bytes() for file in (PROGRAM, WEIGHTS))
    full = lite.CxxConfig()
    full.set_model_buffer(program, len(program), weights, len(weights))
    predictors = lite.create_paddle_predictor(mobile), from_config(full)
    return mobile.is_model_from_memory(), [predict(predictor) for predictor in predictors]


@observed
def written_files():
    os.mkdir("written")
    for _ in range(2):  # The second time replaces the files.
        optimise("written/a", "naive_buffer")
        optimise("written/b", "protobuf")
    lite.Opt().run_optimize("", PROGRAM, WEIGHTS, "naive_buffer", "x86", "written/c.nb")
    predictor = from_files()
    predictor.save_optimized_model("written/d")
    predictor.save_optimized_pb_model("written/e")
    files = sorted(str(file) for file in Path("written").rglob("*"))
    return files, [predict(from_nb(file)) for file in files if file.endswith(".nb")]


report(lite)
