"""Installing labproof outside the checkout, as users do."""

import sys
from dataclasses import dataclass
from pathlib import Path

from labproof import kit
from support.commands import shell


def built_wheel(project, folder):
    """By way of an sdist, which is what `python -m build` does."""
    shell(sys.executable, "-m", "build", "--outdir", folder, kit.ROOT / project)
    return next(Path(folder).glob("*.whl"))


def git_url(project):
    """It installs the last commit, and not the working tree."""
    url = f"git+file://{kit.ROOT}"
    return url if project == "." else f"{url}#subdirectory={project}"


@dataclass(frozen=True)
class Environment:
    folder: Path

    @classmethod
    def make(cls, folder):
        shell(sys.executable, "-m", "venv", folder)
        return cls(folder)

    @property
    def python(self):
        return self.folder / "bin" / "python"

    @property
    def packages(self):
        return next(self.folder.glob("lib/*/site-packages"))

    def install(self, *arguments):
        """With bytecode, as pip does unless it is told otherwise, as in CI."""
        pins = kit.ENV / "kit.txt"
        shell(self.python, "-m", "pip", "install", "--compile", "-c", pins, *arguments)

    def run(self, program, *arguments, **options):
        """With nothing of the checkout's environment in reach."""
        env = {"PATH": f"{self.folder / 'bin'}:/usr/bin:/bin", "COLUMNS": "200"}
        return shell(self.folder / "bin" / program, *arguments, env=env, **options)

    def size_on_disk(self):
        """In bytes, as `du` counts them."""
        return sum(path.lstat().st_blocks * 512 for path in self.folder.rglob("*"))

    def bytes_in_files(self):
        return sum(path.lstat().st_size for path in self.folder.rglob("*") if not path.is_dir())
