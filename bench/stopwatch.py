"""Runs a command and writes what its whole process tree cost: `stopwatch.py RESULT COMMAND...`.

This is a small process of its own for two reasons. Linux starts a child's peak memory at its
parent's, and only a process with no other children can wait for every orphan.
"""

import ctypes
import json
import os
import resource
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.1


def _descendants_resident_bytes() -> int:
    children: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for process in Path("/proc").iterdir():
        if process.name.isdigit():
            with suppress(OSError):
                # The name, in brackets, may hold spaces. Then come the parent (1) and pages (21).
                fields = (process / "stat").read_bytes().rpartition(b")")[2].split()
                children[int(fields[1])].append((int(process.name), int(fields[21])))
    total, waiting = 0, children[os.getpid()]
    while waiting:
        pid, pages = waiting.pop()
        total += pages
        waiting += children[pid]
    return total * resource.getpagesize()


def _sample_memory(samples: list[int]) -> None:
    while True:
        time.sleep(_SAMPLE_SECONDS)
        samples.append(_descendants_resident_bytes())


def main(result: Path, command: list[str]) -> int:
    # Orphans become our children, so that their CPU time is counted too.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    samples: list[int] = []
    threading.Thread(target=_sample_memory, args=(samples,), daemon=True).start()
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(command[0], command, os.environ), 0)
    wall_seconds = time.perf_counter() - started
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "wall_seconds": wall_seconds,
        # The kernel's figure is exact, but for one process. The samples add processes up.
        "peak_bytes": max([usage.ru_maxrss * 1024, *samples]),
    }
    result.write_text(json.dumps(cost))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
