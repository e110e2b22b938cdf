"""Commands for getting onto a site."""

import subprocess
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from labproof.cli.hangup import hangup_as_interrupt
from labproof.cli.options import resource_options
from labproof.errors import LabproofError

if TYPE_CHECKING:
    from labproof.sites.remote import Remote


@click.command()
@click.argument("site")
@click.option("--user", help="Your user name there. This and the next four are remembered.")
@click.option("--account", help="The account that your jobs are charged to.")
@click.option("--group", help="Your group, where the scratch folder is named after it.")
@click.option("--email", help="Where to send mail when a job ends.")
@click.option("--host", "hops", multiple=True, help="In place of the profile's; twice for 2 hops.")
@click.option("--write-config", is_flag=True, help="Add the site to ~/.ssh/config.")
@click.option("--shell", "action", flag_value="shell", help="Open a shell on the last hop.")
@click.option("--node", "action", flag_value="node", help="Open a shell on a compute node.")
@click.option("--lab", "action", flag_value="lab", help="Open JupyterLab on a compute node.")
@click.option("--close", "action", flag_value="close", help="Log out.")
@click.option("--no-browser", is_flag=True, help="With --lab, only print the address.")
@resource_options
def connect(
    site: str,
    user: str | None,
    account: str | None,
    group: str | None,
    email: str | None,
    hops: tuple[str, ...],
    write_config: bool,
    action: str | None,
    no_browser: bool,
    **resources: object,
) -> None:
    """Log in to SITE once. Later commands use the same connection."""
    from labproof.sites.jobs.interactive import node_shell
    from labproof.sites.profiles.site import find_site
    from labproof.sites.remote import Remote
    from labproof.sites.ssh import PERSIST, Ssh

    _remember(site, user=user, account=account, group=group, email=email, hops=hops or None)
    chosen_site = find_site(site).asking(**resources)
    if action == "close":
        Ssh(chosen_site).close()
        click.echo(f"Logged out of {chosen_site.name}. Its jobs go on.")
        return
    remote = Remote(chosen_site)
    if write_config:
        _write_ssh_config(remote)
    for hop in remote.ssh.hops:
        remote.ssh.open_hop(hop)

    if action == "shell":
        sys.exit(subprocess.call(remote.ssh.command(tty=sys.stdin.isatty())))
    elif action == "node":
        sys.exit(node_shell(remote))
    elif action == "lab":
        _serve_jupyterlab(remote, open_browser=not no_browser)
    elif remote.ssh.hops:
        way = ", then ".join(remote.ssh.hops)
        click.echo(f"Logged in to {way}. The connection stays until it is unused for {PERSIST}.")
    else:
        click.echo(f"Site {chosen_site.name} needs no login from this machine.")


def _remember(site: str, **settings: object) -> None:
    """Store those of the personal settings that are not None."""
    from labproof.sites.profiles.personal import personal_file, remember
    from labproof.sites.profiles.site import find_site

    given = {key: value for key, value in settings.items() if value is not None}
    if given:
        remember(find_site(site).name, given)
        click.echo(f"Remembered in {personal_file()}.")


def _write_ssh_config(remote: "Remote") -> None:
    from labproof.sites.ssh_config import config_block, user_config, write_block

    site = remote.site
    if not site.hops:
        raise LabproofError(f"Site {site.name} has no host to write. Give one with --host.")
    write_block(site.name, config_block(site))
    alias = site.hops[-1] if remote.ssh.config else site.name
    click.echo(f"Written to {user_config()}. Now `ssh {alias}` works too.")


def _serve_jupyterlab(remote: "Remote", open_browser: bool) -> None:
    from labproof.sites.jobs.interactive import node_lab

    def announce(url: str) -> None:
        click.echo(f"JupyterLab is at {url}\nCtrl-C here ends its job.")
        if open_browser:
            click.launch(url)

    with suppress(KeyboardInterrupt), hangup_as_interrupt():
        node_lab(remote, on_change=click.echo, on_ready=announce)


@click.command()
@click.argument("site")
@click.argument("labs", nargs=-1, metavar="[LAB]...")
@click.option("--model", help="Another model than the default, for the one lab named.")
@click.option("--cuda", metavar="12|13|none", help="The builds to install, without asking a node.")
def prepare(site: str, labs: tuple[str, ...], model: str | None, cuda: str | None) -> None:
    """Install labproof at SITE, with the models and environments of these labs.

    With no lab named, it brings every lab's model and no further environment. Where the site has
    GPUs, a short job first asks one of their nodes which builds run there.
    """
    from labproof.labs import find_lab
    from labproof.sites.builds import cuda_builds_for
    from labproof.sites.prepare import prepare as prepare_site
    from labproof.sites.profiles.site import find_site
    from labproof.sites.remote import Remote

    chosen_site = find_site(site)
    if cuda is not None:
        chosen_site = chosen_site.with_cuda(cuda)
    chosen_labs = [find_lab(name) for name in labs]
    if model and len(chosen_labs) != 1:
        raise LabproofError("A model belongs to one lab. Name that lab alone.")
    repo = chosen_labs[0].model_named(model).repo if model else ""
    remote = Remote(chosen_site)
    cuda_builds = cuda_builds_for(chosen_site, tell=click.echo)
    may_have_cuda = cuda_builds is None or len(cuda_builds) > 0
    environments_by_lab = {}
    for lab in chosen_labs:
        environments = list(lab.environments)
        if lab.groq_models and chosen_site.has_groq_cards:
            environments.append("groqflow")
        if "llama.cpp" in environments and may_have_cuda:
            environments.append("llama.cpp-cuda")
        environments_by_lab[lab.name] = environments
    prepare_site(remote, environments_by_lab, repo, cuda_builds)
    click.echo(f"Site {chosen_site.name} is ready. Try `labproof run setup --site {site}`.")


@click.group()
def cluster() -> None:
    """The practice cluster, site name `practice`: two ssh hops and Slurm, on this machine."""


@cluster.command()
def up() -> None:
    """Start it."""
    from labproof import places
    from labproof.sites.practice import cluster as practice

    was_started = practice.up()
    click.echo(f"The practice cluster is {'up' if was_started else 'already up'}. Try:")
    click.echo("    labproof run setup --site practice")
    click.echo(f"    ssh -F {places.practice_cluster()}/ssh_config practice-head")


@cluster.command()
def down() -> None:
    """Stop it, and remove its files and its jobs, fetched or not."""
    from labproof.sites.practice import cluster as practice

    was_there = practice.down()
    click.echo("The practice cluster is gone." if was_there else "It was not up.")


COMMANDS = [connect, prepare, cluster]
