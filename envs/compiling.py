"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(signature: object = None, **options: Any) -> Callable[[Function], Function]:
    """Compile with numba, keeping the function's annotations for the type checker.

    A kernel with a signature is compiled at once and cached, with the helpers that it calls.
    """
    import numba

    def compile_function(function: Function) -> Function:
        if signature is not None:
            with suppress(RuntimeError, OSError):  # There is no room for a cache.
                try:
                    return cast(Function, numba.njit(signature, cache=True, **options)(function))
                except (EOFError, UnpicklingError):  # Empty the damaged cache for the next run.
                    numba.njit(cache=True)(function).recompile()
        return cast(Function, numba.njit(signature, **options)(function))

    return compile_function
