"""Each feature through each of its interfaces, on a usual input and on ten times as much."""
