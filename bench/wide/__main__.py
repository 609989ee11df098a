"""Prints a Markdown row for each timing, as it is taken."""

import tempfile
from pathlib import Path

import click

from bench.environments import WORK, own_environment
from bench.report import describe_hardware
from bench.wide.project import Project
from bench.wide.scenarios import SCENARIOS


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
def main(names: tuple[str, ...]) -> None:
    """Times the named scenarios, or all. The largest needs 15 GB of disk."""
    variables = own_environment().variables()
    WORK.mkdir(parents=True, exist_ok=True)
    print("| work | CPU s | wall s | peak MiB |\n|---|---|---|---|")
    for scenario, sizes in (SCENARIOS[name] for name in names or SCENARIOS):
        for size in sizes:
            with tempfile.TemporaryDirectory(dir=WORK) as folder:
                for title, cost in scenario(Project(Path(folder), variables), size):
                    figures = f"{cost.cpu_seconds:.2f} | {cost.wall_seconds:.2f}"
                    memory = f"{cost.peak_bytes / 2**20:,.0f}"
                    print(f"| {title.format(f'{size:,}')} | {figures} | {memory} |", flush=True)
    print(f"\nOne run each, on {describe_hardware()}.")


if __name__ == "__main__":
    main()
