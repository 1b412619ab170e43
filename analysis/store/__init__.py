"""A results folder: its schema, reading and writing."""
