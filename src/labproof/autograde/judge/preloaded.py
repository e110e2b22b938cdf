"""Models and tokenizers that are loaded once, in the nursery, for every judge.

A test needs the judge's own copy of a model that a locked cell loads. Loading it for each student
would take nearly as long as all the rest of their notebook. `kernels.held_models` uses them too.
"""

import ast
import hashlib
import json
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any

from labproof.autograde.crossing.names import already_loaded, imported, name_of

LOAD = "__labproof_from_pretrained__"
_MOST_BYTES_TO_COPY = 2**29
_CACHE_LINE_BYTES = 64

_LOADED: dict[str, Any] = {}  # by the call that loads it
_FINGERPRINTS: dict[str, str] = {}


def load_ahead(call: str) -> None:
    if call in _LOADED:
        return
    with suppress(Exception), _without_progress_bars():  # if it fails, each judge tries for itself
        name, arguments, options = json.loads(call)
        _LOADED[call] = imported(name).from_pretrained(*arguments, **options)
        _FINGERPRINTS[call] = fingerprint(_LOADED[call])
        _copy_out_of_its_file(_LOADED[call])


def _copy_out_of_its_file(model: Any) -> None:
    """Each fork would map the file's pages anew, which takes 13 ms for MiniLM."""
    weights = list(model.parameters()) if hasattr(model, "parameters") else []
    if sum(weight.nbytes for weight in weights) > _MOST_BYTES_TO_COPY:
        return
    for weight in weights:
        is_mapped = not weight.untyped_storage().resizable()
        if is_mapped and weight.is_contiguous() and weight.numel():
            weight.data = _copy_aligned_alike(weight.data)


def _copy_aligned_alike(tensor: Any) -> Any:
    """How a product is rounded depends on where in a line of the processor's cache a row starts."""
    torch = sys.modules["torch"]
    memory = bytearray(tensor.nbytes + _CACHE_LINE_BYTES)
    start = torch.frombuffer(memory, dtype=torch.uint8).data_ptr()
    offset = (tensor.data_ptr() - start) % _CACHE_LINE_BYTES
    copy = torch.frombuffer(memory, dtype=tensor.dtype, count=tensor.numel(), offset=offset)
    return copy.view(tensor.shape).copy_(tensor)


def holds(call: str, wanted_fingerprint: str) -> bool:
    is_known = call in _LOADED and wanted_fingerprint != ""
    return is_known and _FINGERPRINTS.get(call) == wanted_fingerprint


def take(call: str) -> Any:
    """Return the model once only, since a second call must give a second model."""
    return _LOADED.pop(call)


def fingerprint(model: object) -> str:
    """Return a hash of all that the model holds, or "" if some of that cannot be told."""
    digest = hashlib.sha256()
    pickler = _TensorsAsHashes(SimpleNamespace(write=digest.update))
    pickler.fast = True  # so that it does not matter which equal values are one object
    try:
        pickler.dump(model)
    except Exception:
        return ""
    return digest.hexdigest()


class _TensorsAsHashes(pickle.Pickler):
    """A tensor's own pickle has its address in it."""

    def reducer_override(self, value: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is None or not isinstance(value, torch.Tensor):
            return NotImplemented
        content = hashlib.sha256(value.detach().reshape(-1).view(torch.uint8).numpy()).digest()
        form = (type(value), str(value.dtype), tuple(value.shape))
        return tuple, ((form, value.requires_grad, value.is_inference(), content),)


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    """A bar would start a thread, and make a lock that every student's kernel then shared."""
    logging = imported("transformers.utils.logging:")
    were_shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if were_shown:
            logging.enable_progress_bar()


class Loader:
    """Stands in for each `from_pretrained` of the judge's setup, and lists the calls."""

    def __init__(self) -> None:
        self.calls: list[str] = []

    def __call__(self, owner: Any, /, *arguments: Any, **options: Any) -> Any:
        if call := described(owner, arguments, options):
            self.calls.append(call)
            if call in _LOADED:
                return take(call)
        return owner.from_pretrained(*arguments, **options)


class LoadingAhead(ast.NodeTransformer):
    """Sends each `from_pretrained` through the `Loader`."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "from_pretrained":
            call = ast.Call(
                ast.Name(LOAD, ast.Load()), [node.func.value, *node.args], node.keywords
            )
            return ast.copy_location(call, node)
        return node


def described(owner: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> str:
    """Return the call as JSON, or "" if it could give something else outside this folder."""
    name = name_of(owner)
    if not name.startswith("transformers.") or already_loaded(name) is not owner:
        return ""
    plain = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in arguments]
    if not plain or not isinstance(plain[0], str):
        return ""
    if os.path.exists(plain[0]) and os.path.abspath(plain[0]).startswith(os.getcwd()):
        return ""
    try:
        return json.dumps([name, plain, options], sort_keys=True)
    except TypeError:
        return ""
