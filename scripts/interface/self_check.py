"""Shows that the comparison can fail, by editing a copy of the sources."""

import contextlib
import io
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from baseline import reconcile
from c_headers import c_facts
from python_package import python_facts


class Edit(NamedTuple):
    pattern: str
    replacement: str
    lost: str = ""  # how a line that must be reported begins; if empty, the edit must pass


C_EDITS = [
    Edit(r"SLUICE_API [^;]* sluice_version\(void\);", "", "c function sluice_version:"),
    Edit(r"(sluice_configure\()const char\*", r"\1char*", "c function sluice_configure:"),
    Edit(r"(int32_t compute_major;)(.*?)(int32_t compute_minor;)", r"\3\2\1", "c field sluice_device_info.compute_m"),
    Edit(r"SLUICE_FULL = 2,", "SLUICE_FULL = 99,", "c enumerator SLUICE_FULL ="),
    Edit(r"(#define SLUICE_FOREVER) \S+", r"\1 0", "c macro SLUICE_FOREVER ="),
    Edit(r"\} sluice_box;", r"uint64_t more; \g<0>", "c struct sluice_box:"),
    Edit(r"\} sluice_counters;", r"uint64_t more; \g<0> void sluice_more(void);"),
    Edit(r"(sluice_configure\(const char\*) \w+", r"\1 renamed"),
]

# Made all at once, because reading the C++ headers takes seconds.
CPP_EDITS = [
    Edit(r"\[\[nodiscard\]\] int descriptor\(\)", r"private: \g<0>", "c++ function sluice::Notifier::descriptor:"),
    Edit(r"(std::uint64_t tag) = 0\) const", r"\1) const", "c++ function sluice::Notifier::watch:"),
]

PYTHON_EDITS = [
    Edit(r"def mark\(", "def _mark(", "python function sluice.Stream.mark("),
    Edit(r"(def wait_for\(self, )ticket", r"\1awaited", "python function sluice.Stream.wait_for("),
    Edit(r"beta: float = 0", "beta: float = 1", "python parameter sluice.Stream.gemm: beta"),
    Edit(r"def clear\(self", r"\g<0>, more: int = 0"),
]


def verdict(baseline: Path, facts: set[str], update: bool) -> tuple[bool, str]:
    with contextlib.redirect_stdout(io.StringIO()) as report, contextlib.redirect_stderr(report):
        return reconcile(baseline, facts, update), report.getvalue()


def try_edits(
    include: Path, header: str, edits: list[Edit], read: Callable[[Path], Iterator[str]], before: set[str]
) -> None:
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(shutil.copytree(include, Path(directory, "include")))
        text = (copy / header).read_text()
        for edit in edits:
            text, count = re.subn(edit.pattern, edit.replacement, text, count=1, flags=re.DOTALL)
            if not count:
                raise RuntimeError(f"{header} no longer has {edit.pattern}, which the self-check edits")
        (copy / header).write_text(text)
        after = set(read(copy))
        baseline = Path(directory, "baseline")
        baseline.write_text("\n".join(before))
        for update in (False, True):
            passed, report = verdict(baseline, after, update)
            for edit in edits:
                if passed == bool(edit.lost) or (edit.lost and f"lost: {edit.lost}" not in report):
                    raise RuntimeError(f"the self-check's edit of {edit.pattern} was misjudged:\n{report}")
        if not before <= set(baseline.read_text().splitlines()):
            raise RuntimeError("an update dropped a line in the self-check")


def self_check(
    include: Path, package: Path, read_cpp: Callable[[Path], Iterator[str]], c: set[str], cpp: set[str]
) -> None:
    """`c` and `cpp` are the facts of the headers as they are."""
    for edit in C_EDITS:
        try_edits(include, "sluice/sluice.h", [edit], c_facts, c)
    try_edits(include, "sluice/cpp/waiting.hpp", CPP_EDITS, read_cpp, cpp)
    for edit in PYTHON_EDITS:
        try_edits(package, "streams.py", [edit], python_facts, set(python_facts(package)))
