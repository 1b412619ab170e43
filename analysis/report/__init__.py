"""The report: sentences, their order, and the files."""
