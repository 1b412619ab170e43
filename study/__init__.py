"""What to run, and running it. The command line is the public interface."""
