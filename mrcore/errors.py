"""What mrcore raises, and how it shows text. A failure of the system, such as a full disk, stays an OSError."""

import re

__all__ = ["Error", "InputError", "JobError", "OutputError", "SpillError", "WorkerError"]

# These can steer a terminal, start a line or reorder text. The last range is the bytes of a name that is not UTF-8.
CONTROL = r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
# A URL is found inside a sentence, where a colon or a comma before a blank ends it. People leave blanks unescaped.
IN_URL = r"(?:(?![:,] |://).)"
PASSWORD = rf"[^\s/:\[]*:(?!\d+(?:[/?\s:,]|$)| ){IN_URL}*?@(?:[^\s/]*@)?"
# In Azure's and Oracle's URLs, a lone name before the @ is that of a container.
USER = r"(?<!abfs://)(?<!abfss://)(?<!wasb://)(?<!wasbs://)(?<!oci://)[^\s/?]*@"
CREDENTIALS = rf"(://)({PASSWORD}|{USER})"
PARAMETERS = rf"(?:{IN_URL}*&(?=[\w-]+=))?\S*?(?=[:,;)'\"]*(?:\s|$))"
WEB_QUERY = rf"(?i)(https?://{IN_URL}*?)(\?{PARAMETERS})"
# In other URLs, a ? that starts no parameter is a glob's.
QUERY = rf"(://(?:(?!://).)*?)([?#][\w%.-]+={PARAMETERS})"
SECRETS = [CREDENTIALS, WEB_QUERY, QUERY]  # In each, the first group stays and the second is the secret.
LONGEST_PASSWORD = 2000


class Error(Exception):
    """The base of mrcore's own errors. The message is one line, and its advice is written with the shell's flags."""

    def __init__(self, *details: object) -> None:
        super().__init__(*(printable(one) if isinstance(one, str) else one for one in details))

    def __str__(self) -> str:
        return for_python(super().__str__())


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

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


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
        self.origin, self.cause = self.args


def for_python(message: str) -> str:
    """Gives a message whose advice has keywords in place of flags."""
    if "--" not in message:
        return message
    from mrcore._advice import with_keywords

    return with_keywords(message)


def message_of(error: BaseException) -> str:
    """Gives the message as it was written, for the shell or to be part of another."""
    return Exception.__str__(error) if isinstance(error, Error) else str(error)


def abridged(value: object, limit: int = 80) -> str:
    """A value as a message shows it: on one line, and short."""
    # A password is known by the @ after it, so the value is cut short only once that has been seen.
    value = value[: limit + LONGEST_PASSWORD] if isinstance(value, str | bytes) else value
    text = printable(str(value) if getattr(value, "tzinfo", None) else repr(value))  # A zone's repr is very long.
    return text if len(text) <= limit else text[: limit - 3] + "..."


def printable(line: str) -> str:
    """Returns a line that is safe to show or to log: URLs lose their secrets, and control characters are escaped."""
    line = without_secrets(line)
    return line if line.isprintable() else re.sub(CONTROL, lambda found: ascii(found[0])[1:-1], line)


def printable_lines(text: str) -> str:
    """Does as `printable` for a traceback or a log, whose line ends and tabs stay."""
    return re.sub(r"[^\t\n]+", lambda found: printable(found[0]), text)


def without_secrets(text: str) -> str:
    """Leaves the user, the password and the query out of each URL in the text."""
    if "://" in text:
        for pattern in SECRETS:
            text = re.sub(pattern, r"\1", text)
    return text


def secrets_in(url: str) -> list[str]:
    return [secret for pattern in SECRETS for _, secret in re.findall(pattern, url)]
