"""The errors that users can act on, and the exit code of each."""

BAD_INPUT = 2
OUT_OF_MEMORY = 137


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the way out."""

    exit_code = BAD_INPUT
