"""The SQL of a merge: which row wins each key, and what that changes in the table."""
