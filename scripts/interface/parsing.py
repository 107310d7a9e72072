"""Has clang read the public headers."""

import functools
import subprocess
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import Cursor, Diagnostic, Index, TranslationUnit


@functools.cache
def builtin_headers() -> str:
    """The packaged libclang comes without stddef.h and its like."""
    return subprocess.check_output(["clang", "-print-resource-dir"], text=True).strip() + "/include"


def parse(include: Path, pattern: str, options: list[str]) -> TranslationUnit:
    """Reads all the headers that match."""
    source = "".join(f"#include <{path.relative_to(include)}>\n" for path in sorted(include.rglob(pattern)))
    unit = Index.create().parse(
        "all",
        [*options, f"-I{include}", "-isystem", builtin_headers()],
        [("all", source)],
        TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    errors = [str(found) for found in unit.diagnostics if found.severity >= Diagnostic.Error]
    if errors:
        raise RuntimeError("clang cannot read the headers:\n" + "\n".join(errors))
    return unit


def own_declarations(unit: TranslationUnit, include: Path) -> Iterator[Cursor]:
    for cursor in unit.cursor.get_children():
        if cursor.location.file and cursor.location.file.name.startswith(f"{include}/"):
            yield cursor


def words(cursor: Cursor) -> list[str]:
    return [token.spelling for token in cursor.get_tokens() if token.kind.name != "COMMENT"]
