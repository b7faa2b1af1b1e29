"""A report as a table, a CSV file and a page."""
