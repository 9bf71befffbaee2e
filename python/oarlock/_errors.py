class Error(Exception):
    """The base of Oarlock's exceptions."""


class FileError(Error, OSError):
    """A file cannot be found or read."""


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


# The native module raises these for the values of oarlock::ErrorCode.
BY_CODE = dict(
    enumerate(
        [
            FileError,
            InvalidModelError,
            InvalidInputError,
            UnsupportedError,
            LimitError,
            CancelledError,
        ],
        1,
    )
)

# Tracebacks should show the names that users import.
for _type in (Error, *BY_CODE.values()):
    _type.__module__ = "oarlock"
