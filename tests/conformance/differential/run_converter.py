"""Runs Paddle-Lite's converter. It is a program of its own, for the old Python that it needs.

Arguments: the model's prefix, the targets, and any of fp16, int8_weights, int16_weights, sparse.
"""

import sys

from paddlelite import lite


def main(prefix: str, targets: str, *options: str) -> None:
    converter = lite.Opt()
    converter.set_model_file(f"{prefix}.pdmodel")
    converter.set_param_file(f"{prefix}.pdiparams")
    converter.set_model_type("naive_buffer")
    converter.set_optimize_out(prefix)
    if "fp16" in options:
        converter.enable_fp16()
    converter.set_valid_places(targets)
    for bits in (8, 16):
        if f"int{bits}_weights" in options:
            converter.set_quant_model(True)
            converter.set_quant_type(f"QUANT_INT{bits}")
    if "sparse" in options:
        converter.set_sparse_model(True)
        converter.set_sparse_threshold(0.4)
    converter.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
