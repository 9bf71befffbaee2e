"""Writes one of the two tiny models beside this file: with Paddle 2.6, or with Paddle 3."""

import paddle
from observing import HERE

paddle.seed(1)
if paddle.__version__.startswith("2."):
    paddle.enable_static()
    words = paddle.static.data("words", [-1, 1], "int64", lod_level=1)
    vectors = paddle.static.nn.embedding(words, [8, 2])
    sums = paddle.static.nn.sequence_pool(vectors, "sum")
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    paddle.static.save_inference_model(str(HERE / "sequences"), [words], [sums, vectors], executor)
    program = paddle.static.deserialize_program((HERE / "sequences.pdmodel").read_bytes())
    for op in program.global_block().ops:
        op._remove_attr("op_callstack")  # It names this machine's folders.
    (HERE / "sequences.pdmodel").write_bytes(program.desc.serialize_to_string())
else:
    spec = paddle.static.InputSpec([None, 2], "float32", "x")
    paddle.jit.save(paddle.nn.Linear(2, 3), str(HERE / "linear"), [spec])
