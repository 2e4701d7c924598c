"""Exceptions and warnings for problems in user input, as distinct from bugs."""

EXTRA_LIBRARIES = {
    "cluster": ("dask[distributed]",),
    "images": ("av",),
    "serve": ("fastapi", "prometheus-client", "uvicorn"),
}


class InputError(ValueError):
    """An error in the user's input.

    Parameters
    ----------
    message : str
        The location, the parameter and the value received.
    hint : str, optional
        The remedy; appended to the message on a new line.
    """

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(f"{message}\n{hint}" if hint else message)


class MissingKeyError(InputError):
    """A file cannot be read without a setting.

    Parameters
    ----------
    message, hint : str
        As in `InputError`.
    key : str
        Name of the setting.
    placeholder : object, optional
        A value with which reading can continue, only to find further missing keys.
    """

    def __init__(
        self, message: str, *, key: str = "", placeholder: object = None, hint: str = ""
    ) -> None:
        super().__init__(message, hint=hint)
        self.key, self.placeholder = key, placeholder


def build_extra_error(message: str, extra: str) -> InputError:
    """Build the error for an optional dependency that is not installed.

    The hint names the libraries, because the package index has no Crestline to install by name.

    Parameters
    ----------
    message : str
        Sentence that says which feature needs which library.
    extra : str
        Key of `EXTRA_LIBRARIES`.

    Returns
    -------
    InputError
        Error whose hint is the install command.
    """
    libraries = " ".join(f'"{library}"' for library in EXTRA_LIBRARIES[extra])
    return InputError(
        message,
        hint=f"The extra {extra!r} is missing. Where Crestline is installed, run:"
        f" pip install {libraries}",
    )


class OutOfRangeWarning(UserWarning):
    """An input lies outside the validity range of a formula or model."""


class AssumptionWarning(UserWarning):
    """The input is incomplete or ambiguous; the message states the assumption made."""
