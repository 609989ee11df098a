"""What each command does. `cli` imports these on demand, so that `--help` is quick."""
