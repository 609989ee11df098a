"""The six kinds of work, and the least lead that we want on each."""

from dataclasses import dataclass
from enum import StrEnum

from bench.data import Delivery

_SMALL_ROWS = 1_000
_BIG_ROWS = 5_000_000


class Mode(StrEnum):
    APPEND = "append"
    SNAPSHOT = "snapshot"


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    earlier: tuple[Delivery, ...]
    """Loaded, one run each, before the run that is timed."""
    new: Delivery | None
    dbt_target: float
    """dbt's CPU time over ours, at least."""
    dagster_dbt_target: float | None = None
    """The same through Dagster's command. With none, that is not measured."""
    mode: Mode = Mode.APPEND
    branches: int = 1
    """The number of raw and dw pairs that the one stg table feeds."""

    @property
    def deliveries(self) -> tuple[Delivery, ...]:
        return (*self.earlier, self.new) if self.new else self.earlier

    def continues(self, other: "Workload") -> bool:
        """Whether this starts from the state in which `other` ends."""
        same_project = (self.mode, self.branches) == (other.mode, other.branches)
        return same_project and self.earlier == other.deliveries


def build_workloads(scale: float = 1.0) -> list[Workload]:
    """In an order that lets a workload go on from the one before, which saves preparing it."""
    rows = max(_SMALL_ROWS, round(_BIG_ROWS * scale))
    small, big = Delivery(_SMALL_ROWS), Delivery(rows)
    return [
        Workload(
            "small",
            f"{_SMALL_ROWS:,} rows",
            earlier=(),
            new=small,
            dbt_target=2.0,
            dagster_dbt_target=3.0,
        ),
        Workload(
            "nothing-new",
            "nothing new",
            earlier=(small,),
            new=None,
            dbt_target=2.0,
            dagster_dbt_target=3.0,
        ),
        Workload(
            "merges",
            "200 small merges, all with new input",
            earlier=(small,),
            # Half of these rows replace stored ones, and half have new keys.
            new=Delivery(2 * _SMALL_ROWS, number=1, change_every=10, only_changes=True),
            dbt_target=2.0,
            dagster_dbt_target=3.0,
            branches=100,
        ),
        Workload(
            "snapshot",
            f"a {rows:,}-row snapshot again, 1% changed",
            earlier=(big,),
            new=Delivery(rows, number=1, change_every=100),
            dbt_target=2.0,
            mode=Mode.SNAPSHOT,
        ),
        Workload("first-load", f"the first load of {rows:,}", earlier=(), new=big, dbt_target=1.2),
        Workload(
            "delta",
            f"{rows // 100:,} changed rows into {rows:,}",
            earlier=(big,),
            new=Delivery(rows, number=1, change_every=100, only_changes=True),
            dbt_target=1.4,
        ),
    ]
