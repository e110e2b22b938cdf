"""Pinned models, and the Hugging Face cache that holds them."""

import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from labproof.errors import LabproofError
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict
from labproof.system.model_cache import cache_folder

_COMMIT = re.compile("[0-9a-f]{40}")
_REPO = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


def is_repo(name: str) -> bool:
    return bool(_REPO.fullmatch(name)) and not re.search(r"--|\.\.|[.-]$|[.-]/|\.git$", name)


@dataclass(frozen=True)
class Model:
    repo: str
    revision: str
    files: tuple[str, ...] = ()  # empty: its settings, tokenizer and weights, whatever their names
    megabytes: int = 0

    def cached(self) -> Path | None:
        """The model's folder, if all its files are there. Never uses the network."""
        from huggingface_hub import try_to_load_from_cache

        names = self.files or ("config.json",)
        paths = [try_to_load_from_cache(self.repo, name, revision=self.revision) for name in names]
        return Path(str(paths[0])).parent if all(isinstance(p, str) for p in paths) else None

    def fetch(self) -> Path:
        """The model's folder, downloaded first if need be. Nothing is loaded."""
        if folder := self.cached():
            return folder
        from huggingface_hub import constants, hf_hub_download

        try:
            if not constants.HF_HUB_OFFLINE:
                size = f" (about {self.megabytes} MB)" if self.megabytes else ""
                print(f"Downloading {self.repo}{size} from huggingface.co", file=sys.stderr)
            names = self.files or self._listed_files()
            paths = [hf_hub_download(self.repo, name, revision=self.revision) for name in names]
        except Exception as error:  # the hub's errors and its HTTP client's share no base class
            raise LabproofError(
                f"{self.repo} is not in the model cache ({cache_folder()}) and could not be "
                f"downloaded ({type(error).__name__}). Run `labproof download` where there is "
                "internet (on a cluster, the login node), with the same HF_HOME and without "
                "HF_HUB_OFFLINE. For a model that is not the lab's default, add the lab's name "
                f"and --model {self.repo}."
            ) from error
        return Path(paths[0]).parent

    def pinned(self) -> "Model":
        """At the commit that the cache holds, where the revision is a branch."""
        return self.at(self.fetch().name)

    def _listed_files(self) -> list[str]:
        from huggingface_hub import model_info

        listed = [
            each.rfilename for each in model_info(self.repo, revision=self.revision).siblings or ()
        ]
        weights = (
            ".safetensors" if any(name.endswith(".safetensors") for name in listed) else ".bin"
        )
        wanted = (".json", ".model", ".txt", ".jinja", weights)
        # config.json comes last, so that a download cut short does not look whole.
        names = (name for name in listed if name.endswith(wanted) and "/" not in name)
        return sorted(names, key=lambda name: name == "config.json")

    def at(self, revision: str) -> "Model":
        if not _COMMIT.fullmatch(revision):
            raise LabproofError(f"{revision[:60]!r} is no revision. Give all 40 hex digits.")
        return replace(self, revision=revision)

    def refuse(self, proof: Proof, lab: str) -> Verdict | None:
        """Why a proof cannot be recomputed with this model, if it cannot."""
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
