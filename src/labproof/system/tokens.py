"""The variable that can change every grade in Canvas, and so is passed on to nothing."""

import os

CANVAS_TOKEN_VARIABLE = "CANVAS_TOKEN"


def environment_without_tokens() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != CANVAS_TOKEN_VARIABLE}
