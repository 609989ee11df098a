"""Event log → summary → HTML, text and JSON → sending. It never opens a warehouse."""

from finalizer_assets.finalizer.core import Finalizer
from finalizer_assets.finalizer.reading import summarize
from finalizer_assets.finalizer.results import Finalized
from finalizer_assets.finalizer.summary import Summary

__all__ = ["Finalized", "Finalizer", "Summary", "summarize"]
