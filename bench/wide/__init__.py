"""Times each feature of this product alone, at two sizes: `python -m bench.wide`."""
