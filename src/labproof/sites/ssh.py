"""The system's ssh: one login for each hop, which every later command shares."""

import codecs
import fnmatch
import hashlib
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labproof import places
from labproof.errors import LabproofError
from labproof.sites.profiles.site import Site
from labproof.system.platforms import require_unix

# The practice cluster's hosts are all this machine, so its sshd says which one a shell is on.
HOSTNAME_VARIABLE = "LABPROOF_HOSTNAME"
PERSIST = "8h"
# A socket's path has about 104 bytes, and ssh adds 17 while it makes one.
_LONGEST_SOCKET = 85
_LOGIN_SETTINGS = (
    "ControlMaster=yes",
    f"ControlPersist={PERSIST}",
    "ConnectTimeout=20",
    "ServerAliveInterval=15",
    "ServerAliveCountMax=4",
)
# By words that ssh prints when a login fails.
_FIXES = {
    "HOST IDENTIFICATION HAS CHANGED": "Its host key has changed. Ask the site whether it should "
    "have, and only then remove the old one with `ssh-keygen -R`",
    "Host key verification failed": "Its host key is not known yet. Run `labproof connect {site}` "
    "in a terminal, and compare the fingerprint with the one that the site publishes",
    "Permission denied": "Check your user name, and run `labproof connect {site}` in a terminal, "
    "where ssh can ask for a passcode",
    "Could not resolve": "Check the host's name and your network",
}
_GENERAL_FIX = "Check your network, and whether the site needs its VPN"


class Ssh:
    """Builds ssh commands for the hops that lie between this machine and the site's last host."""

    def __init__(self, site: Site) -> None:
        # Windows' own ssh cannot share a login, and a site on this machine needs bash.
        require_unix(f"Working with site {site.name}")
        self.site = site
        self.hops = site.hops[_hops_already_made(site) :]
        self._is_nested = site.profile.nested and len(self.hops) > 1
        # The hops that this machine logs in to. A nested second hop is logged in to by the first.
        self._logins = (self.hops[0],) if self._is_nested else self.hops
        config = site.filled(site.profile.ssh_config)
        self.config = Path(os.path.expandvars(config)).expanduser() if config else None

    def open(self) -> None:
        """Log in to each hop that has no open login."""
        for hop in self._logins:
            self.open_hop(hop)

    def open_hop(self, hop: str) -> None:
        """Log in to one hop, unless its login is open. The hops before it must be open."""
        self._check_ready()
        if hop not in self._logins:
            # Not in batch mode: the first hop's ssh may have a host key to ask about.
            self._log_in(hop, self.command("true", tty=sys.stdin.isatty()))
        elif not self.is_open(hop):
            self.control_path(hop).unlink(missing_ok=True)  # left by an ssh that was killed
            self._log_in(hop, self._login_command(hop))

    def is_open(self, hop: str) -> bool:
        return self._control(hop, "check").returncode == 0

    def close(self) -> None:
        """Log out of every hop."""
        for hop in reversed(self._logins):
            self._control(hop, "exit")

    def command(self, *remote: str, tty: bool = False) -> list[str]:
        """Return the command that runs `remote`, or a shell, on the last host. It never logs in."""
        if not self.hops:
            return list(remote) or [os.environ.get("SHELL", "bash")]
        terminal = "-t" if tty else "-T"
        to_run = [shlex.join(remote)] if remote else []
        if self._is_nested:
            batch_mode = [] if tty else ["-o", "BatchMode=yes"]
            to_run = [shlex.join(["ssh", terminal, *batch_mode, self.hops[1], *to_run])]
        last_login = self._logins[-1]
        return [*self._ssh_on_open_login(last_login), terminal, last_login, *to_run]

    @contextmanager
    def forwarding(self, port: int, address: str) -> Iterator[None]:
        """Lead a port of this machine's loopback to a HOST:PORT at the site, for a while."""
        route = f"127.0.0.1:{port}:{address}"
        done = self._control(self._logins[-1], "forward", "-L", route)
        if done.returncode != 0:
            raise LabproofError(f"ssh could not forward port {port}: {done.stderr}Try again.")
        try:
            yield
        finally:
            self._control(self._logins[-1], "cancel", "-L", route)

    def control_path(self, hop: str) -> Path:
        """Return the socket through which commands share the login to this hop."""
        key = repr((socket.gethostname(), str(self.config), self.site.personal.user, hop))
        name = f"labproof-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
        folder = self.config.parent if self.config else Path.home() / ".ssh"
        if len(os.fsencode(folder / name)) > _LONGEST_SOCKET:
            return places.make_private(Path(f"/tmp/labproof-ssh-{os.getuid()}")) / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder / name

    def _check_ready(self) -> None:
        if not shutil.which("ssh"):
            raise LabproofError("There is no ssh here. Install OpenSSH's client and try again.")
        if self.config is None:
            return
        if self.config.parent == places.practice_cluster():
            if not self.config.exists():
                raise LabproofError("The practice cluster is down. Run `labproof cluster up`.")
            places.make_private(self.config.parent)
        elif not self.config.exists():
            raise LabproofError(f"{self.config} is missing. Correct the profile's ssh_config.")

    def _ssh(self, hop: str, *settings: str) -> list[str]:
        """Return ssh with its options for this hop, but not yet the host."""
        words = ["ssh", "-S", _escaped_for_ssh(str(self.control_path(hop)))]
        if self.config:
            words += ["-F", str(self.config)]
        if self.site.personal.user:
            words += ["-l", self.site.personal.user]
        for setting in ("RemoteCommand=none", *settings):
            words += ["-o", setting]
        return words

    def _ssh_on_open_login(self, hop: str) -> list[str]:
        # When the shared login is gone or full, ssh would quietly start another.
        return self._ssh(hop, "ControlMaster=no", "ProxyCommand=false")

    def _login_command(self, hop: str) -> list[str]:
        """Return the command that logs in and then stays in the background, to be shared."""
        settings = list(_LOGIN_SETTINGS)
        first_hop = self.hops[0]
        if hop != first_hop:
            # ProxyJump would pass none of our options on to the first hop.
            through = _escaped_for_ssh(shlex.join(self._ssh_on_open_login(first_hop)))
            settings.append(f"ProxyCommand={through} -W '[%h]:%p' {first_hop}")
        elif self.hops != self.site.hops:  # a config may lead through the host that we are on
            settings.append("ProxyCommand=none")
        return [*self._ssh(hop, *settings), "-f", "-N", hop]

    def _control(self, hop: str, *request: str) -> subprocess.CompletedProcess[str]:
        """Send a request, such as check or exit, to the ssh that holds the hop's login."""
        command = [*self._ssh(hop), "-O", *request, hop]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def _log_in(self, hop: str, command: list[str]) -> None:
        # Its messages go to a file, since the ssh in the background would hold a pipe open.
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "stderr")
            with log.open("ab") as stderr:
                # A notebook's Interrupt goes to the kernel's whole process group, where it would
                # end the ssh that leads to the next hop. But a passcode needs our terminal.
                login = subprocess.Popen(
                    command, stderr=stderr, start_new_session=not _has_a_terminal()
                )
            try:
                messages = _relay_until_done(log, login)
            except KeyboardInterrupt:
                login.terminate()
                login.wait()
                raise
        if login.returncode != 0:
            last_line = messages.strip().split("\n")[-1].rstrip(".")
            fix = _fix_for(messages).format(site=self.site.spec)
            raise LabproofError(f"ssh could not log in to {hop} ({last_line}). {fix}.")


