"""A private Ray starts in a scratch home, and its workers get the user's own back."""

HOMES = ("HOME", "USERPROFILE")
"""Where Python finds the home: the second is for Windows."""
REAL_HOME = "DEPTHSEP_REAL_HOME"
