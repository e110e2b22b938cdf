"""Running bash on a site's last host, and passing files both ways."""

import base64
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labproof import places
from labproof.errors import LabproofError
from labproof.sites.profiles.site import Site
from labproof.sites.shell import quote, render
from labproof.sites.ssh import Ssh
from labproof.system.model_cache import cache_folder

_MARK = b"--labproof--"
_PAUSES = (0, 0.5, 2, 8)  # seconds before each try
# `send NAME` returns its input to us under that name.
_SEND = """send() { printf '%s ' "$(printf %s "$1" | base64 -w0)"; base64 -w0; echo; }"""


class Dropped(LabproofError):
    pass


@dataclass(frozen=True)
class Reply:
    status: int
    output: bytes  # standard output and error together

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").rstrip()


class Remote:
    def __init__(self, site: Site) -> None:
        self.site, self.ssh = site, Ssh(site)
        # Whoever is logged in there has no use for a user name.
        if missing := [key for key in site.missing if self.ssh.hops or key != "user"]:
            raise LabproofError(site.ask_for(missing))
        self._is_open = False

    def run(self, script: str, repeatable: bool = True) -> Reply:
        """A repeatable script is sent again if the connection drops."""
        # Bash reads a whole { } before it runs any of it, so half a script never runs.
        mark = _MARK.decode()
        whole = f"{{ cd; echo {mark}\n(\n{script}\n) </dev/null 2>&1\necho {mark}$?; }}\n"
        for pause in _PAUSES if repeatable else _PAUSES[:1]:
            time.sleep(pause)
            self._open()
            done = subprocess.run(self.bash(), input=whole.encode(), capture_output=True)
            # Around the marks is whatever the user's login scripts print.
            output, end, status = done.stdout.partition(_MARK + b"\n")[2].rpartition(_MARK)
            if end and status.partition(b"\n")[0].isdigit():
                return Reply(int(status.partition(b"\n")[0]), output)
            self._is_open = False
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise Dropped(
            f"The connection to {self.site.name} failed ({said or 'no reason given'}). "
            f"`labproof doctor --site {self.site.spec}` tests each hop."
        )

    def ask(self, script: str) -> dict[str, bytes]:
        """What the script passed to `send`, by name."""
        reply = self.run(f"{_SEND}\n{script}")
        sent, said = {}, []
        for line in reply.output.splitlines():
            try:
                name, content = (base64.b64decode(p, validate=True) for p in line.split(b" "))
                sent[name.decode()] = content
            except ValueError:
                said.append(line.decode(errors="replace"))
        if reply.status:
            raise LabproofError(f"At {self.site.name}: " + "\n".join(said[-10:]))
        return sent

    def watch(self, script: str) -> int:
        """Run a long script with its output shown as it comes."""
        self._open()
        whole = f"{{ cd\n{script}\n}} </dev/null\n"
        return subprocess.run(self.bash(), input=whole.encode()).returncode

    def bash(self, file: str = "-s", tty: bool = False) -> list[str]:
        """By default the script goes on standard input, so the user's own shell may be any."""
        return self.ssh.command("bash", *(["-l"] if self.ssh.hops else []), file, tty=tty)

    def _open(self) -> None:
        if not self._is_open:
            self.ssh.open()
            self._is_open = True


def script_for(site: Site, template: str, **values: Any) -> str:
    own = {"model_cache": cache_folder(), "own_home": places.home()}
    return render(template, {"site": site, **own, **values})


def unpacking(files: Mapping[str, bytes]) -> str:
    """Bash that writes these files, in the folder where it runs."""
    return "\n".join(
        f"mkdir -p {quote(f'./{Path(name).parent}')} && base64 -d >{quote(f'./{name}')} <<'_END'\n"
        f"{base64.encodebytes(content).decode()}_END"
        for name, content in files.items()
    )
