"""Anchors, box coding, non-maximum suppression, proposals and regions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import paddle

from differential.case import Array, Recipe
from differential.static_graph import append_op, op, program
from differential.suites.paddle2._sweep import (
    BOTH,
    combinations,
    recording_one_in,
    sequences,
)
from differential.values import f32, i32, reals

VARIANCES = [0.1, 0.1, 0.2, 0.2]


def boxes(*shape: int, side: float = 1, dtype: str = "float32") -> Array:
    corners = reals(*shape, 2, low=0, high=side / 2, dtype=dtype)
    sizes = reals(*shape, 2, low=side / 8, high=side / 2, dtype=dtype)
    return np.concatenate([corners, corners + sizes], axis=-1)


def scores(*shape: int, dtype: str = "float32") -> Array:
    return reals(*shape, low=0, high=1, dtype=dtype)


def priors() -> Iterator[Recipe]:
    maps = {"Input": reals(1, 1, 2, 3), "Image": reals(1, 1, 9, 14)}
    steps: list[dict[str, Any]] = [{}, {"step_w": 5.0, "step_h": 4.0, "offset": 0.25}]
    for step in steps:
        common = step | {"variances": VARIANCES}
        for attrs in combinations(
            flip=BOTH,
            clip=BOTH,
            min_max_aspect_ratios_order=BOTH,
            max_sizes=[[], [5.0, 9.0]],
        ):
            sizes = {"min_sizes": [2.0, 4.0], "aspect_ratios": [2.0, 1.0, 0.5]}
            yield op("prior_box", maps, common | attrs | sizes, "Boxes Variances")
        for attrs in combinations(clip=BOTH, flatten_to_2d=BOTH, fixed_ratios=[[1.0], [0.5, 2.0]]):
            sizes = {"fixed_sizes": [3.0, 8.0], "densities": [2, 1]}
            yield op("density_prior_box", maps, common | attrs | sizes, "Boxes Variances")


def coders() -> Iterator[Recipe]:
    for attrs in combinations(box_normalized=BOTH, variance=[[], VARIANCES, None]):
        slots = {"PriorBox": boxes(3, side=8)}
        if attrs["variance"] is None:
            del attrs["variance"]
            slots["PriorBoxVar"] = reals(3, 4, low=0.1, high=0.5)
        yield op("box_coder", slots | {"TargetBox": boxes(2, side=8)}, attrs)
        attrs["code_type"] = "decode_center_size"
        yield op("box_coder", slots | {"TargetBox": reals(2, 3, 4)}, attrs)
        yield op("box_coder", slots | {"TargetBox": reals(3, 2, 4)}, attrs | {"axis": 1})


def yolo() -> Iterator[Recipe]:
    for attrs in combinations(iou_aware=BOTH, clip_bbox=BOTH, scale_x_y=[1.0, 1.2]):
        slots = {
            "X": reals(2, 16 if attrs["iou_aware"] else 14, 2, 3),
            "ImgSize": i32([[20, 30], [33, 17]]),
        }
        attrs |= {"anchors": [4, 6, 12, 9], "class_num": 2, "conf_thresh": 0.3}
        yield op(
            "yolo_box",
            slots,
            attrs | {"downsample_ratio": 8, "iou_aware_factor": 0.4},
            "Boxes Scores",
        )


NMS_OUTPUTS = {
    "multiclass_nms": "Out",
    "multiclass_nms2": "Out Index",
    "multiclass_nms3": "Out Index NmsRoisNum",
    "matrix_nms": "Out Index RoisNum",
}
NMS_ATTRS: dict[str, Any] = {"score_threshold": 0.3, "nms_top_k": -1, "keep_top_k": -1}


def nms(op_type: str, slots: dict[str, Any], attrs: dict[str, Any]) -> Recipe:
    return op(op_type, slots, NMS_ATTRS | attrs, NMS_OUTPUTS[op_type])


def nms_sweep(count: int) -> Iterator[Recipe]:
    for attrs in combinations(
        nms_top_k=[-1, count // 2],
        keep_top_k=[-1, count // 2],
        normalized=BOTH,
        background_label=[0, -1],
    ):
        shared = {"BBoxes": boxes(2, count, side=9), "Scores": scores(2, 3, count)}
        tied = shared | {"Scores": np.round(shared["Scores"], 1)}
        yield nms("multiclass_nms", shared, attrs)
        yield nms("multiclass_nms2", tied, attrs | {"nms_threshold": 0.7, "nms_eta": 0.8})
        yield nms("multiclass_nms3", tied, attrs)
        own = {"BBoxes": boxes(count, 3, side=9), "Scores": scores(count, 3)}
        yield nms("multiclass_nms3", own | {"RoisNum": i32([count - 2, 0, 2])}, attrs)
        yield nms(
            "multiclass_nms2",
            {slot: sequences(x, 2, count - 2) for slot, x in own.items()},
            attrs,
        )
        for gaussian in BOTH:
            yield nms(
                "matrix_nms",
                shared,
                attrs | {"use_gaussian": gaussian, "post_threshold": 0.2},
            )


def nms_corners() -> Iterator[Recipe]:
    some = scores(2, 3, 3)
    some[0] = 0  # An image without boxes.
    some[1, 1] = 0  # A class without boxes.
    for op_type in NMS_OUTPUTS:
        for each in (some, 0 * some):
            yield nms(op_type, {"BBoxes": boxes(2, 3), "Scores": each}, {})
    doubles = {
        "BBoxes": boxes(1, 4, dtype="float64"),
        "Scores": scores(1, 2, 4, dtype="float64"),
    }
    yield nms("multiclass_nms3", doubles, {})

    def scale_survivors(all_boxes: Any, all_scores: Any) -> Any:
        slots = {"BBoxes": all_boxes, "Scores": all_scores}
        found = append_op("multiclass_nms3", slots, NMS_ATTRS, "Out NmsRoisNum")[0]
        return paddle.concat([paddle.scale(found, 2.0), found], axis=0)

    feeds = [[boxes(2, 3), each] for each in (some, 0 * some, scores(2, 3, 3))]
    yield program("ops after an NMS that sometimes finds nothing", scale_survivors, *feeds)
    for count in (8, 200):
        yield op("nms", {"Boxes": boxes(count)}, {"iou_threshold": 0.2})


def proposals() -> Iterator[Recipe]:
    outputs = "RpnRois RpnRoiProbs RpnRoisNum"
    for attrs in combinations(
        pre_nms_topN=[0, 9],
        post_nms_topN=[4, 99],
        min_size=[0.0, 4.0, 99.0],
        eta=[1.0, 0.7],
    ):
        slots = {
            "Scores": scores(2, 2, 2, 3),
            "BboxDeltas": reals(2, 8, 2, 3),
            "Anchors": boxes(2, 3, 2, side=20),
            "Variances": reals(2, 3, 2, 4, low=0.1, high=0.3),
        }
        attrs["nms_thresh"] = 0.3 if attrs["eta"] == 1 else 0.55
        yield op(
            "generate_proposals",
            slots | {"ImInfo": f32([[16, 18, 1], [20, 15, 1.5]])},
            attrs,
            outputs,
        )
        for offset in combinations(pixel_offset=BOTH):
            yield op(
                "generate_proposals_v2",
                slots | {"ImShape": f32([[16, 18], [20, 15]])},
                attrs | offset,
                outputs,
            )


def pyramids() -> Iterator[Recipe]:
    levels = {"min_level": 2, "max_level": 5, "refer_level": 4, "refer_scale": 32}
    rois = boxes(8, side=100) * reals(8, 1, low=0.2, high=2)
    outputs = {"MultiFpnRois": 4, "RestoreIndex": 1}
    yield op("distribute_fpn_proposals", {"FpnRois": sequences(rois, 3, 5)}, levels, outputs)
    counted = {"FpnRois": rois, "RoisNum": i32([3, 5])}
    outputs |= {"MultiLevelRoIsNum": 4}
    yield op("distribute_fpn_proposals", counted, levels | {"pixel_offset": False}, outputs)
    for count in (6, 20):
        slots = {
            "MultiLevelRois": [sequences(boxes(4), 1, 3) for _ in range(2)],
            "MultiLevelScores": [sequences(scores(4, 1), 1, 3) for _ in range(2)],
        }
        yield op("collect_fpn_proposals", slots, {"post_nms_topN": count})
    counted_levels = {
        "MultiLevelRois": [boxes(4), boxes(3)],
        "MultiLevelScores": [scores(4, 1), scores(3, 1)],
        "MultiLevelRoIsNum": [i32([2, 2]), i32([1, 2])],
    }
    yield op("collect_fpn_proposals", counted_levels, {"post_nms_topN": 6}, "FpnRois RoisNum")


def regions() -> Iterator[Recipe]:
    rois = np.vstack(
        [boxes(2, side=10), f32([[-6, -5, 20, 9], [3, 3, 3.1, 3.1], [30, 30, 40, 40]])]
    )
    x = {"X": reals(2, 2, 4, 5)}
    for slots in (
        x | {"ROIs": rois, "RoisNum": i32([1, 4])},
        x | {"ROIs": sequences(rois, 3, 2)},
    ):
        sizes = {"pooled_height": 2, "pooled_width": 3, "spatial_scale": 0.5}
        yield op("roi_pool", slots, sizes)
        for attrs in combinations(aligned=BOTH, sampling_ratio=[-1, 2]):
            yield op("roi_align", slots, attrs | sizes)


def cases() -> Iterator[Recipe]:
    yield from recording_one_in(11, priors())
    anchors = {
        "anchor_sizes": [32.0, 64.0],
        "aspect_ratios": [0.5, 1.0, 2.0],
        "stride": [16.0, 8.0],
    }
    yield op(
        "anchor_generator",
        {"Input": reals(1, 1, 2, 2)},
        anchors | {"variances": VARIANCES},
        "Anchors Variances",
    )
    yield from recording_one_in(4, coders())
    info = f32([[10, 12, 1], [20, 15, 2]])
    yield op(
        "box_clip",
        {"Input": sequences(reals(3, 2, 4, low=-5, high=15), 1, 2), "ImInfo": info},
    )
    yield op("polygon_box_transform", {"Input": reals(2, 4, 2, 3)})
    yield from recording_one_in(7, yolo())
    yield from recording_one_in(15, nms_sweep(6))
    yield from (replace(recipe, record=False) for recipe in nms_sweep(100))
    yield from nms_corners()
    yield from recording_one_in(17, proposals())
    yield from pyramids()
    yield from recording_one_in(3, regions())
