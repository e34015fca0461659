"""Warnings that point at the user's own line, however deep the reader that gives them."""

import inspect
import warnings


def warn_the_caller(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("dlda_jax."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
