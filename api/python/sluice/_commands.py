"""The commands that both streams and groups take. A group has no site, until it is submitted."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _core, operands
from ._session import Site
from .kernels import Kernel
from .libraries import Fft, precision_of
from .operands import Converter, Layout, layout_in, resolved
from .rings import Ring

Extent = int | Sequence[int]


class Command(NamedTuple):
    # Each takes the stream or group, the settings, and a list of the converted operands.
    submit: Callable[..., int]
    add: Callable[..., None]
    settings: tuple[object, ...]
    values: Sequence[Any]
    converters: Sequence[Converter]
    # What the settings are handles of.
    owner: object = None


def launch(kernel: Kernel, shape: _core.Shape, arguments: Sequence[Any]) -> Command:
    if len(arguments) != len(kernel._converters):
        raise TypeError(f"{len(arguments)} arguments were given, but {kernel.name} takes {len(kernel._converters)}")
    return Command(_core.launch, _core.add_launch, (kernel, shape), arguments, kernel._converters, kernel)


def copy(site: Site | None, destination: Any, source: Any) -> Command:
    sides = resolved(destination, "the destination", site), resolved(source, "the source", site)
    layout = layout_in("one side of the copy", *sides)
    converters = operands.destination("the destination", layout), operands.source("the source", layout)
    return Command(_core.copy, _core.add_copy, (), sides, converters)


def fill(site: Site | None, destination: Any, value: Any) -> Command:
    destination = resolved(destination, "the destination", site)
    layout = layout_in("the destination", destination)
    converters = operands.on_device("the destination", layout, True), operands.scalar("the value", layout.dtype)
    return Command(_core.fill, _core.add_fill, (), (destination, value), converters)


def fft(plan: Fft, destination: Any, source: Any) -> Command:
    converters = (
        operands.on_device("the destination", plan._destination, True),
        operands.on_device("the source", plan._source),
    )
    return Command(_core.fft, _core.add_fft, (plan._handle,), (destination, source), converters, plan)


def gemm(site: Site | None, matrices: Sequence[Any], alpha: float, beta: float, transposes: Sequence[bool]) -> Command:
    names = "matrix c", "matrix a", "matrix b"
    values = [resolved(matrix, name, site) for matrix, name in zip(matrices, names, strict=True)]
    layouts = [layout_in(name, value) for name, value in zip(names, values, strict=True)]
    for name, layout in zip(names, layouts, strict=True):
        if len(layout.shape) != 2 or max(layout.shape) >= 2**32:
            raise ValueError(f"{name} has shape {layout.shape}, which is no matrix that can be multiplied")
    (rows, columns), dtype = layouts[0]
    depth = layouts[1].shape[0 if transposes[0] else 1]
    shapes = (
        (rows, columns),
        (rows, depth)[:: -1 if transposes[0] else 1],
        (depth, columns)[:: -1 if transposes[1] else 1],
    )
    converters = [
        operands.on_device(name, Layout(shape, dtype), name == names[0])
        for name, shape in zip(names, shapes, strict=True)
    ]
    flags = bool(transposes[0]) + 2 * bool(transposes[1])
    product = precision_of(names[0], dtype), rows, columns, depth, flags, float(alpha), float(beta)
    return Command(_core.gemm, _core.add_gemm, (product,), values, converters)


def publish(ring: Ring, sources: Sequence[Any]) -> Command:
    if len(sources) != len(ring._layouts):
        raise TypeError(f"{len(sources)} sources were given, but the ring takes {len(ring._layouts)}")
    converters = [operands.source(f"source {index}", layout) for index, layout in enumerate(ring._layouts)]
    return Command(_core.publish, _core.add_publish, (ring._handle,), sources, converters, ring)
