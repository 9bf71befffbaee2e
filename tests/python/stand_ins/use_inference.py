"""Uses paddle.inference, and reports what it sees. record.sh runs it on PaddlePaddle."""

import shutil
from pathlib import Path

import numpy as np
import paddle
from observing import PROGRAM, SAMPLE, SEQUENCES, WEIGHTS, WORDS, error_of, observed, report, values
from paddle import inference
from paddle.inference import Config, create_predictor


def plain_config(*files):
    config = Config(*files)
    config.disable_mkldnn()
    config.disable_glog_info()
    return config


def digits():
    predictor = create_predictor(plain_config(PROGRAM, WEIGHTS))
    return predictor, *handles(predictor)


def handles(predictor):
    return (
        predictor.get_input_handle(predictor.get_input_names()[0]),
        predictor.get_output_handle(predictor.get_output_names()[0]),
    )


def predict(predictor, image=SAMPLE):
    given, result = handles(predictor)
    given.copy_from_cpu(image)
    predictor.run()
    return result.copy_to_cpu()


def settings(config):
    names = """cpu_math_library_num_threads fraction_of_gpu_memory_for_pool glog_info_disabled
    gpu_device_id ir_optim memory_pool_init_size_mb mkldnn_enabled mkldnn_int8_enabled model_dir
    model_from_memory new_ir_enabled onednn_enabled onnxruntime_enabled openvino_engine_enabled
    params_file prog_file shape_range_info_collected shape_range_info_path specify_input_name
    tensorrt_dla_enabled tensorrt_dynamic_shape_enabled tensorrt_engine_enabled
    tensorrt_optimization_level trt_allow_build_at_runtime tuned_tensorrt_dynamic_shape
    use_feed_fetch_ops_enabled use_gpu use_xpu xpu_device_id"""
    return {name: getattr(config, name)() for name in names.split()}


@observed
def enumerations():
    kinds = inference.DataType, inference.PlaceType, inference.PrecisionType
    return [*map(values, kinds), int(Config.Precision.Half), int(Config.Int8)]


@observed
def sizes_of_types():
    names = "FLOAT32", "INT64", "INT32", "UINT8"  # Paddle gives -1 for the others.
    return [inference.get_num_bytes_of_data_type(getattr(inference.DataType, n)) for n in names]


@observed
def default_settings():
    return settings(Config())


@observed
def changed_settings_and_their_copy():
    config = Config()
    config.set_prog_file("a")
    config.set_params_file("b")
    config.set_cpu_math_library_num_threads(10)
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    config.enable_new_ir()
    config.disable_glog_info()
    config.switch_specify_input_names()
    config.enable_use_gpu(500, 0)
    config.enable_onnxruntime()
    config.enable_memory_optim()
    config.delete_pass("fc_fuse_pass")
    copy = Config(config)
    config.set_cpu_math_library_num_threads(3)
    return settings(config), copy.cpu_math_library_num_threads(), copy.prog_file()


@observed
def list_of_passes():
    config = Config()
    passes = config.pass_builder()
    passes.set_passes(["a", "b"])
    passes.append_pass("c")
    passes.insert_pass(1, "d")
    passes.delete_pass("a")
    return passes.all_passes()


@observed
def handles_taken_before_the_first_run():
    predictor, given, result = digits()
    before = given.shape(), int(given.type()), given.lod(), result.shape()
    given.reshape([5, 3, 32, 32])
    reshaped = given.shape()
    given.copy_from_cpu(SAMPLE)
    returned = predictor.run()
    names = predictor.get_input_names(), predictor.get_output_names()
    return names, before, reshaped, given.shape(), returned, result.shape(), result.copy_to_cpu()


@observed
def copies_are_independent_and_inputs_last():
    predictor, given, result = digits()
    image = SAMPLE.copy()
    given.copy_from_cpu(image)
    image[...] = 0
    predictor.run()
    result.copy_to_cpu()[...] = 7
    first = result.copy_to_cpu()
    predictor.try_shrink_memory()
    after_shrinking = result.copy_to_cpu()
    predictor.run()
    again = result.copy_to_cpu()
    return first, after_shrinking, again, predict(predictor, image), first


@observed
def strided_input_and_changing_batches():
    predictor, _, _ = digits()
    batch = np.concatenate([SAMPLE, -SAMPLE, SAMPLE])
    results = [predict(predictor, image) for image in (batch[..., ::-1], SAMPLE, batch[1:])]
    predictor.clear_intermediate_tensor()
    return results, predict(predictor)


@observed
def reshape_after_the_copy():
    predictor, given, result = digits()
    given.copy_from_cpu(np.concatenate([SAMPLE, -SAMPLE]).reshape(-1))
    given.reshape([1, 3, 32, 32])
    predictor.run()
    return result.copy_to_cpu()


@observed
def run_with_tensors():
    predictor, _, _ = digits()
    (scores,) = predictor.run([paddle.to_tensor(SAMPLE)])
    return list(scores.shape), scores.dtype == paddle.float32, scores.numpy()


