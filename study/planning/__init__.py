"""From a config to searches, which ask for runs."""
