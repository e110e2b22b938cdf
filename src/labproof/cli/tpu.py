"""`labproof tpu`."""

import functools
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from labproof.errors import LabproofError

if TYPE_CHECKING:
    from labproof.sites.tpu import Tpu
    from labproof.system.processes import Command

_dry_run = click.option("--dry-run", is_flag=True, help="Print gcloud's command, and run nothing.")
_queued = click.option("--queued", is_flag=True, help="As a queued resource, which waits for room.")
_yes = click.option("--yes", is_flag=True, help="Do not ask first.")


@click.group()
def tpu() -> None:
    """Cloud TPU VMs. With `run` and `tmux`, the NAME local is four shells on this machine."""


def _command(function: Callable[..., None]) -> click.Command:
    @tpu.command()
    @click.argument("name")
    @click.option("--zone", default="", help="Such as us-central2-b.")
    @click.option("--project", default="", help="If it is not gcloud's default.")
    @functools.wraps(function)
    def command(name: str, zone: str, project: str, **options: Any) -> None:
        from labproof.sites.tpu import Tpu

        function(Tpu(name, zone, project), **options)

    return command


@_command
@click.option("--type", "kind", default="v4-32", show_default=True)
@click.option("--version", default="tpu-ubuntu2204-base", show_default=True)
@click.option("--spot", is_flag=True, help="Cheaper, and may be taken away at any time.")
@_queued
@_yes
@_dry_run
def create(vm: "Tpu", kind: str, version: str, spot: bool, queued: bool, **how: bool) -> None:
    """Make a TPU VM. It costs money until it is deleted."""
    options = [
        f"--zone {vm.zone}",
        *[f"--project {vm.project}"] * bool(vm.project),
        *["--queued"] * queued,
    ]
    warning = (
        f"A {kind} is billed for every chip and every hour that it exists, busy or idle. Look up "
        f"the price first, and afterwards run `labproof tpu delete {vm.name} {' '.join(options)}`."
    )
    _after_asking(vm.create(kind, version, spot, queued), warning, **how)


@_command
@_queued
@_yes
@_dry_run
def delete(vm: "Tpu", queued: bool, **how: bool) -> None:
    """Delete a TPU VM, which ends its cost."""
    _after_asking(
        vm.delete(queued), f"All files on {vm.name} are lost, the shared ones too.", **how
    )


@_command
@click.option("--subnet", default="", help="Share /nfs_share with it, such as 10.130.0.0/20.")
def setup(vm: "Tpu", subnet: str) -> None:
    """Install JAX and the rest on every worker. Safe to run again."""
    for step in vm.setup(subnet):
        _run(step)


@_command
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
def run(vm: "Tpu", words: tuple[str, ...]) -> None:
    """Run a command on all workers at once. One argument alone is a line for bash."""
    _run(vm.on_each_worker(words[0] if len(words) == 1 else shlex.join(words)))


@_command
@click.option("--detach", is_flag=True, help="Make the session, and do not enter it.")
def tmux(vm: "Tpu", detach: bool) -> None:
    """Open a pane on each worker. What you type goes to all of them."""
    if not shutil.which("tmux"):
        raise LabproofError("There is no tmux here. Install it and try again.")
    session = f"tpu-{vm.name}"
    is_new = subprocess.run(
        ["tmux", "has-session", "-t", f"={session}"], capture_output=True
    ).returncode
    steps = [vm.tmux(session)] if is_new else []
    for step in steps if detach else [*steps, ["tmux", "attach", "-t", f"={session}"]]:
        if subprocess.call(step):
            raise LabproofError(f"tmux failed, as it says above. The session is called {session}.")


def _after_asking(words: list[str], warning: str, yes: bool, dry_run: bool) -> None:
    from labproof.sites.tpu import run_gcloud

    click.echo(f"Warning: {warning}", err=True)
    click.echo(shlex.join(words))
    if not dry_run:
        if not yes:
            click.confirm("Go on?", abort=True)
        run_gcloud(words)


def _run(commands: Sequence["Command"]) -> None:
    from labproof.system.processes import run_all

    try:
        run_all(
            commands, lambda n, line: click.echo(f"[{commands[n].label}] {line}"), together=False
        )
    except LabproofError as error:
        raise click.ClickException(str(error)) from error  # status 1: the input was fine
