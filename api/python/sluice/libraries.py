"""Plans for cuFFT."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._session import Owner, Site
from .buffers import ShapeLike, layout_of
from .operands import Layout

FftKind = Literal["forward", "inverse", "real_forward", "real_inverse"]


def precision_of(name: str, dtype: np.dtype[Any]) -> int:
    if dtype not in (np.float32, np.float64):
        raise TypeError(f"{name} has dtype {dtype}, where float32 or float64 is needed")
    return int(dtype == np.float64)


class Fft(Owner):
    """A plan, which any streams of its device may use at once. Each side has the shape and dtype given here."""

    source_shape: tuple[int, ...]
    source_dtype: np.dtype[Any]
    destination_shape: tuple[int, ...]
    destination_dtype: np.dtype[Any]

    def __init__(self, site: Site, kind: FftKind, shape: ShapeLike, dtype: DTypeLike, axes: int) -> None:
        if kind not in get_args(FftKind):
            raise ValueError(f"the kind of a transform is one of {', '.join(get_args(FftKind))}, not {kind!r}")
        lengths, elements, _ = layout_of(shape, dtype)
        if axes not in (1, 2) or len(lengths) < axes or not all(0 < length < 2**32 for length in lengths):
            raise ValueError(f"an array of shape {lengths} cannot be transformed along {axes} axes")
        real = np.finfo(elements).dtype if elements.kind == "c" else elements
        precision = precision_of("the transform", real)
        spectrum = Layout(lengths, np.result_type(real, np.complex64))
        signal = spectrum
        if kind.startswith("real"):
            spectrum = spectrum._replace(shape=(*lengths[:-1], lengths[-1] // 2 + 1))
            signal = Layout(lengths, real)
        self._source, self._destination = (signal, spectrum) if kind.endswith("forward") else (spectrum, signal)
        self.source_shape, self.source_dtype = self._source
        self.destination_shape, self.destination_dtype = self._destination

        sizes = lengths[-1], lengths[-2] if axes == 2 else 1, int(np.prod(lengths[:-axes]))
        handle = _core.open_fft(site.session.handle, site.device, get_args(FftKind).index(kind), precision, *sizes)
        super().__init__(site.session, handle, _core.close_fft)
