"""The zoo's check forgives ties and nothing else. tools/dev/lint.sh runs these tests."""

import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))

from zoo import publishers  # noqa: E402
from zoo.compare import (  # noqa: E402
    TOLERANCE,
    boxes_error,
    decision_error,
    error_of,
    outputs_error,
    spread_of,
)
from zoo.taps import Decision, add_taps, attributes, impose, main_block, ops_of_type  # noqa: E402


def reals(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize(
    "actual, expected, agrees",
    [
        (reals(1, 100.001), reals(1, 100), True),
        (reals(1.02, 100), reals(1, 100), False),
        (reals(np.nan, 100), reals(1, 100), False),
        (reals(1, np.inf), reals(1, np.inf), True),
        (reals(1, 3e38), reals(1, np.inf), False),
        (reals(1.01, np.inf), reals(1, np.inf), False),
        (reals(1.01, -1e4), reals(1, -1e4), False),
        (reals(1, -10000.001), reals(1, -1e4), True),
        (reals(1, 1), reals(1), False),
        (np.array([1.0]), reals(1), False),
        (np.array([100001]), np.array([100000]), False),
    ],
)
def test_a_tensor_is_held_to_its_scale_without_its_masks(actual, expected, agrees):
    assert (error_of(actual, expected) <= TOLERANCE) == agrees


@pytest.mark.parametrize(
    "indices, agrees",
    [([0, 1, 2], True), ([1, 0, 2], True), ([0, 1, 3], True)]
    + [([0, 2, 1], False), ([0, 1, 4], False), ([0, 0, 2], False), ([0, 1, 9], False)],
)
def test_topk_may_differ_only_among_ties(indices, agrees):
    scores = reals(9, 8.99999, 5, 5, 4)
    error = decision_error(Decision("topk", 0, []), np.array(indices), np.arange(3), scores)
    assert (error <= TOLERANCE) == agrees


@pytest.mark.parametrize(
    "op, actual, expected, operands, agrees",
    [
        ("argmax", [1], [0], [[[2, 2, 1]]], True),
        ("argmax", [2], [0], [[[2, 2, 1]]], False),
        ("greater_than", [False, True], [True, True], [[1e-6, 1], 0], True),
        ("greater_than", [True, False], [True, True], [[1e-6, 1], 0], False),
        ("cast", [3, -3], [2, -2], [[2.99999, -2.99999]], True),
        ("cast", [1, -2], [2, -2], [[2.99999, -2.99999]], False),
        ("cast", [3], [2], [[2.5]], False),
    ],
)
def test_other_decisions_may_differ_only_at_their_edge(op, actual, expected, operands, agrees):
    arrays = [np.array(operand, np.float32) for operand in operands]
    error = decision_error(Decision(op, 0, []), np.array(actual), np.array(expected), *arrays)
    assert (error <= TOLERANCE) == agrees


def test_boxes_may_swap_or_give_way_only_where_their_scores_tie():
    first, second = [1, 0.9, 0, 0, 50, 50], [2, 0.9, 10, 10, 60, 60]
    last, other = [3, 0.5, 20, 20, 70, 70], [4, 0.5, 30, 30, 80, 80]
    expected = reals(first, second, last)
    assert boxes_error(reals(second, first, other), expected) <= TOLERANCE
    assert boxes_error(reals(first, last, second), expected) > TOLERANCE
    assert boxes_error(reals(first, first, last), expected) > TOLERANCE
    assert boxes_error(reals(first, [2, 0.9, 10, 10, 60, 61], last), expected) > TOLERANCE
    assert boxes_error(reals(first, [5, *second[1:]], last), expected) > TOLERANCE


def test_every_output_counts():
    classes = np.zeros(100, np.int32)
    assert (
        outputs_error("classes", [classes + (np.arange(100) < 2).astype("i4")], [classes]) == 0.02
    )
    assert outputs_error("values", [reals(1), reals(2)], [reals(1), reals(1)]) > TOLERANCE
    assert outputs_error("values", [reals(1)], [reals(1), reals(1)]) > TOLERANCE


def test_a_model_that_magnifies_rounding_is_refused():
    with pytest.raises(ValueError, match="rounding moves"):
        spread_of(reals(1.01), reals(1))


def test_each_trained_model_has_its_publishers_result():
    for name in [*publishers.REPOSITORIES, *publishers.NEW_TOKENS]:
        assert publishers.error(name, reals(0)) > TOLERANCE


def make_op(name, operands, results, **values):
    def typed(number, element):
        return {"%": number, "TT": {"#": "0.t_dtensor", "D": [{"#": f"0.t_{element}"}, [3]]}}

    return {
        "#": f"1.{name}",
        "A": [{"N": key, "AT": {"D": value}} for key, value in values.items()],
        "I": [{"%": number} for number in operands],
        "O": [typed(number, element) for number, element in results.items()],
    }


def test_the_ops_after_a_decision_read_an_input_and_its_tap_does_not():
    data = make_op("data", [], {1: "f32"}, dtype="float32", shape=[3])
    fetch = make_op("fetch", [5], {6: "f32"}, col=0)
    for op in (data, fetch):
        op["A"].append({"N": "name", "AT": {"D": "x"}})
    gather = make_op("gather", [2, 4], {5: "f32"})
    topk = make_op("topk", [2], {3: "f32", 4: "i64"}, axis=0)
    ops = [data, make_op("relu", [1], {2: "f32"}), topk, gather, fetch]
    program = {"program": {"regions": [{"blocks": [{"ops": ops}]}]}}

    taps = add_taps(program, 10)
    assert taps.labels == ["output 0", "relu %2", "topk %4", "relu %2"]
    assert taps.decisions == [Decision("topk", 2, [3], axis=0)]
    impose(program, taps.decisions)
    imposed = main_block(program)[0]
    assert attributes(imposed)["name"]["D"] == "decision_2"
    assert attributes(imposed)["dtype"]["D"] == "int64"
    assert gather["I"][1]["%"] == imposed["O"][0]["%"]
    assert [op["I"][0]["%"] for op in ops_of_type(program, "fetch")] == [5, 2, 4, 2]
