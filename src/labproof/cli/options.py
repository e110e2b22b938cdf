"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from labproof.system.accounts import default_author

CommandFunction = TypeVar("CommandFunction", bound=Callable[..., Any])
FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
roster_option = click.option(
    "--roster", type=FILE, help="A CSV or Excel file with a column of student ids."
)
author_option = click.option(
    "--by",
    "author",
    metavar="NAME",
    default=default_author,
    help="Whom the history names. Default: your login.",
)


def resource_options(command: CommandFunction) -> CommandFunction:
    """Give a command --cores, --gpus, --memory and --time, which are None unless they are typed."""
    cores = click.option("--cores", type=int, help="A job's cores.")
    gpus = click.option("--gpus", type=int, help="A job's GPUs.")
    memory = click.option("--memory", metavar="SIZE", help="A job's memory, such as 16G.")
    time = click.option("--time", metavar="TIME", help="A job's time limit, such as 45m or 2h.")
    return cores(gpus(memory(time(command))))
