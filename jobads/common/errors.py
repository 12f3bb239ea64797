"""The exception that the command reports without a traceback."""


class UserError(Exception):
    """An error that the user can correct. The message names the cause and the remedy."""
