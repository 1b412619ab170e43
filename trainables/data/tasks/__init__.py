"""What networks learn: built-in tasks, a user's own, and their samples."""
