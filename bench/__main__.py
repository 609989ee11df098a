"""The command: figures go to stdout as Markdown, and progress to stderr."""

import argparse
import json
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import bench
from bench.environments import WORK, own_environment, peer_environment
from bench.errors import BenchmarkError
from bench.report import describe_hardware, describe_versions, render
from bench.runner import Runner
from bench.tools import TOOLS
from bench.workloads import build_workloads


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=bench.__doc__)
    for option, metavar, names in (
        ("--only", "WORKLOAD", [workload.name for workload in build_workloads()]),
        ("--tools", "TOOL", [tool.name for tool in TOOLS]),
    ):
        parser.add_argument(
            option, nargs="+", choices=names, default=names, metavar=metavar, help="of %(choices)s"
        )
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--scale", type=float, default=1.0, help="a fraction of the 5M rows")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every sample here")
    parser.add_argument("--keep", action="store_true", help="keep the last workload's projects")
    arguments = parser.parse_args()
    if arguments.repeats < 1 or arguments.scale <= 0:
        parser.error("--repeats and --scale must be above zero")
    return arguments


def _benchmark(arguments: argparse.Namespace, folder: Path) -> None:
    workloads = [work for work in build_workloads(arguments.scale) if work.name in arguments.only]
    tools = {
        tool: peer_environment(tool.peer) if tool.peer else own_environment()
        for tool in TOOLS
        if tool.name in arguments.tools and any(map(tool.takes, workloads))
    }
    if not tools:
        raise BenchmarkError("None of these tools runs any of these workloads.")
    samples = list(Runner(tools, folder).samples(workloads, arguments.repeats))
    versions, hardware = describe_versions(tools), describe_hardware()
    print(render(workloads, samples, versions, hardware))
    if arguments.json:
        record = {
            "hardware": hardware,
            "versions": versions,
            "scale": arguments.scale,
            "samples": [asdict(sample) for sample in samples],
        }
        arguments.json.write_text(json.dumps(record, indent=2) + "\n")


def main() -> None:
    arguments = _parse_arguments()
    WORK.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=WORK))
    try:
        _benchmark(arguments, folder)
    except BenchmarkError as error:
        sys.exit(f"{error}\nThe files are left in {folder}.")
    except KeyboardInterrupt:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    if arguments.keep:
        print(f"The files are left in {folder}.", file=sys.stderr)
    else:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
