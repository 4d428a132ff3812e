"""The error that users can cause."""


class KoopmakeError(ValueError):
    """Bad input. The message names the cause and the remedy, and commands show it without a traceback."""
