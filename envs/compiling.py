"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(signature: object = None, **options: Any) -> Callable[[Function], Function]:
    """Compile with numba, keeping the function's annotations for the type checker."""
    import numba

    def compile_function(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(signature, cache=True, **options)(function))
        except RuntimeError:  # numba found no writable folder for its cache
            return cast(Function, numba.njit(signature, **options)(function))

    return compile_function
