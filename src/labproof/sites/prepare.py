"""Installing this very labproof at a site, with the models that its labs need."""

import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution

from labproof import kit
from labproof.errors import LabproofError
from labproof.sites.builds import CudaBuilds
from labproof.sites.kit_wheel import build_wheel, fingerprint, kit_files
from labproof.sites.remote import Remote, script_for, unpacking


def prepare(
    remote: Remote,
    environments_by_lab: Mapping[str, Sequence[str]],
    model: str,
    cuda_builds: CudaBuilds | None = None,
) -> None:
    """Install the kit at the site, with each named lab's model and these environments.

    With no lab named, every lab's model is fetched. `model`, if any, replaces a lab's default.
    With `cuda_builds` unknown, PyTorch is the build that pip chooses.
    """
    files = kit_files()
    wheel = build_wheel(files, distribution("labproof"))
    upload = {wheel.file_name: wheel.content}
    for name in ("kit.txt", "tools.sh"):
        upload[name] = (kit.ENV / name).read_bytes()
    script = script_for(
        remote.site,
        "prepare.sh.j2",
        unpacking=unpacking(upload),
        wheel=wheel.file_name,
        fingerprint=fingerprint(files),
        environments_by_lab=environments_by_lab,
        model=model,
        cuda_builds=cuda_builds,
        own_environment=sys.prefix,
    )
    if remote.watch(script) != 0:
        raise LabproofError(
            f"Setting up {remote.site.name} stopped at the message above. Correct that and run "
            "this again: what is done is kept."
        )
