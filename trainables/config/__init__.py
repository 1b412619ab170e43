"""From what a user wrote to the spec of one run. A study and the Tune trainables share it."""
