"""Assets, checks, jobs, schedules and sensors: turns results into Dagster events."""
