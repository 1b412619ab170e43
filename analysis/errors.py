"""The errors that depthsep raises. The command line shows each as one message."""


class DepthsepError(Exception):
    """The base of every error that depthsep raises on purpose."""


class InputError(DepthsepError, ValueError):
    """The user can fix this, and the message says how. Nothing was trained."""


class FolderError(InputError):
    """The folder does not hold results that this version can open, or is not ours to write to."""


class StudyError(DepthsepError, RuntimeError):
    """The study could not go on. Its finished runs are saved, and running it again resumes it."""
