"""The wheel's `sluice` command. It becomes the native one, and imports nothing of the package."""

import importlib.util
import os
import signal
import sys
from pathlib import Path


def main() -> None:
    package = importlib.util.find_spec("sluice")
    if package is None or package.origin is None:
        sys.exit("sluice: the package is missing: install sluice-cuda again")
    # Python changes these as it starts, and the program under `sluice run` would inherit them.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    variables = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    environment = {name: value for name, _, value in variables if name}
    os.execve(Path(package.origin).with_name("bin") / "sluice", ["sluice", *sys.argv[1:]], environment)
