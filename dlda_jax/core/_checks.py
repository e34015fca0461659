"""Checks of values, which a jitted function cannot see from the inside."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def checked_by(check: Callable[..., None]) -> Callable[[F], F]:
    """Gives the arguments to `check` first. The function keeps the methods of a jitted one."""

    def decorate(jitted: F) -> F:
        @wraps(jitted)
        def checked(*args: Any, **kwargs: Any) -> Any:
            check(*args, **kwargs)
            return jitted(*args, **kwargs)

        for method in ("lower", "trace", "eval_shape", "clear_cache"):
            setattr(checked, method, getattr(jitted, method))
        return cast(F, checked)

    return decorate
