"""Rings, from which a display takes the newest whole result and holds nothing up."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._session import Owner, Site
from .buffers import layout_of
from .operands import Layout


class Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...


class Frame(NamedTuple):
    """Frames are numbered from 1 as they are offered. `skipped` counts those since the last one fetched."""

    number: int
    skipped: int
    outputs: tuple[NDArray[Any], ...]


class Ring(Owner):
    """Slots for frames' outputs. Older results are overwritten."""

    def __init__(self, site: Site, slots: int, outputs: Sequence[Shaped]) -> None:
        layouts = [layout_of(output.shape, output.dtype) for output in outputs]
        self._layouts = [Layout(shape, dtype) for shape, dtype, _ in layouts]
        if not 0 <= slots < 2**32:
            raise ValueError(f"a ring cannot have {slots} slots")
        handle = _core.open_ring(site.session.handle, site.device, slots, [size for _, _, size in layouts])
        super().__init__(site.session, handle, _core.close_ring)

    def fetch(self, timeout: float | None = None) -> Frame | None:
        """Waits for a newer result than the last one fetched. Raises the error of a frame that has failed."""
        outputs = [np.empty(*layout) for layout in self._layouts]
        fetched = _core.fetch(self._handle, outputs, timeout)
        return None if fetched is None else Frame(*fetched, tuple(outputs))
