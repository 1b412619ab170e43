"""The norm paper's constructions and bounds."""
