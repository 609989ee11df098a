"""Phrases that a load's messages share."""

import shlex
from collections.abc import Sequence


def shown(value: str, width: int = 60) -> str:
    """A value from a file: quoted, short, and with nothing invisible."""
    return repr(value if len(value) <= width else value[:width] + "…")


def listed(items: Sequence[str], most: int = 10) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def command(verb: str, path: str) -> str:
    return f"`finalizer-assets files {verb} {shlex.quote(path)}`"
