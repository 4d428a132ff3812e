"""The error that users can cause, and how a command ends on it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class KoopmakeError(ValueError):
    """Bad input. The message names the cause and the remedy, and commands show it without a traceback."""


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except KoopmakeError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