@observed
def shared_input():
    predictor, given, result = digits()
    tensor = paddle.to_tensor(SAMPLE)
    given.share_external_data(tensor)
    predictor.run()
    return given.shape(), result.copy_to_cpu()


@observed
def clones_and_pools():
    predictor, _, result = digits()
    predict(predictor)
    clone = predictor.clone()
    pool = inference.PredictorPool(plain_config(PROGRAM, WEIGHTS), 2)
    others = predict(clone, -SAMPLE), predict(pool.retrieve(1))
    return others, result.copy_to_cpu(), error_of(pool.retrieve, 2)


@observed
def model_in_buffers():
    program, weights = (Path(file).read_bytes() for file in (PROGRAM, WEIGHTS))
    config = plain_config()
    config.set_model_buffer(program, len(program), weights, len(weights))
    return config.model_from_memory(), predict(create_predictor(config))


@observed
def model_by_folder_and_prefix():
    Path("exported").mkdir()
    paddle_3 = Path(__file__).with_name("linear.json")
    shutil.copy(paddle_3, "exported/model.json")
    shutil.copy(paddle_3.with_suffix(".pdiparams"), "exported/model.pdiparams")
    config = plain_config("exported", "model")
    files = config.prog_file(), config.params_file()
    predictor = create_predictor(config)
    names = predictor.get_input_names(), predictor.get_output_names()
    return files, names, predict(predictor, np.float32([[1, 2]]))


@observed
def sequences_with_indices_of_either_width():
    predictor = create_predictor(plain_config(*SEQUENCES))
    given = predictor.get_input_handle("words")
    outputs = [predictor.get_output_handle(name) for name in predictor.get_output_names()]
    seen = []
    given.set_lod([[0, 2, 5]])
    for words in (WORDS, WORDS.astype(np.int32)):
        given.copy_from_cpu(words)
        predictor.run()
        seen.append(
            [int(given.type()), given.lod(), *((o.copy_to_cpu(), o.lod()) for o in outputs)]
        )
    return seen


@observed
def errors():
    predictor, given, result = digits()
    return {
        "missing model": error_of(lambda: create_predictor(Config("none", "neither"))),
        "unknown input": error_of(predictor.get_input_handle, "none"),
        "unknown output": error_of(predictor.get_output_handle, "none"),
        "output before a run": error_of(result.copy_to_cpu),
        "run without an input": error_of(predictor.run),
        "a list for an array": error_of(given.copy_from_cpu, [1.0]),
        "float64": error_of(predict, predictor, SAMPLE.astype(np.float64)),
        "threads as text": error_of(Config().set_cpu_math_library_num_threads, "2"),
        "usable afterwards": predict(predictor),
    }


@observed
def tensors():
    tensor = paddle.to_tensor([[1.5, 2, 3], [4, 5, 6]])
    made = [
        tensor,
        paddle.to_tensor([1, 2]),
        paddle.to_tensor(True),
        paddle.to_tensor(np.ones(2)),
        paddle.to_tensor([1, 2], dtype="float32"),
        tensor.astype(paddle.int32),
        tensor.reshape([0, 1, -1]),
        tensor.transpose([1, 0]),
        tensor.unsqueeze(0).squeeze([0, 1]),
        tensor[1, ::2].cpu().detach().clone(),
    ]
    kinds = isinstance(tensor, paddle.Tensor), isinstance(SAMPLE, paddle.Tensor)
    return [x.numpy() for x in made], kinds, len(tensor), float(tensor[0][0]), np.array(tensor)


@observed
def questions_about_the_build():
    import paddle.distributed as dist
    from paddle.utils import try_import

    device = paddle.device
    return [
        paddle.__version__,
        inference.get_version().splitlines()[0],
        inference.get_trt_runtime_version(),
        [paddle.version.major, paddle.version.full_version, paddle.version.cuda()],
        [paddle.is_compiled_with_cuda(), paddle.is_compiled_with_rocm()],
        [device.is_compiled_with_cuda(), device.is_compiled_with_custom_device("npu")],
        [paddle.get_device(), str(paddle.set_device("cpu")), device.cuda.device_count()],
        [device.get_all_custom_device_type(), dist.get_rank(), dist.get_world_size()],
        [paddle.in_dynamic_mode(), paddle.framework.use_pir_api()],
        [dist.ParallelEnv().local_rank, dist.ParallelEnv().nranks, dist.is_initialized()],
        try_import("json").__name__,
    ]


@observed
def translated_layer():
    layer = paddle.jit.load(str(Path(__file__).with_name("linear")))
    layer.eval()
    with paddle.no_grad():
        return layer(paddle.to_tensor([[1.0, 2.0]])).numpy()


@observed
def static_executor():
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    prefix = str(Path(__file__).with_name("linear"))
    program, names, targets = paddle.static.load_inference_model(prefix, executor)
    results = executor.run(program, feed={names[0]: np.float32([[1, 2]])}, fetch_list=targets)
    return paddle.in_dynamic_mode(), names, results


report(inference, PassBuilder=type(Config().pass_builder()))
