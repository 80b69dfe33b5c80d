"""The task graph, and a reader for each format."""
