"""The facts that only the built library and command can give."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def symbol_facts(library: Path) -> Iterator[str]:
    for line in output_of("nm", "--dynamic", "--defined-only", library).splitlines():
        # Only what is linked into users' programs has to last.
        if "sluice_private_" not in line or "_arrive_" in line:
            yield f"symbol {line.split()[-1]}"
    for soname in re.findall(r"SONAME\s+(\S+)", output_of("objdump", "--private-headers", library)):
        yield f"soname {soname}"


def command_facts(program: Path, *path: str) -> Iterator[str]:
    """Reads CLI11's help, in which an entry is indented by two spaces and set off from its description by more."""
    name = " ".join(["sluice", *path])
    yield f"command {name}"
    section = ""
    for line in output_of(program, *path, "--help").splitlines():
        if not line.startswith(" "):
            section = line
        elif entry := re.match(r"  (\S+)( \S)?", line):
            if section.lower() == "subcommands:":
                yield from command_facts(program, *path, entry[1])
            else:
                for flag in entry[1].split(","):
                    yield f"command {name} {flag}{' VALUE' if entry[2] else ''}"
