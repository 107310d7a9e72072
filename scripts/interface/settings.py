"""The settings' names and named values, as the library gives them."""

import ctypes
import re
from collections.abc import Iterator
from pathlib import Path


def setting_facts(library: Path, source: str, scratch: Path) -> Iterator[str]:
    """The library cannot list its settings, so each word in quotes in their source is tried as a name."""
    configure = ctypes.CDLL(str(library.resolve())).sluice_configure

    def refusal(name: str, value: str) -> str:
        error = ctypes.create_string_buffer(1 << 16)
        return error.value.decode() if configure(name.encode(), value.encode(), error) else ""

    for name in sorted(set(re.findall(r'"(\w+)"', source))):
        # A setting that takes a path may write to it. The others answer with what they do take, and so does
        # `driver` to anything that is not a path.
        complaint = refusal(name, str(scratch.resolve())) or (refusal(name, "?") if name == "driver" else "")
        if "there is no setting" in complaint:
            continue
        yield f"setting {name}"
        if choices := re.search(r"expected one of (.*)|expected (\w+(?:, \w+)*) or ", complaint):
            yield from (f"setting {name} = {value}" for value in (choices[1] or choices[2]).split(", "))
