"""Fourier transforms, frames and complex numbers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import paddle
import paddle.nn.functional as F
from paddle import fft, nn, signal

from differential.case import Recipe
from differential.functions.call import PADDLE3, Call, call
from differential.networks import network
from differential.values import integers, reals


def parts(*values: Any) -> list[Any]:
    """Complex values in a form that a model can give."""
    return [paddle.as_real(value) for value in values]


def on_complex(build: Callable[..., Any]) -> Callable[..., Any]:
    """Hands `build` each input whose last dimension is 2 as complex numbers."""
    return lambda *xs: build(*(paddle.as_complex(x) if x.shape[-1] == 2 else x for x in xs))


def windowed(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """stft and istft take the `len` of their window, which only to_static's tracing provides."""

    def length(x: Any) -> int:
        return int(x.shape[0]) if hasattr(x, "shape") else len(x)

    with mock.patch.object(signal, "len", length, create=True):
        return function(*args, **kwargs)


def transforms() -> Iterator[Call]:
    for name in (
        kind + axes for axes in ("", "2", "n") for kind in ("fft", "ifft", "rfft", "ihfft")
    ):
        f = getattr(fft, name)
        yield call(
            name,
            lambda x, f=f: parts(f(x), f(x, norm="ortho")),
            reals(2, 3, 5),
            record=name in ("rfft", "ihfft2", "ifftn"),
        )
    for name in ("fft", "ifft", "fft2", "ifftn"):
        f = getattr(fft, name)
        build = on_complex(lambda z, f=f: parts(f(z, norm="forward")))
        yield call(f"complex {name}", build, reals(2, 3, 4, 2), record=name == "fft2")
    for name in ("irfft", "hfft", "irfft2", "hfft2", "irfftn", "hfftn"):
        f = getattr(fft, name)
        yield call(
            name,
            on_complex(lambda z, f=f: [f(z), f(z, norm="ortho")]),
            reals(2, 3, 4, 2),
            record=name in ("hfft", "irfft2"),
        )
    yield call(
        "lengths",
        lambda x: [
            *parts(fft.rfft(x, 9, 0), fft.fft(x, 3), fft.fft(x, 1)),
            fft.irfft(paddle.complex(x, x), 7),
        ],
        reals(3, 6),
    )
    yield call("axes", lambda x: parts(fft.rfftn(x, axes=[2, 0])), reals(4, 2, 5))
    for length in (67, 134, 77):
        yield call(
            f"length {length}",
            lambda x: parts(fft.rfft(x)),
            reals(length),
            atol=1e-4,
            record=length == 67,
        )
    yield call("float64", lambda x: fft.irfft(fft.rfft(x)), reals(2, 8, dtype="float64"))
    yield call("shifts", lambda x: parts(fft.fftshift(fft.fft2(x))), reals(3, 4))
    yield call("stft", lambda x: parts(signal.stft(x, 8)), reals(2, 12))
    yield call(
        "windowed stft",
        lambda x, w: parts(
            windowed(signal.stft, x, 8, 3, 6, w, False, normalized=True, onesided=False)
        ),
        reals(20),
        reals(6),
    )
    yield call(
        "istft",
        on_complex(lambda z, w: windowed(signal.istft, z, 8, 2, window=w, length=9)),
        reals(1, 5, 6, 2),
        reals(8, low=0.5),
    )
    for axis in (0, -1):
        yield call(
            f"frames on {axis}",
            lambda x, v, a=axis: [
                signal.frame(x, 3, 2, a),
                signal.frame(v, 2, 9, a),
                signal.overlap_add(x, 2, a),
                signal.overlap_add(x[0], 1, a),
            ],
            reals(5, 2, 6),
            integers(5),
        )
    yield call(
        "fold",
        lambda x, y: [
            F.fold(x, [4, 5], [2, 3]),
            F.fold(y, [4, 6], 2, strides=[1, 2], paddings=[1, 0, 1, 0], dilations=[2, 1]),
        ],
        reals(2, 12, 9),
        reals(1, 8, 12),
    )


def complex_numbers() -> Iterator[Call]:
    def case(name: str, build: Callable[..., Any]) -> Call:
        return call(name, on_complex(build), reals(2, 3, 2), reals(3, 2), reals(2, 1))

    yield case("parts", lambda z, w, x: [z.real(), z.imag(), z.abs(), z.angle(), x.angle()])
    yield case("arithmetic", lambda z, w, x: parts(z + w, z - w, z * w, z / w, z.conj(), -z))
    yield case("with reals", lambda z, w, x: parts(w + x, w * x, w / x, z * 2 + 1))
    yield case("making", lambda z, w, x: parts(paddle.complex(x, w.imag()), paddle.polar(x, x)))
    yield case("casts", lambda z, w, x: parts(x.astype("complex64"), z.astype("complex128")))
    yield case("functions", lambda z, w, x: parts(z.exp(), paddle.matmul(z, w)))
    yield case("sums", lambda z, w, x: parts(z.sum(-1), z.sum()))
    yield case(
        "moves",
        lambda z, w, x: parts(
            z.T.reshape([2, 3])[1:, ::2],
            z.unsqueeze(-1).roll(2, 1),
            F.pad(z, [0, 1, 2, 0], value=3.0),
        ),
    )
    if PADDLE3:
        yield case(
            "joins",
            lambda z, w, x: parts(
                paddle.concat([z, w[None]]).flip(-1), paddle.stack([w, w], -1).tile([2])
            ),
        )
        yield case(
            "reals first", lambda z, w, x: parts(x - w, x / w, z.mean(0), paddle.ones_like(z))
        )
        yield case(
            "picks",
            lambda z, w, x: parts(
                paddle.gather(z, paddle.to_tensor([2, 0]), 1),
                w.expand([2, 3]),
                z.cumsum(1),
                w.reciprocal(),
                paddle.where(z.real() > 0, z, z.conj()),
            ),
        )
        yield case("assignment", lambda z, w, x: parts(paddle.static.setitem(z, 0, w)))
        yield case("imaginary unit", lambda z, w, x: parts(paddle.exp(1j * x), z * (2 - 1j) + 3j))
        yield case("powers", lambda z, w, x: parts(z.sqrt(), z.log(), z.square(), z**2, z**0.3))


class Enhancer(nn.Layer):  # type: ignore[misc]
    """Masks a spectrum and turns it back into sound, as a speech enhancer does."""

    def __init__(self) -> None:
        super().__init__()
        self.window = self.create_parameter(
            [16], default_initializer=nn.initializer.Uniform(0.5, 1)
        )
        self.mask = nn.Conv1D(9, 9, 1)

    def forward(self, x: Any) -> Any:
        spectrum = windowed(signal.stft, x, 16, 4, window=self.window)
        masked = spectrum * F.sigmoid(self.mask(spectrum.abs()))
        return windowed(signal.istft, masked, 16, 4, window=self.window)


def networks() -> Iterator[Recipe]:
    yield network("enhancer", Enhancer, [reals(1, 40)], [reals(3, 40)], record=True)
    mfcc = partial(paddle.audio.features.MFCC, 8000, 8, 64, n_mels=12, f_min=0.0)
    yield network("mfcc", mfcc, [reals(1, 200)], [reals(2, 200)], record=False)
