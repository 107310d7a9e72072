"""Kept lists of commands."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _commands, _core
from ._commands import Command, Extent
from ._session import Owner, Site
from .buffers import Buffer
from .kernels import Kernel
from .libraries import Fft
from .operands import Converter, Parameter, resolved
from .rings import Ring


class Group(Owner):
    """Commands that `Stream.submit` submits whole or not at all, with one ticket.

    Each method adds a step, as the same method of `Stream` would submit it, and returns the group. Any operand may be a
    `Parameter`. The group keeps its other operands alive, and reads host arrays afresh at each submit.
    """

    def __init__(self, site: Site) -> None:
        super().__init__(site.session, _core.open_group(site.session.handle), _core.close_group)
        self._site = site
        # Each use of a Parameter is a parameter of its own to the core, so that each is converted for its step.
        self._uses: list[tuple[int, Converter]] = []
        self._parameter_count = 0
        self._buffers: list[Buffer] = []
        self._host_arrays: list[object] = []
        self._kept: list[object] = []

    def launch(
        self,
        kernel: Kernel,
        grid: Extent,
        block: Extent,
        *arguments: Any,
        shared: int = 0,
        cluster: Extent | None = None,
        cooperative: bool = False,
        awaits_previous: bool = False,
    ) -> "Group":
        shape = _core.Shape(grid, block, shared, cluster, bool(cooperative) + 2 * bool(awaits_previous))
        return self._add(_commands.launch(kernel, shape, arguments))

    def copy(self, destination: Any, source: Any) -> "Group":
        return self._add(_commands.copy(None, destination, source))

    def fill(self, destination: Any, value: Any) -> "Group":
        return self._add(_commands.fill(None, destination, value))

    def fft(self, plan: Fft, destination: Any, source: Any) -> "Group":
        return self._add(_commands.fft(plan, destination, source))

    def gemm(
        self,
        c: Any,
        a: Any,
        b: Any,
        *,
        alpha: float = 1,
        beta: float = 0,
        transpose_a: bool = False,
        transpose_b: bool = False,
    ) -> "Group":
        return self._add(_commands.gemm(None, (c, a, b), alpha, beta, (transpose_a, transpose_b)))

    def publish(self, ring: Ring, *sources: Any) -> "Group":
        return self._add(_commands.publish(ring, sources))

    def _add(self, command: Command) -> "Group":
        uses: list[tuple[int, Converter]] = []
        operands: list[object] = []
        for value, convert in zip(command.values, command.converters, strict=True):
            if isinstance(value, Parameter):
                operands.append(_core.parameter(len(self._uses) + len(uses)))
                uses.append((value.index, convert))
                continue
            operand = convert(resolved(value, "an operand", None), self._site)
            if isinstance(operand, np.ndarray) and not np.asarray(value).flags.c_contiguous:
                raise ValueError("a host array that a group keeps must be contiguous in C order")
            operands.append(operand)
        self._kept.append((command.owner, operands))
        self._host_arrays += [operand for operand in operands if isinstance(operand, np.ndarray)]
        command.add(self._handle, *command.settings, operands)
        self._uses += uses
        self._parameter_count = max([self._parameter_count, *(index + 1 for index, _ in uses)])
        self._buffers += [operand for operand in operands if isinstance(operand, Buffer)]
        return self

    def _convert(self, arguments: Sequence[Any], site: Site) -> list[Any]:
        if len(arguments) != self._parameter_count:
            raise TypeError(f"{len(arguments)} arguments were given, but the group takes {self._parameter_count}")
        return [convert(arguments[index], site) for index, convert in self._uses]
