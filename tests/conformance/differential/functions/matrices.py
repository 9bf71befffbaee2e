"""Linear algebra, diagonals and products."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import linalg

from differential.case import Array
from differential.functions.call import PADDLE3, Call, call
from differential.values import f32, i32, i64, integers, reals


def linear_algebra() -> Iterator[Call]:
    def regular(*batch: int, side: int = 3) -> Array:
        return (reals(*batch, side, side) + 5 * np.eye(side)[::-1]).astype("float32")

    root = regular(2)
    positive = root @ root.transpose(0, 2, 1)
    yield call(
        "solve",
        lambda a, b, v: [linalg.solve(a, b), linalg.solve(a, v), linalg.solve(a[0], b)],
        *(regular(2), reals(2, 3, 4), reals(3)),
    )
    yield call(
        "triangular_solve",
        lambda a, b: [
            linalg.triangular_solve(a, b),
            linalg.triangular_solve(a, b, upper=False, transpose=True),
            linalg.triangular_solve(a, b, upper=False, unitriangular=True),
        ],
        *(positive + reals(2, 3, 3), reals(3, 2)),
    )
    yield call("cholesky", lambda a: [linalg.cholesky(a), linalg.cholesky(a, True)], positive)
    yield call(
        "cholesky_solve",
        lambda b, a: [linalg.cholesky_solve(b, a), linalg.cholesky_solve(b, a, True)],
        *(reals(3, 2), positive + reals(2, 3, 3)),
    )
    yield call(
        "determinants",
        lambda a, b: [linalg.det(a), linalg.slogdet(a), linalg.det(b), linalg.slogdet(b)],
        *(reals(3, 4, 4), f32([[1, 2], [2, 4]])),
    )
    yield call("powers", lambda a: [linalg.matrix_power(a, n) for n in (0, 5, -2)], regular(2) / 4)
    yield call(
        "multi_dot", lambda a, b, v: linalg.multi_dot([v, a, b]), reals(3, 4), reals(4, 2), reals(3)
    )

    # The signs of singular vectors and of eigenvectors are free.
    def svd(a: Any) -> list[Any]:
        u, s, vh = linalg.svd(a)
        return [s, u.abs(), (u * s.unsqueeze(-2)) @ vh, linalg.pinv(a), linalg.matrix_rank(a)]

    def full_svd(a: Any) -> list[Any]:
        u, _, vh = linalg.svd(a, True)
        return [paddle.matmul(u, u, True), paddle.matmul(vh, vh, True)]

    def lu(a: Any) -> list[Any]:
        factors, pivots, infos = linalg.lu(a, get_infos=True)
        return [factors, pivots, infos, *linalg.lu_unpack(factors, pivots)]

    for shape in ((2, 4, 3), (2, 5), (1, 1)):
        record = shape == (2, 5)
        yield call(f"svd {shape}", svd, reals(*shape), atol=1e-4, record=record)
        yield call(f"full svd {shape}", full_svd, reals(*shape), record=shape == (2, 4, 3))
        yield call(
            f"qr {shape}",
            lambda a: [linalg.qr(a, m) for m in ("reduced", "complete", "r")],
            reals(*shape),
            record=record,
        )
        yield call(f"lu {shape}", lu, reals(*shape), record=record)
    yield call(
        "eigh",
        lambda a: [linalg.eigvalsh(a, "U"), *(part.abs() for part in linalg.eigh(a))],
        reals(2, 3, 3),
    )
    yield call(
        "matrix_rank",
        lambda a, t: [
            linalg.matrix_rank(a, tol, h) for tol, h in ((None, True), (0.5, False), (t, False))
        ],
        *(f32([np.diag([3, -1, 0.1, 0])] * 2), f32([0.01, 2])),
    )
    for driver in ("gelsy", "gelsd"):
        yield call(
            f"lstsq {driver}",
            lambda a, b, d=driver: linalg.lstsq(a, b, driver=d)[::2],
            reals(5, 3),
            reals(5, 2),
        )
    yield call("wide lstsq", lambda a, b: linalg.lstsq(a, b)[0], reals(2, 2, 4), reals(2, 2, 1))

    # Eigen works in blocks on matrices of this size.
    def large(a: Any, b: Any) -> list[Any]:
        square = a @ a.T + paddle.eye(70, dtype="float64")
        factors = [linalg.cholesky(square), *linalg.lu(a), *linalg.qr(b), linalg.svd(b)[1]]
        return [*factors, linalg.solve(a, b), linalg.slogdet(a), linalg.eigvalsh(square)]

    matrices = (reals(70, 70, dtype="float64"), reals(70, 40, dtype="float64"))
    yield call("large", large, *matrices, record=False)
    yield call(
        "rank deficient",
        lambda a, b: [
            linalg.lstsq(a, b, 1e-5, "gelsd")[0],
            linalg.pinv(a, 1e-5),
            linalg.matrix_rank(a),
        ],
        f32([[1, 2], [2, 4], [3, 6]]),
        reals(3, 1),
        record=False,
    )
    yield call("vectors", linalg.solve, regular(3), reals(3, 3), record=False)
    if PADDLE3:
        yield call("svdvals", lambda a: [linalg.svdvals(a), linalg.cond(a)], regular(2))
        yield call(
            "tolerances",
            lambda a: [
                linalg.matrix_rank(a, atol=0.5),
                linalg.matrix_rank(a, rtol=0.5),
                linalg.matrix_rank(a, atol=0.0),
            ],
            f32(np.diag([3, -1, 0.1, 1e-9])),
        )
        yield call(
            "lu_solve",
            lambda a, b: [linalg.lu_solve(b, *linalg.lu(a), t) for t in "NT"],
            regular(2),
            reals(2, 3, 2),
        )


def matrices() -> Iterator[Call]:
    yield call(
        "diag",
        lambda v, m: [v.diag(), v.diag(-2, 7), m.diag(), m.diag(2), m.diag(-1), v.diagflat(1)],
        reals(3),
        integers(3, 4),
    )
    yield call(
        "diag_embed", lambda x: [paddle.diag_embed(x), paddle.diag_embed(x, 1, 2, 0)], reals(2, 3)
    )
    yield call(
        "trace",
        lambda x, n: [x.trace(), x.trace(-1, -1, 1), n.trace(1), n.trace(9)],
        reals(2, 3, 4),
        integers(3, 3, dtype="int32"),
    )
    yield call(
        "diagonal_scatter",
        lambda x, y: paddle.diagonal_scatter(x, y, 1, 0, 2),
        reals(3, 2, 3),
        reals(2, 2),
    )
    sizes = ((3, 4, 0), (4, 2, -2), (2, 3, 5), (3, 3, 1), (3, 3, -4))
    yield call(
        "tril_indices", lambda x: [x, *(paddle.tril_indices(*size) for size in sizes)], i64([0])
    )
    yield call(
        "triu_indices", lambda x: [x, *(paddle.triu_indices(*size) for size in sizes)], i64([0])
    )
    yield call(
        "kron",
        lambda x, y, n: [x.kron(y), y.kron(x), n.kron(n)],
        reals(2, 3),
        reals(2, 1, 2),
        integers(3),
    )
    yield call("cross", lambda x, y: [x.cross(y), x.cross(y, -1)], reals(2, 3, 3), reals(2, 3, 3))
    yield call(
        "bilinear",
        lambda x, y, w, b: [F.bilinear(x, y, w, b), F.bilinear(x, y, w)],
        reals(2, 3),
        reals(2, 4),
        reals(5, 3, 4),
        reals(1, 5),
    )
    yield call(
        "multiplex",
        lambda x, y, n: paddle.multiplex([x, y], n),
        reals(3, 2),
        reals(3, 2),
        i32([[1], [0], [1]]),
    )
    yield call(
        "shard_index", lambda n: paddle.shard_index(n, 20, 3, 1), i64([[1], [7], [13], [14]])
    )
