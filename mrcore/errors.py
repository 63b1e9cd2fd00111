"""What mrcore raises. A failure of the system itself, such as a full disk, stays an OSError."""

__all__ = ["Error", "InputError", "JobError", "OutputError", "SpillError", "WorkerError"]


class Error(Exception):
    """The base of mrcore's own errors. The message is one line, written for the user."""


class InputError(Error, ValueError):
    """An input is missing or malformed, or holds a value that does not fit its column."""


class JobError(Error, ValueError):
    """A job, or an option given with it, cannot be run as written."""


class OutputError(Error):
    """The output cannot be put where it was asked for."""


class SpillError(Error):
    """Sorted data came back from disk, or from another process, damaged."""


class WorkerError(Error):
    """A worker process or a task's command died."""


class WrongArgument(JobError, TypeError):
    """An argument is of the wrong kind. Callers may catch it as either of its bases."""


class Caution(UserWarning):
    """A job has run, but may not have done what was meant."""


class BadSum(InputError):
    """A sum cannot be given exactly. The reducer's task adds which column it is."""


class RemoteTraceback(Exception):
    """Holds the traceback of an error in a worker process, and is shown as its cause."""


class Damaged(Exception):
    """Compressed data is not what it should be. Whoever knows the file and the offset makes an InputError of it."""


class SpillFileFailure(OSError):
    """Told apart from an OSError of the user's function, through which it may pass."""


class BadRecord(InputError):
    """A fault whose place is known only as an offset or a row number. The input's format turns that into words."""

    def __init__(self, origin: int, cause: str) -> None:
        super().__init__(origin, cause)
        self.origin, self.cause = origin, cause


def abridged(value: object, limit: int = 80) -> str:
    """A value as a message shows it: on one line, and short."""
    text = repr(value[:limit] if isinstance(value, str | bytes) else value)
    return text if len(text) <= limit else text[: limit - 3] + "..."
