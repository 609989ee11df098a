"""What the files in `deploy/` name. On one machine, nothing imports it."""
