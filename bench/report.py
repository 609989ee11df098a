"""Samples as Markdown: the medians, the ratios against our targets, and what they ran on."""

import os
import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import median

from bench.environments import Environment
from bench.errors import BenchmarkError
from bench.process import run
from bench.runner import Sample
from bench.tools import DAGSTER_DBT, DBT, DBT_ALL_ROWS, OURS, OURS_IN_DAGSTER, TOOLS, Tool
from bench.workloads import Workload

_MOST_SPACE_OVER_DBT = 1.5
_MIB = 2**20


def describe_hardware() -> str:
    processor = platform.machine()
    with suppress(OSError, BenchmarkError):
        if model := re.search(r"^Model name:\s*(.+)$", run(["lscpu"]), re.MULTILINE):
            processor = f"{model[1]} ({processor})"
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def describe_versions(tools: Mapping[Tool, Environment]) -> dict[str, str]:
    return {
        tool.name: ", ".join(
            f"{package} {environment.version(package)}" for package in (*tool.packages, "duckdb")
        )
        for tool, environment in tools.items()
    }


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def render(
    workloads: Sequence[Workload],
    samples: Sequence[Sample],
    versions: Mapping[str, str],
    hardware: str,
) -> str:
    figures: list[list[str]] = []
    targets: list[list[str]] = []
    for workload in workloads:
        medians = _medians(workload, samples)
        figures += ([workload.title, *_figures(sample)] for sample in medians.values())
        targets += ([workload.title, *row] for row in _targets(workload, medians))
    sections = [
        markdown_table(["work", "tool", "CPU s", "wall s", "peak MiB", "database MiB"], figures),
        markdown_table(["work", "ratio", "measured", "target", "verdict"], targets)
        if targets
        else "No ratios: they need our tool and its dbt counterpart.",
        markdown_table(["tool", "versions"], versions.items()),
        f"Medians, on {hardware}. After every run, dw agreed with the files.",
    ]
    return "\n\n".join(sections)


def _medians(workload: Workload, samples: Sequence[Sample]) -> dict[Tool, Sample]:
    return {
        tool: Sample(
            workload.name,
            tool.name,
            cpu_seconds=median(sample.cpu_seconds for sample in own),
            wall_seconds=median(sample.wall_seconds for sample in own),
            peak_bytes=round(median(sample.peak_bytes for sample in own)),
            database_bytes=round(median(sample.database_bytes for sample in own)),
        )
        for tool in TOOLS
        if (own := [s for s in samples if (s.workload, s.tool) == (workload.name, tool.name)])
    }


def _figures(sample: Sample) -> list[str]:
    return [
        sample.tool,
        f"{sample.cpu_seconds:.2f}",
        f"{sample.wall_seconds:.2f}",
        f"{sample.peak_bytes / _MIB:,.0f}",
        f"{sample.database_bytes / _MIB:,.1f}",
    ]


def _targets(workload: Workload, medians: Mapping[Tool, Sample]) -> Iterator[list[str]]:
    for our_tool, peer_tool, least in (
        (OURS, DBT, workload.dbt_target),
        (OURS, DBT_ALL_ROWS, workload.dbt_target),
        (OURS_IN_DAGSTER, DAGSTER_DBT, workload.dagster_dbt_target),
    ):
        ours, peer = medians.get(our_tool), medians.get(peer_tool)
        if not (ours and peer and least):
            continue
        lead = peer.cpu_seconds / ours.cpu_seconds
        yield _verdict(f"CPU, {peer.tool} / ours", lead, f"at least {least}", lead >= least)
        if our_tool is OURS:
            most = _MOST_SPACE_OVER_DBT
            for what, ratio in (
                ("peak memory", ours.peak_bytes / peer.peak_bytes),
                ("database file", ours.database_bytes / peer.database_bytes),
            ):
                yield _verdict(
                    f"{what}, ours / {peer.tool}", ratio, f"at most {most}", ratio <= most
                )


def _verdict(name: str, ratio: float, target: str, is_met: bool) -> list[str]:
    return [name, f"{ratio:.2f}", target, "met" if is_met else "**missed**"]
