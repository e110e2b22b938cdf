"""A block in the user's ssh config, so that plain ssh, scp and editors share labproof's login."""

import re
from pathlib import Path

from labproof.files import write_atomically
from labproof.sites.profiles.site import Site
from labproof.sites.ssh import PERSIST, Ssh


def user_config() -> Path:
    return Path.home() / ".ssh" / "config"


def config_block(site: Site) -> str:
    """Return the lines of ssh config that lead to the site's last host."""
    ssh = Ssh(site)
    if ssh.config:  # it names the hosts already
        return f'Match all\nInclude "{ssh.config}"\n'
    first = site.hops[0]
    last = site.hops[-1]
    if first == last:
        return _host_entry(ssh, f"{site.name} {first}", first)
    if site.profile.nested:
        onward = _host_entry(ssh, site.name, first, "RequestTTY yes", f"RemoteCommand ssh {last}")
    else:
        onward = _host_entry(ssh, f"{site.name} {last}", last, f"ProxyJump {first}")
    return _host_entry(ssh, first, first) + onward


def write_block(name: str, block: str) -> None:
    """Put a site's block last in the user's config, where the user's own lines win over it."""
    begin, end = _markers(name)
    config = _without_block(_read_config(), name)
    if config and not config.endswith(b"\n"):
        config += b"\n"
    _write_config(config + begin + block.encode() + end)


def remove_block(name: str) -> None:
    """Take a site's block out of the user's config, if it is there."""
    config = _read_config()
    kept = _without_block(config, name)
    if kept != config:
        _write_config(kept)


def _markers(name: str) -> tuple[bytes, bytes]:
    """Return the lines that begin and end a site's block."""
    return f"# labproof {name} begin\n".encode(), f"# labproof {name} end\n".encode()


def _without_block(config: bytes, name: str) -> bytes:
    begin, end = _markers(name)
    return re.sub(re.escape(begin) + b".*?" + re.escape(end), b"", config, flags=re.DOTALL)


def _read_config() -> bytes:
    """Return the config as bytes, so that the user's lines are kept in whatever encoding."""
    return user_config().read_bytes() if user_config().exists() else b""


def _write_config(config: bytes) -> None:
    path = user_config().resolve()  # a link stays a link
    path.parent.mkdir(mode=0o700, exist_ok=True)
    write_atomically(path, config)
    path.chmod(0o600)


def _host_entry(ssh: Ssh, aliases: str, hop: str, *more_settings: str) -> str:
    settings = [f"HostName {hop}"]
    if ssh.site.personal.user:
        settings.append(f"User {ssh.site.personal.user}")
    settings += [
        *more_settings,
        "ControlMaster auto",
        f'ControlPath "{ssh.control_path(hop)}"',
        f"ControlPersist {PERSIST}",
    ]
    return f"Host {aliases}\n" + "".join(f"    {setting}\n" for setting in settings)
