"""Pinned models, and the Hugging Face cache that holds them."""

import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from labproof.errors import LabproofError
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict
from labproof.system.model_cache import cache_folder
from labproof.system.packages import require

_COMMIT = re.compile("[0-9a-f]{40}")
_OWNER_AND_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
# The hub allows no doubled dot or dash, no part that ends in one, and no name that ends in .git.
_FORBIDDEN_IN_A_NAME = re.compile(r"--|\.\.|[.-]$|[.-]/|\.git$")
_CONFIG_FILE = "config.json"
_SETTINGS_AND_TOKENIZER_SUFFIXES = (".json", ".model", ".txt", ".jinja")


def is_repo(name: str) -> bool:
    """Say whether `name` has the form of a model's name on the hub, OWNER/NAME."""
    return bool(_OWNER_AND_NAME.fullmatch(name)) and not _FORBIDDEN_IN_A_NAME.search(name)


@dataclass(frozen=True)
class Model:
    """A model on huggingface.co, at one revision."""

    repo: str
    revision: str
    files: tuple[str, ...] = ()  # empty: its settings, tokenizer and weights, whatever their names
    megabytes: int = 0

    def cached(self) -> Path | None:
        """Return the model's folder if all its files are there, or None. It uses no network."""
        require("huggingface_hub")
        from huggingface_hub import try_to_load_from_cache

        paths = []
        for name in self.files or (_CONFIG_FILE,):
            path = try_to_load_from_cache(self.repo, name, revision=self.revision)
            if not isinstance(path, str):
                return None
            paths.append(path)
        return Path(paths[0]).parent

    def fetch(self) -> Path:
        """Return the model's folder, after downloading it if need be. Nothing is loaded."""
        if folder := self.cached():
            return folder
        try:
            return self._download()
        except ModuleNotFoundError:
            raise
        except Exception as error:  # the hub's errors and its HTTP client's share no base class
            raise LabproofError(
                f"{self.repo} is not in the model cache ({cache_folder()}) and could not be "
                f"downloaded ({type(error).__name__}). Run `labproof download` where there is "
                "internet, with the same HF_HOME and without HF_HUB_OFFLINE, or for a cluster "
                "`labproof prepare SITE`. For a model that is not the lab's default, add the lab's "
                f"name and --model {self.repo}."
            ) from error

    def pinned(self) -> "Model":
        """Return this model at the commit that the cache holds, in place of a branch's name."""
        commit = self.fetch().name  # the cache names a model's folder after its commit
        return self.at(commit)

    def at(self, revision: str) -> "Model":
        """Return this model at another commit."""
        if not _COMMIT.fullmatch(revision):
            raise LabproofError(f"{revision[:60]!r} is no revision. Give all 40 hex digits.")
        return replace(self, revision=revision)

    def refuse(self, proof: Proof, lab: str) -> Verdict | None:
        """Return the verdict on a proof that this model cannot recompute, or None if it can."""
        if proof.model != self.repo or not _COMMIT.fullmatch(proof.revision):
            return Verdict.rejected(
                "The proof is for another model.",
                expected=f"a revision of {self.repo}",
                found=f"{proof.model[:80]!r} at {proof.revision[:60]!r}",
                next_step="run the lab with its own model",
            )
        # Anyone can push a revision to a hub's pull request, so a proof never starts a download.
        if proof.revision != self.revision and not self.at(proof.revision).cached():
            return Verdict.review(
                "The proof names a revision of the model that is not on this machine.",
                expected=f"revision {self.revision}, or another in the model cache",
                found=f"revision {proof.revision}",
                next_step="an instructor who trusts it runs "
                f"`labproof download {lab} --revision {proof.revision} --model {self.repo}` "
                "and grades again",
            )
        return None

    def _download(self) -> Path:
        from huggingface_hub import constants, hf_hub_download

        if not constants.HF_HUB_OFFLINE:
            size = f" (about {self.megabytes} MB)" if self.megabytes else ""
            print(f"Downloading {self.repo}{size} from huggingface.co", file=sys.stderr)
        names = self.files or self._needed_files()
        paths = [hf_hub_download(self.repo, name, revision=self.revision) for name in names]
        return Path(paths[0]).parent

    def _needed_files(self) -> list[str]:
        """Ask the hub for the model's files, and choose its settings, tokenizer and weights."""
        from huggingface_hub import model_info

        files = model_info(self.repo, revision=self.revision).siblings or []
        names = [file.rfilename for file in files]
        has_safetensors = any(name.endswith(".safetensors") for name in names)
        weights_suffix = ".safetensors" if has_safetensors else ".bin"
        suffixes = (*_SETTINGS_AND_TOKENIZER_SUFFIXES, weights_suffix)
        needed = [name for name in names if name.endswith(suffixes) and "/" not in name]
        # `cached` looks for this file. It comes last, so that a download cut short is not whole.
        if _CONFIG_FILE in needed:
            needed.remove(_CONFIG_FILE)
            needed.append(_CONFIG_FILE)
        return needed
