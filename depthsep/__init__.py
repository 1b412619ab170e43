"""Find out, by experiment, when depth helps a ReLU network."""
