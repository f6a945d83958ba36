"""Timing a whole process."""

import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands between.
_PARENT = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
seconds, read = time.perf_counter() - start, open("/proc/self/io").read().split()[1] if sys.platform == "linux" else 0
print(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), read)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # of the largest process, so a rival's loader workers are not counted
    read: float  # bytes, without mapped files
    last_line: str


def timed(*arguments):
    """Run Python with these arguments."""
    result = subprocess.run(
        [sys.executable, "-c", _PARENT, sys.executable, *map(str, arguments)], capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(result.stderr)
    *lines, figures = result.stdout.splitlines()
    return Run(*map(float, figures.split()), lines[-1] if lines else "")
