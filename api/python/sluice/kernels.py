"""Modules, their kernels, and what is known of the kernels' parameters."""

import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core, operands
from ._memory import Claim, Memory
from ._session import Owner, Site
from .buffers import Buffer

_DTYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(code)
    for code, names in {
        "?": ["bool"],
        "i1": ["signed char", "int8_t"],
        "u1": ["unsigned char", "uint8_t"],
        "i2": ["short", "int16_t"],
        "u2": ["unsigned short", "uint16_t"],
        "i4": ["int", "int32_t"],
        "u4": ["unsigned", "unsigned int", "uint32_t"],
        "i8": ["long", "long long", "int64_t"],
        "u8": ["unsigned long", "unsigned long long", "uint64_t", "size_t"],
        "f2": ["half", "__half"],
        "f4": ["float"],
        "f8": ["double"],
    }.items()
    for name in names
}
_QUALIFIERS = {"const", "volatile", "restrict", "__restrict", "__restrict__", "__grid_constant__", "std", ":"}


def _declared_parameters(source: str, name: str) -> list[str]:
    """An extern "C" kernel's name says nothing of its types, but its one plain definition does."""
    code = re.sub(r"//[^\n]*|/\*.*?\*/", " ", source, flags=re.DOTALL)
    found = re.findall(rf"\bvoid\s+(?:\w+\s*\([^()]*\)\s*)?{re.escape(name)}\s*\(([^()#]*)\)\s*{{", code)
    return str(found[0]).split(",") if len(found) == 1 else []


def _slot(name: str, size: int, kind: str, declaration: str) -> _core.Slot:
    """`declaration` may be empty, and may end in the parameter's name."""
    words = [word for word in re.findall(r"\w+|\S", declaration) if word not in _QUALIFIERS]
    if words[-2:] == ["[", "]"]:
        words = [*words[:-3], "*"]
    if "*" in words and size == 8 and "<" not in words:
        pointee = " ".join(words[: words.index("*")])
        return _core.Slot(name, size, "p", _DTYPES.get(pointee) if words.count("*") == 1 else None)
    dtype = _DTYPES.get(" ".join(words), _DTYPES.get(" ".join(words[:-1])))
    if dtype is not None and dtype.itemsize == size:
        return _core.Slot(name, size, dtype.kind, None)
    return _core.Slot(name, size, "s" if kind == "?" and words else kind, None)


class Kernel(_core.Kernel):
    """A function to launch. It keeps its module loaded."""

    name: str

    def __init__(self, module: "Module", name: str) -> None:
        handle = _core.find_kernel(module._handle, name)
        parameters = _core.parameters(handle)
        declared = _declared_parameters(module._source, name)
        if len(declared) != len(parameters):
            declared = [""] * len(parameters)
        slots = [
            _slot(f"argument {index} of {name}", size, kind, spelt or declared[index])
            for index, (size, kind, spelt) in enumerate(parameters)
        ]
        super().__init__(handle, slots)
        self.name = name
        self._module = module
        self._converters = [operands.argument(slot) for slot in slots]

    def __repr__(self) -> str:
        return f"<sluice.Kernel {self.name}>"


class Module(Owner):
    """Loaded code. `log` is the compiler's, with its warnings."""

    log: str

    def __init__(self, site: Site, handle: int, source: str = "", log: bytes = b"") -> None:
        super().__init__(site.session, handle, _core.unload)
        self.log = log.decode(errors="replace")
        self._site = site
        self._source = source

    def kernel(self, name: str) -> Kernel:
        """By its name in the source, such as `scale`, `image::blur` or `scale<float>`."""
        return Kernel(self, name)

    def variable(self, name: str, dtype: DTypeLike = np.uint8) -> Buffer:
        """A `__constant__` or `__device__` variable, as a flat array."""
        memory = Memory(self._site, _core.find_variable(self._handle, name), Claim(self._session, lambda: True, self))
        return Buffer(memory, 0, memory.size, np.uint8).view(dtype)
