"""Times finalizer-assets beside its peers on the same work. Run `python -m bench` (Linux only)."""
