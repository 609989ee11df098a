"""What Dagster loads: `dagster dev -m finalizer_assets.definitions`."""

from finalizer_assets.orchestration.wiring import build_definitions

defs = build_definitions()
