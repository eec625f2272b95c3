"""The errors that users see."""


class InputError(ValueError):
    """Something the user can mend. The message names the cause."""


class OutlineError(InputError):
    """No outline could be drawn at a click. It does not mean that no nodule is there."""
