"""How a command ends on bad input."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from koopmake.errors import KoopmakeError


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except KoopmakeError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
