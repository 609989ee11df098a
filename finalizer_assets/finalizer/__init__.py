"""Event log → summary → HTML, text and JSON → sending. No warehouse."""
