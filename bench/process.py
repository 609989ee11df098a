"""Runs a command as a whole process, and measures it."""

import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchmarkError

Command = Sequence[str | Path]

_STOPWATCH = Path(__file__).with_name("stopwatch.py")
_LINES_OF_A_FAILURE = 40


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    """User and system time, of the process and all its descendants."""
    wall_seconds: float
    peak_bytes: int
    """The most resident memory that those processes held at one time."""


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    exit_codes: Collection[int] = (0,),
) -> str:
    """Returns stdout and stderr. Raises BenchmarkError on an exit code not in `exit_codes`."""
    finished = subprocess.run(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if finished.returncode not in exit_codes:
        heading = f"`{shlex.join(map(str, command))}` exited with {finished.returncode}"
        ending = finished.stdout.splitlines()[-_LINES_OF_A_FAILURE:]
        raise BenchmarkError("\n".join([f"{heading} in {cwd or Path.cwd()}:", *ending]))
    return finished.stdout


def measure(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    exit_codes: Collection[int] = (0,),
) -> Cost:
    """Like `run`, but returns the cost, once the command and all that it started have ended."""
    with tempfile.NamedTemporaryFile(suffix=".json") as result:
        timed = [sys.executable, "-I", "-S", _STOPWATCH, result.name, *command]
        run(timed, cwd=cwd, env=env, exit_codes=exit_codes)
        return Cost(**json.load(result))
