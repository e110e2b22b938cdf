"""`labproof tpu`."""

import functools
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from labproof.errors import LabproofError
from labproof.system.platforms import require_unix

if TYPE_CHECKING:
    from labproof.sites.tpu import Tpu
    from labproof.system.processes import Command

_dry_run = click.option("--dry-run", is_flag=True, help="Print gcloud's command, and run nothing.")
_queued = click.option("--queued", is_flag=True, help="As a queued resource, which waits for room.")
_yes = click.option("--yes", is_flag=True, help="Do not ask first.")


@click.group()
def tpu() -> None:
    """Cloud TPU VMs. With `run` and `tmux`, the NAME local is four shells on this machine."""


def _tpu_command(function: Callable[..., None]) -> click.Command:
    """Add a command that takes NAME, --zone and --project. The function gets them as a `Tpu`."""

    @tpu.command()
    @click.argument("name")
    @click.option("--zone", default="", help="Such as us-central2-b.")
    @click.option("--project", default="", help="If it is not gcloud's default.")
    @functools.wraps(function)
    def command(name: str, zone: str, project: str, **options: object) -> None:
        from labproof.sites.tpu import Tpu

        function(Tpu(name, zone, project), **options)

    return command


@_tpu_command
@click.option("--type", "kind", default="v4-32", show_default=True)
@click.option("--version", default="", help="The runtime. By default, the one for --type.")
@click.option("--spot", is_flag=True, help="Cheaper, and may be taken away at any time.")
@_queued
@_yes
@_dry_run
def create(
    vm: "Tpu", kind: str, version: str, spot: bool, queued: bool, yes: bool, dry_run: bool
) -> None:
    """Make a TPU VM. It costs money until it is deleted."""
    undo = f"labproof tpu delete {vm.name} --zone {vm.zone}"
    if vm.project:
        undo += f" --project {vm.project}"
    if queued:
        undo += " --queued"
    warning = (
        f"A {kind} is billed for every chip and every hour that it exists, busy or idle. Look up "
        f"the price first, and afterwards run `{undo}`."
    )
    command = vm.create(kind, version, spot=spot, queued=queued)
    _confirm_and_run(command, warning, yes=yes, dry_run=dry_run)


@_tpu_command
@_queued
@_yes
@_dry_run
def delete(vm: "Tpu", queued: bool, yes: bool, dry_run: bool) -> None:
    """Delete a TPU VM, which ends its cost."""
    warning = f"All files on {vm.name} are lost, the shared ones too."
    _confirm_and_run(vm.delete(queued=queued), warning, yes=yes, dry_run=dry_run)


@_tpu_command
@click.option("--subnet", default="", help="Share /nfs_share with it, such as 10.130.0.0/20.")
def setup(vm: "Tpu", subnet: str) -> None:
    """Install JAX and the rest on every worker. Safe to run again."""
    for step in vm.setup(subnet):
        _run_at_once(step)


@_tpu_command
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
def run(vm: "Tpu", words: tuple[str, ...]) -> None:
    """Run a command on all workers at once. One argument alone is a line for bash."""
    line = words[0] if len(words) == 1 else shlex.join(words)
    _run_at_once(vm.on_each_worker(line))


@_tpu_command
@click.option("--detach", is_flag=True, help="Make the session, and do not enter it.")
def tmux(vm: "Tpu", detach: bool) -> None:
    """Open a pane on each worker. What you type goes to all of them."""
    require_unix("tmux")
    if not shutil.which("tmux"):
        raise LabproofError("There is no tmux here. Install it and try again.")
    session = f"tpu-{vm.name}"
    lookup = subprocess.run(["tmux", "has-session", "-t", f"={session}"], capture_output=True)
    if lookup.returncode != 0:
        _run_tmux(vm.tmux(session), session)
    if not detach:
        _run_tmux(["tmux", "attach", "-t", f"={session}"], session)


def _run_tmux(command: list[str], session: str) -> None:
    if subprocess.call(command) != 0:
        raise LabproofError(f"tmux failed, as it says above. The session is called {session}.")


def _confirm_and_run(command: list[str], warning: str, *, yes: bool, dry_run: bool) -> None:
    """Show a gcloud command under its warning, and run it if the user agrees."""
    from labproof.sites.tpu import run_gcloud

    click.echo(f"Warning: {warning}", err=True)
    click.echo(shlex.join(command))
    if dry_run:
        return
    if not yes:
        click.confirm("Go on?", abort=True)
    run_gcloud(command)


def _run_at_once(commands: Sequence["Command"]) -> None:
    """Run the commands side by side, and print each line after its worker's name."""
    from labproof.system.processes import run_all

    def print_line(number: int, line: str) -> None:
        click.echo(f"[{commands[number].label}] {line}")

    try:
        run_all(commands, print_line, together=False)
    except LabproofError as error:
        raise click.ClickException(str(error)) from error  # status 1: the input was fine
