"""A block in the user's ssh config, so that plain ssh, scp and editors share labproof's login."""

import re
from pathlib import Path

from labproof.files import write_atomically
from labproof.sites.profiles.site import Site
from labproof.sites.ssh import PERSIST, Ssh


def user_config() -> Path:
    return Path.home() / ".ssh" / "config"


def config_block(site: Site) -> str:
    ssh = Ssh(site)
    if ssh.config:  # it names the hosts already
        return f'Match all\nInclude "{ssh.config}"\n'
    first, last = site.hops[0], site.hops[-1]
    if first == last:
        return _host(ssh, f"{site.name} {first}", first)
    if site.profile.nested:
        onward = _host(ssh, site.name, first, "RequestTTY yes", f"RemoteCommand ssh {last}")
    else:
        onward = _host(ssh, f"{site.name} {last}", last, f"ProxyJump {first}")
    return _host(ssh, first, first) + onward


def write_block(name: str, block: str) -> None:
    """Put the site's block last, where the user's own lines win over it. Empty removes it."""
    path = user_config().resolve()
    # Latin-1 gives back every byte as it was.
    before = path.read_bytes().decode("latin-1") if path.exists() else ""
    begin, end = f"# labproof {name} begin\n", f"# labproof {name} end\n"
    kept = re.sub(f"(?s){re.escape(begin)}.*?{re.escape(end)}", "", before)
    if block or kept != before:
        gap = "\n" if kept and not kept.endswith("\n") else ""
        added = f"{gap}{begin}{block}{end}" if block else ""
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(path, kept.encode("latin-1") + added.encode())
        path.chmod(0o600)


def _host(ssh: Ssh, names: str, hop: str, *more: str) -> str:
    lines = [f"HostName {hop}", *([f"User {ssh.site.me.user}"] if ssh.site.me.user else []), *more]
    lines += ["ControlMaster auto", f'ControlPath "{ssh.control_path(hop)}"']
    return f"Host {names}\n" + "".join(f"    {x}\n" for x in [*lines, f"ControlPersist {PERSIST}"])
