# Daily incremental models, planned beforehand. A timed run is `sqlmesh run` up to the day of the
# latest file, so SQLMesh's own intervals are the watermark, and with nothing new no model is due.
# There are no audits, and the janitor is skipped.
gateways:
  local:
    connection:
      type: duckdb
      database: var/warehouse.duckdb

model_defaults:
  dialect: duckdb
  cron: "@daily"
  # The plan marks this one day as done. The first file is the next day's.
  start: 2023-12-31

cache_dir: var/cache
disable_anonymized_analytics: true
