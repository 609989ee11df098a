"""One tool's project on disk, which can be put back to a saved state.

Each tool keeps all that it writes in the project's `var`, and only that folder is ever put back.
The project's path, its sources and its landing files stay as they are, so a tool's caches hold
as they would in real use.
"""

import os
import shlex
import shutil
from datetime import UTC, datetime, time
from pathlib import Path
from string import Template

from bench.data import Delivery
from bench.environments import BENCH, Environment
from bench.process import Cost, measure, run
from bench.tools import Tool
from bench.workloads import Mode, Workload


class Deployment:
    def __init__(
        self, tool: Tool, environment: Environment, workload: Workload, root: Path
    ) -> None:
        self.root = root
        self.database = root / "var" / "warehouse.duckdb"
        self.dw_tables = [f"dw.order_lines_{n + 1}" for n in range(workload.branches)]
        self._tool = tool
        self._branches = workload.branches
        self._state = root / "var"
        self._saved_state = root.with_name(f"{root.name}.saved")
        self._variables = environment.variables() | {
            "DAGSTER_HOME": str(self._state / "dagster"),
            "SQLMESH_HOME": str(self._state / "sqlmesh"),
            "DLT_DATA_DIR": str(self._state / "dlt"),
        }
        by_updated_at = workload.mode is Mode.SNAPSHOT and tool.trusts_updated_at
        # What `$name` stands for in the project's files and in the tool's commands.
        self._values: dict[str, object] = {
            "mode": workload.mode,
            "branches": workload.branches,
            "watermark": "updated_at" if by_updated_at else "_delivered_on",
        }

    def set_up(self) -> None:
        for folder in (self._state, self.root / "landing"):
            folder.mkdir(parents=True)
        for name in self._tool.templates:
            self._write_project(BENCH / name)
        for command in self._tool.set_up:
            run(self._arguments(command), cwd=self.root, env=self._variables)

    def deliver(self, delivery: Delivery, file: Path) -> None:
        landed = self.root / "landing" / delivery.file_name
        shutil.copyfile(file, landed)
        arrived = datetime.combine(delivery.day, time.max, UTC).timestamp()
        os.utime(landed, (arrived, arrived))
        self._values["day"] = delivery.day

    def run(self, *, is_first: bool) -> Cost:
        command = (is_first and self._tool.first_command) or self._tool.command
        # Otherwise the tool's first fsync would pay for our copying.
        os.sync()
        return measure(self._arguments(command), cwd=self.root, env=self._variables)

    def save(self) -> None:
        _replace_folder(self._saved_state, self._state)

    def restore(self) -> None:
        _replace_folder(self._state, self._saved_state)

    def database_bytes(self) -> int:
        """With the write-ahead log, if the tool left one."""
        return sum(file.stat().st_size for file in self._state.glob(f"{self.database.name}*"))

    def _arguments(self, command: str) -> list[str]:
        return shlex.split(Template(command).substitute(self._values))

    def _write_project(self, template: Path) -> None:
        """A file with `_N.` in its name is written once for each branch."""
        for source in template.rglob("*"):
            if source.is_dir() or source.suffix == ".pyc":
                continue
            text = Template(source.read_text())
            name = source.relative_to(template).as_posix()
            for branch in range(1, self._branches + 1) if "_N." in name else [1]:
                target = self.root / name.replace("_N.", f"_{branch}.")
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text(text.substitute(self._values, branch=branch))


def _replace_folder(target: Path, source: Path) -> None:
    if target.exists():
        shutil.rmtree(target)
    shutil.copytree(source, target)
