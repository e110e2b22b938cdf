"""Running bash on a site's last host, and passing files both ways."""

import base64
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from labproof import places
from labproof.errors import LabproofError
from labproof.sites.profiles.site import Site
from labproof.sites.shell import render
from labproof.sites.ssh import Ssh
from labproof.system import allocation
from labproof.system.model_cache import cache_folder
from labproof.system.tokens import environment_without_tokens

# Printed before and after a script's output, to tell it from what the user's login scripts print.
_MARK = "--labproof--"
_SECONDS_BEFORE_RETRIES = (0.5, 2, 8)
_ERROR_CHARACTERS_SHOWN = 300
_ERROR_LINES_SHOWN = 10


class ConnectionDropped(LabproofError):
    """A script's reply did not come back, so the script may or may not have run."""


@dataclass(frozen=True)
class Reply:
    """A script's exit status, and its standard output and error together."""

    status: int
    output: bytes

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").rstrip()


class Remote:
    """A shell on the site's last host. It logs in when it is first used."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.ssh = Ssh(site)
        self._is_open = False
        missing = site.missing
        if not self.ssh.hops:  # whoever is logged in there has no use for a user name
            missing = [key for key in missing if key != "user"]
        if missing:
            raise LabproofError(site.ask_for(missing))

    def run(self, script: str, repeatable: bool = True) -> Reply:
        """Run a script and return its reply. A repeatable one is sent again if the line drops."""
        wrapped = render("run.sh.j2", {"script": script, "mark": _MARK})
        pauses = (0, *_SECONDS_BEFORE_RETRIES) if repeatable else (0,)
        if not repeatable:
            self._is_open = False  # it has one try, and the login may have ended since the last
        for pause in pauses:
            time.sleep(pause)
            self._open()
            done = subprocess.run(
                self.bash(), input=wrapped.encode(), capture_output=True, env=_variables_for_jobs()
            )
            if reply := _read_reply(done.stdout):
                return reply
            self._is_open = False
        reason = done.stderr.decode(errors="replace").strip()[-_ERROR_CHARACTERS_SHOWN:]
        raise ConnectionDropped(
            f"The connection to {self.site.name} failed ({reason or 'no reason given'}). "
            f"`labproof doctor --site {self.site.spec}` tests each hop."
        )

    def ask(self, script: str) -> dict[str, bytes]:
        """Run a script, and return what it piped to `send NAME`, by name. It must succeed."""
        reply = self.run(render("ask.sh.j2", {"script": script}))
        sent = {}
        other_lines = []
        for line in reply.output.splitlines():
            try:
                encoded_name, encoded_content = line.split(b" ")
                name = base64.b64decode(encoded_name, validate=True).decode()
                sent[name] = base64.b64decode(encoded_content, validate=True)
            except ValueError:
                other_lines.append(line.decode(errors="replace"))
        if reply.status != 0:
            last_lines = "\n".join(other_lines[-_ERROR_LINES_SHOWN:])
            raise LabproofError(f"At {self.site.name}: {last_lines}")
        return sent

    def watch(self, script: str) -> int:
        """Run a long script with its output shown as it comes, and return its exit status."""
        self._open()
        wrapped = render("watch.sh.j2", {"script": script})
        return subprocess.run(self.bash(), input=wrapped.encode()).returncode

    def bash(self, file: str = "-s", tty: bool = False) -> list[str]:
        """Return the command that runs bash there, on a file or else on its standard input."""
        # Scripts go on standard input so that it does not matter which shell the user has.
        if self.ssh.hops:
            return self.ssh.command("bash", "-l", file, tty=tty)
        return self.ssh.command("bash", file, tty=tty)

    def _open(self) -> None:
        if not self._is_open:
            self.ssh.open()
            self._is_open = True


def script_for(site: Site, template: str, **values: object) -> str:
    """Fill in a template with these values, the site, and this machine's own folders."""
    defaults = {"site": site, "model_cache": cache_folder(), "own_home": places.home()}
    return render(template, defaults | values)


def unpacking(files: Mapping[str, bytes]) -> str:
    """Return bash that writes these files in the folder where it runs."""
    encoded = {
        PurePosixPath(name): base64.encodebytes(content).decode() for name, content in files.items()
    }
    return render("unpack.sh.j2", {"files": encoded}).removesuffix("\n")


def _variables_for_jobs() -> dict[str, str]:
    """A scheduler on this machine passes these on to a job, even one sent from another job."""
    variables = environment_without_tokens()
    return {name: value for name, value in variables.items() if name not in allocation.VARIABLES}


def _read_reply(printed: bytes) -> Reply | None:
    """Return what lies between the two marks, or None if the second one never came."""
    mark = _MARK.encode()
    _greeting, _, rest = printed.partition(mark + b"\n")
    output, closing_mark, after = rest.rpartition(mark)
    status, _, _farewell = after.partition(b"\n")
    if closing_mark and status.isdigit():
        return Reply(int(status), output)
    return None
