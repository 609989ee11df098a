"""Takes the tools through the workloads, in turns, and checks the result of every run."""

import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.data import Delivery, write_delivery
from bench.deployment import Deployment
from bench.environments import Environment
from bench.tools import Tool
from bench.totals import check_totals, totals_of_files
from bench.workloads import Workload


@dataclass(frozen=True)
class Sample:
    workload: str
    tool: str
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int
    database_bytes: int


class Runner:
    def __init__(self, tools: Mapping[Tool, Environment], folder: Path) -> None:
        self._tools = tools
        self._data = folder / "data"
        self._projects = folder / "projects"
        self._files: dict[Delivery, Path] = {}
        self._deployments: dict[Tool, Deployment] = {}

    def samples(self, workloads: Sequence[Workload], repeats: int) -> Iterator[Sample]:
        previous = None
        for workload in workloads:
            tools = [tool for tool in self._tools if tool.takes(workload)]
            if not tools:
                continue
            if previous and not workload.continues(previous):
                shutil.rmtree(self._projects)
                self._deployments.clear()
            print(f"Preparing {workload.name}", file=sys.stderr)
            for tool in tools:
                self._prepare(tool, workload)
            yield from self._take_turns(tools, workload, repeats)
            previous = workload

    def _prepare(self, tool: Tool, workload: Workload) -> None:
        if tool not in self._deployments:
            deployment = Deployment(tool, self._tools[tool], workload, self._projects / tool.name)
            deployment.set_up()
            for delivery in workload.earlier:
                deployment.deliver(delivery, self._file(delivery))
                deployment.run(is_first=delivery is workload.earlier[0])
            self._deployments[tool] = deployment
        self._deployments[tool].save()
        if workload.new:
            self._deployments[tool].deliver(workload.new, self._file(workload.new))

    def _take_turns(self, tools: list[Tool], workload: Workload, repeats: int) -> Iterator[Sample]:
        expected = totals_of_files([self._file(delivery) for delivery in workload.deliveries])
        for repeat in range(repeats):
            # A different tool goes first each time, so that none always follows the same one.
            first = repeat % len(tools)
            for tool in tools[first:] + tools[:first]:
                deployment = self._deployments[tool]
                if repeat:
                    deployment.restore()
                cost = deployment.run(is_first=not workload.earlier)
                size = deployment.database_bytes()
                check_totals(deployment.database, deployment.dw_tables, expected)
                print(f"  {tool.name}: {cost.cpu_seconds:.2f} s of CPU", file=sys.stderr)
                yield Sample(workload.name, tool.name, **vars(cost), database_bytes=size)

    def _file(self, delivery: Delivery) -> Path:
        if delivery not in self._files:
            self._files[delivery] = write_delivery(delivery, self._data / f"{len(self._files)}.csv")
        return self._files[delivery]
