"""Working out only once what is the same on each page of a class: the instructor's own cells."""

from collections.abc import Callable
from functools import lru_cache
from typing import Concatenate, ParamSpec

Options = ParamSpec("Options")

# By these two, memory does not grow with the class or with what its students write.
_TEXTS_KEPT = 512
_MAX_CHARACTERS = 20_000


def keeping_results(
    function: Callable[Concatenate[str, Options], str],
) -> Callable[Concatenate[str, Options], str]:
    """Return a function that keeps the results for its latest texts.

    Pages share them, so the result must depend on nothing but the arguments.
    """
    cached: Callable[..., str] = lru_cache(_TEXTS_KEPT, typed=True)(function)

    def call(text: str, /, *args: Options.args, **kwargs: Options.kwargs) -> str:
        if len(text) > _MAX_CHARACTERS:
            return function(text, *args, **kwargs)
        return cached(text, *args, **kwargs)

    return call
