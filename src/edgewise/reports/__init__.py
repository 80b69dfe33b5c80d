"""Results as figures, pages and files."""
