"""Reads the manual, so that tests can follow it."""

import re
from dataclasses import dataclass

from tests.projects import REPOSITORY

_BLOCK = re.compile(r"(?:^`([^`\n]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    path: str
    """Where the page says to save it, if it does."""
    language: str
    text: str


def page(name):
    return (REPOSITORY / "docs" / f"{name}.md").read_text()


def blocks(text):
    return [Block(*match) for match in _BLOCK.findall(text)]


def section(name, heading):
    return re.split(r"^#+ ", page(name).split(f"# {heading}\n")[1], flags=re.MULTILINE)[0]
