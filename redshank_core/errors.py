"""The one error that a user can fix."""


class InputError(Exception):
    """Bad input or settings. The message is one line that names the cause; commands exit with 2."""
