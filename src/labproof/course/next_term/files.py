"""Which of the old course's files go along, and copying them.

A course's folder gathers rosters, downloads and exports under any name. So only what is known to be
the instructor's goes along, and the rest is named.
"""

import ast
import os
import re
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from labproof.course.layout import CONFIG_FILE, Layout
from labproof.course.lessons import LESSONS_IN_A_COURSE
from labproof.course.next_term.old_course import OldCourse
from labproof.lesson.groups import GROUPS_FILE, GroupList
from labproof.settings import COURSE_FILE

_WANTED = (
    LESSONS_IN_A_COURSE,
    "sites",
    "*.py",
    "*.sh",
    "README*",
    "requirements*.txt",
    "environment.y*ml",
    "autotests.yml",  # nbgrader's
    ".gitignore",
)
_CACHES = ("__pycache__", ".ipynb_checkpoints")
# A config names such a file to list students, or to say where grades and logs go.
_MAY_NAME_STUDENTS = (".csv", ".tsv", ".xlsx", ".db", ".log", ".zip")


@dataclass(frozen=True)
class Copier:
    old: OldCourse
    folder: Path  # the new course's
    _begun: set[Path] = field(default_factory=set)  # links may lead to one place twice

    def copy_own_files(self) -> None:
        """Copy the config, the sources, and the instructor's other files, each to its own place."""
        # The old folder may be closed to others because of the solutions in it.
        old_mode = self.old.root.stat().st_mode | stat.S_IRWXU
        self.folder.chmod(stat.S_IMODE(self.folder.stat().st_mode) & (old_mode | stat.S_ISGID))
        self._copy(self.old.folder / CONFIG_FILE, self.folder / CONFIG_FILE)
        for path in self._own_entries():
            self._copy(path, self.folder / path.name)

    def copy_what_the_config_names(self) -> list[str]:
        """Copy the files and folders that the config's texts may mean, and return their names."""
        root = self.old.root
        copied = []
        for name in sorted(_paths_named_in(self.old.folder / CONFIG_FILE, root)):
            is_new = not (self.folder / name).exists()
            if not is_new or not _may_be_a_helper(root / name):
                continue
            for path in _helpers_in(root / name):
                if not any(map(self._is_left_out, (path, *path.parents))):
                    self._copy(path, self.folder / path.relative_to(root))
            if (self.folder / name).exists():
                copied.append(name.as_posix())
        return copied

    def copy_remaining_sources(self, new: Layout) -> None:
        """Copy the homework that the old config keeps in some other place."""
        for name in self.old.due_dates:
            self._copy(self.old.layout.source(name), new.source(name))

    def left_behind(self) -> list[str]:
        """Return the names in the old course's folder that the instructor may have wanted."""
        return [
            path.name
            for path in sorted(self.old.root.iterdir())
            if not path.name.startswith(".") and not self._is_left_out(path)
            if not (self.folder / path.name).exists()
        ]

    def _own_entries(self) -> Iterator[Path]:
        root = self.old.root
        for path in sorted(root.iterdir()):
            is_wanted = any(path.match(pattern) for pattern in _WANTED)
            is_source = path == root / self.old.layout.steps["source"]
            is_package = os.path.isfile(path / "__init__.py")
            if is_wanted or is_source or is_package:
                yield path

    def _copy(self, path: Path, target: Path) -> None:
        """Copy a file or a folder. If it is itself a link, copy what it leads to."""
        if target in self._begun or self._is_left_out(path) or not path.exists():
            return
        self._begun.add(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            target.mkdir(exist_ok=True)
            _copy_permissions(path, target)
            for child in sorted(path.iterdir()):
                # `labproof update` writes in a homework's folder, so two courses cannot share one.
                if child.is_symlink() and not self._holds_homework(child):
                    self._copy_link(child, target / child.name)
                else:
                    self._copy(child, target / child.name)
        else:
            shutil.copyfile(path, target)
            _copy_permissions(path, target)

    def _copy_link(self, link: Path, target: Path) -> None:
        """A link into the old course becomes one to the new course's own copy."""
        if self._is_left_out(link):
            return
        destination = Path(os.path.realpath(link))
        if not destination.is_relative_to(self.old.root):
            target.symlink_to(destination)
            return
        if any(self._is_left_out(each) for each in (destination, *destination.parents)):
            return
        own_copy = self.folder / destination.relative_to(self.old.root)
        if destination != self.old.root:
            self._copy(destination, own_copy)
        target.symlink_to(os.path.relpath(own_copy, target.parent))

    def _holds_homework(self, path: Path) -> bool:
        return path.parent == self.old.layout.source(".") and path.is_dir()

    def _is_left_out(self, path: Path) -> bool:
        is_group_list = path.name == GROUPS_FILE.format(path.parent.name) and GroupList.is_one(path)
        return (
            path.name in _CACHES
            or is_group_list
            or self._is_a_homeworks_copy_of_the_settings(path)
            or Path(os.path.realpath(path)) in self._places_of_the_term
        )

    def _is_a_homeworks_copy_of_the_settings(self, path: Path) -> bool:
        """`labproof update` links these anew, but would keep a plain copy with the old term."""
        if path.name == COURSE_FILE:
            return path.parent == self.old.layout.source(path.parent.name)
        homework = path.parent.parent
        is_in_sites = path.parent == self.old.layout.source(homework.name) / "sites"
        return is_in_sites and (self.old.root / "sites" / path.name).is_file()

    @cached_property
    def _places_of_the_term(self) -> set[Path]:
        layout = self.old.layout
        config = layout.config
        names = [
            COURSE_FILE,
            layout.own_folder,
            layout.gradebook_file,
            *(name for step, name in layout.steps.items() if step != "source"),
            *(rules.groups for rules in self.old.settings.rules.values()),
            "exchange",
            config.Exchange.get("root"),
            config.Exchange.get("cache"),
            config.ZipCollectApp.get("downloaded_directory", "downloaded"),
        ]
        return {(self.old.root / name).resolve() for name in names if name}


def _may_be_a_helper(path: Path) -> bool:
    """A config also names hidden folders, to ignore them, and Python environments."""
    is_a_tools = path.name.startswith(".") or os.path.isfile(path / "pyvenv.cfg")
    return not is_a_tools and path.suffix.lower() not in _MAY_NAME_STUDENTS


def _helpers_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in filter(_may_be_a_helper, sorted(path.iterdir())):
        if not (child.is_symlink() and child.is_dir()):
            yield from _helpers_in(child)


def _paths_named_in(config_file: Path, root: Path) -> set[Path]:
    """Return the paths in `root` that the config's texts may mean, as a path or as a module."""
    tree = ast.parse(config_file.read_bytes())
    ignored = {
        node
        for statement in ast.walk(tree)
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr)
        if ast.unparse(statement).startswith("c.CourseDirectory.ignore")
        for node in ast.walk(statement)
    }
    paths = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in ignored:
            paths.add(Path(node.value.removeprefix(str(root)).lstrip("/\\")))
            if re.fullmatch(r"\w+(\.\w+){2,}", node.value):  # as in plugins.late.Policy
                paths.add(Path(node.value.partition(".")[0]))
    inside = [path for path in paths if path.parts and not path.parts[0].startswith(".")]
    return {path for path in inside if ".." not in path.parts and os.path.exists(root / path)}


def _copy_permissions(path: Path, target: Path) -> None:
    """What was private stays so, and the copy of a course that was made read-only is writable."""
    target.chmod(stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR)
