"""Running the checks on a commit in a clean room, and judging the results."""