def _has_a_terminal() -> bool:
    """Say whether ssh could ask a question, which it does on /dev/tty and not on its input."""
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True


def _escaped_for_ssh(text: str) -> str:
    """Double each %, which ssh would take for the start of a token."""
    return text.replace("%", "%%")


def _fix_for(messages: str) -> str:
    for sign, fix in _FIXES.items():
        if sign in messages:
            return fix
    return _GENERAL_FIX


def _relay_until_done(log: Path, login: subprocess.Popen[bytes]) -> str:
    """Return all that a login writes to its log.

    A terminal shows it meanwhile, since a site's banner may say how to type the passcode.
    """
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    messages = ""
    is_running = True
    with log.open("rb") as growing:
        while is_running:
            time.sleep(0.01)
            is_running = login.poll() is None
            added = decoder.decode(growing.read())
            messages += added
            if sys.stderr.isatty():
                print(added, end="", file=sys.stderr, flush=True)
    return messages


def _hops_already_made(site: Site) -> int:
    """Return how many of the site's hops lie behind the user, judging by this host's name."""
    this_host = _short_name(os.environ.get(HOSTNAME_VARIABLE) or socket.gethostname())
    if len(site.profile.hostnames) == len(site.hops):
        patterns = list(site.profile.hostnames)
    else:
        patterns = [hop.split("@")[-1] for hop in site.hops]
    made = 0
    for number, pattern in enumerate(patterns, start=1):
        if fnmatch.fnmatchcase(this_host, _short_name(pattern)):
            made = number
    return made


def _short_name(host: str) -> str:
    name, _, _domain = host.partition(".")
    return name.lower()
