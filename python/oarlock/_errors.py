import errno
import os
import sys
import warnings


class Error(Exception):
    """The base of Oarlock's exceptions."""


class FileError(Error, OSError):
    """A file cannot be found, read or written."""


class NoSuchFileError(FileError, FileNotFoundError):
    """A file or folder does not exist."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        self.errno = errno.ENOENT


class InvalidModelError(Error, ValueError):
    """The model's bytes are damaged, or contradict themselves."""


class InvalidInputError(Error, ValueError):
    """An input or option is missing or does not fit."""


class UnsupportedError(Error, NotImplementedError):
    """The model is valid but needs something that Oarlock lacks."""


class LimitError(Error):
    """One of the model's limits is exceeded."""


class CancelledError(Error):
    """The run was cancelled, or went past its time limit."""


# In the order of oarlock::ErrorCode, which counts from 1.
_BY_CODE = (
    FileError,
    InvalidModelError,
    InvalidInputError,
    UnsupportedError,
    LimitError,
    CancelledError,
)


def type_of(code: int, message: str) -> type[Error]:
    """What the native module raises. The library has one code for all that befalls a file."""
    found = _BY_CODE[code - 1]
    is_absent = message.endswith(("no such file or folder", os.strerror(errno.ENOENT)))
    is_absent |= message.startswith("the model's weights are missing: there is neither")
    return NoSuchFileError if found is FileError and is_absent else found


def warn(message: str) -> None:
    """Issues a RuntimeWarning at the line that called into this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") in ("oarlock", "oarlock.compat"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RuntimeWarning, stacklevel=level)


# Tracebacks should show the names that users import.
for _type in (Error, NoSuchFileError, *_BY_CODE):
    _type.__module__ = "oarlock"
