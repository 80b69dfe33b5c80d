"""The experiments of both papers as study files, and the claims that they test."""
