"""Compares the public interface with api/interface.txt. A removal or a change fails, and an addition passes."""

import argparse
import functools
import subprocess
import sys
from pathlib import Path

from baseline import reconcile
from built import command_facts, symbol_facts
from c_headers import c_facts
from cpp_headers import cpp_facts
from python_package import python_facts
from self_check import self_check
from settings import setting_facts

BASELINE = Path("api/interface.txt")
INCLUDE = Path("api/include")
PACKAGE = Path("api/python/sluice")
SETTINGS = Path("runtime/process/settings.cpp")


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev interface", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("cuda_include", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--update", action="store_true", help="record what is new")
    parser.add_argument("--drop", action="store_true", help="with --update, also forget what was lost")
    options = parser.parse_args()
    if options.drop and not options.update:
        parser.error("--drop needs --update")

    library = options.build / "lib/libsluice.so"
    read_cpp = functools.partial(cpp_facts, cuda_include=options.cuda_include)
    c, cpp = set(c_facts(INCLUDE)), set(read_cpp(INCLUDE))
    facts = {
        *c,
        *cpp,
        *python_facts(PACKAGE),
        *symbol_facts(library),
        *setting_facts(library, SETTINGS.read_text(), options.build / "interface.scratch"),
        *command_facts(options.build / "bin/sluice"),
    }
    if not reconcile(BASELINE, facts, options.update, options.drop):
        return False
    self_check(INCLUDE, PACKAGE, read_cpp, c, cpp)
    return True


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"interface: {error}")
