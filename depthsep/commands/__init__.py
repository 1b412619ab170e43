"""The commands of the command line. Nothing else in the project prints or exits."""
