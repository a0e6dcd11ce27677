"""What the pages, the API, the jobs and the listener all call."""
