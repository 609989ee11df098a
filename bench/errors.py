"""The one error that stops a benchmark."""


class BenchmarkError(Exception):
    """A command failed or gave the wrong rows, so its figures would mean nothing."""
