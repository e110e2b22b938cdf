"""The arrays of NumPy, SciPy, PyTorch and JAX. A library is imported when a value needs it."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from ..wire import MOST_RAW_BYTES, too_large
from .kind import Kind, checked, checked_shape

_SPARSE_FORMATS = ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")
_LONGEST_SPARSE_SIDE = 10_000_000  # its index takes memory even if the matrix is empty


def _dtype_parts(dtype: Any) -> list[Any]:
    if dtype.names:
        return [(name, dtype[name]) for name in dtype.names]
    if dtype.kind not in "biufcSUMmO":
        raise TypeError(f"{dtype} cannot cross")
    return [dtype.str]


def _dtype(parts: list[Any]) -> Any:
    numpy = import_module("numpy")
    return numpy.dtype(parts[0] if type(parts[0]) is str else parts)


def _array_parts(value: Any) -> list[Any]:
    array = import_module("numpy").asarray(value)
    _dtype_parts(array.dtype)  # which raises for one that cannot cross
    if array.nbytes > MOST_RAW_BYTES:
        raise too_large()
    if array.dtype.hasobject:
        return [array.dtype, array.shape, *array.ravel().tolist()]
    # The order in memory decides how a sum is rounded.
    is_writeable = array.flags.writeable or array is not value
    order = "F" if array.flags.fnc else "C"
    return [array.dtype, array.shape, array.tobytes(order), order, is_writeable]


def _array(parts: list[Any]) -> Any:
    numpy = import_module("numpy")
    dtype, shape, *content = parts
    dtype = numpy.dtype(dtype)
    shape = checked_shape(shape)
    if not dtype.hasobject:  # bytes must never be read as pointers
        raw, order, is_writeable = content
        array = numpy.frombuffer(checked(raw, bytes), dtype).reshape(shape, order=order).copy(order)
        array.flags.writeable = is_writeable
        return array
    if dtype.itemsize * len(content) > MOST_RAW_BYTES:
        raise too_large()
    return numpy.fromiter(content, dtype, len(content)).reshape(shape)


def view_parts(array: Any) -> list[Any] | None:
    """Describe an array by its place in the one that owns its numbers, if it is such a view."""
    base = array.base
    if type(base) is not type(array) or not base.flags.forc or base.dtype.hasobject:
        return None
    if not array.flags.writeable:
        return None
    offset = array.__array_interface__["data"][0] - base.__array_interface__["data"][0]
    return [base, array.dtype, array.shape, offset, array.strides]


def build_view(parts: list[Any]) -> Any:
    numpy = import_module("numpy")
    base, dtype, shape, offset, strides = parts
    dtype, shape = numpy.dtype(dtype), checked_shape(shape)
    if checked(base, numpy.ndarray).dtype.hasobject or dtype.hasobject:
        raise TypeError("bytes must never be read as pointers")
    if not base.flags.forc:  # the other side's copy of it lies in one piece
        base = numpy.ascontiguousarray(base)
    # NumPy checks these bounds too, but in integers that can overflow.
    reaches = [checked(step, int) * (size - 1) for step, size in zip(strides, shape, strict=True)]
    first = checked(offset, int) + sum(reach for reach in reaches if reach < 0)
    end = offset + sum(reach for reach in reaches if reach > 0) + dtype.itemsize
    if 0 not in shape and (first < 0 or end > base.nbytes):
        raise ValueError("a view reaches outside its array")
    return numpy.ndarray(shape, dtype, base, offset, strides)


def _refill_array(old: Any, new: Any) -> None:
    if old.shape != new.shape:
        old.shape = new.shape
    if old.dtype != new.dtype:
        raise TypeError("an array cannot change its type in place")
    if old.flags.writeable:
        old[...] = new


def _scalar_parts(value: Any) -> list[Any]:
    if value.dtype.kind in "SU":  # an empty one has no bytes to make an array from
        return [value.item()]
    return _array_parts(value)


def _scalar(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return import_module("numpy").array(checked(parts[0], str, bytes))[()]
    return _array(parts)[()]


def _masked_parts(value: Any) -> list[Any]:
    return [value.data, import_module("numpy.ma").getmaskarray(value), value.fill_value]


def _sparse_kind(name: str) -> Kind:
    def parts(value: Any) -> list[Any]:
        entries = value.tocoo()
        return [entries.data, entries.row, entries.col, value.shape]

    def build(parts: list[Any]) -> Any:
        sparse = import_module("scipy.sparse")
        data, rows, columns, shape = parts
        if max(shape) > _LONGEST_SPARSE_SIDE:
            raise too_large()
        return getattr(sparse, name)(sparse.coo_matrix((data, (rows, columns)), shape=shape))

    return Kind(f"scipy.sparse:{name}", parts, build)


def _torch_dtype(parts: list[Any]) -> Any:
    torch = import_module("torch")
    return checked(vars(torch)[parts[0]], torch.dtype)


def _tensor_parts(tensor: Any) -> list[Any]:
    torch = import_module("torch")
    if tensor.numel() * tensor.element_size() > MOST_RAW_BYTES:
        raise too_large()
    content = b""
    if tensor.device.type != "meta" and tensor.numel():
        values = tensor.detach().cpu().resolve_conj().resolve_neg().reshape(-1)
        as_bytes = values.clone(memory_format=torch.contiguous_format).view(torch.uint8)
        content = as_bytes.numpy().tobytes()
    gradient = tensor.grad if tensor.is_leaf else None
    description = (tensor.dtype, tuple(tensor.shape), tensor.device)
    return [*description, content, tensor.requires_grad, tensor.is_leaf, gradient]


def _tensor(parts: list[Any]) -> Any:
    torch = import_module("torch")
    dtype, shape, device, content, requires_grad, is_leaf, gradient = parts
    shape = checked_shape(shape)
    if checked(content, bytes):
        tensor = torch.frombuffer(bytearray(content), dtype=dtype).reshape(shape).to(device).clone()
    elif device.type == "meta" or 0 in shape:
        tensor = torch.empty(shape, dtype=dtype, device=device)
    else:
        raise ValueError("a tensor came without its numbers")
    tensor.requires_grad_(requires_grad)
    if not is_leaf:
        with torch.enable_grad():
            return tensor.clone()
    tensor.grad = gradient
    return tensor


def _parameter(parts: list[Any]) -> Any:
    tensor = _tensor(parts)
    parameter = import_module("torch").nn.Parameter(tensor, tensor.requires_grad)
    parameter.grad = tensor.grad
    return parameter


def _refill_tensor(old: Any, new: Any) -> None:
    if old.shape != new.shape or old.dtype != new.dtype:
        old.data = new.data
    elif not old.equal(new):
        old.data.copy_(new.data)
    if old.is_leaf and new.is_leaf:
        old.requires_grad_(new.requires_grad)
        old.grad = new.grad


KINDS = [
    Kind("numpy:dtype", _dtype_parts, _dtype, is_a_family=True),
    Kind("numpy:generic", _scalar_parts, _scalar, is_a_family=True),
    Kind("numpy:ndarray", _array_parts, _array, _refill_array),
    Kind(
        "numpy:matrix",
        _array_parts,
        lambda parts: _array(parts).view(import_module("numpy").matrix),
        _refill_array,
    ),
    Kind(
        "numpy.ma:MaskedArray",
        _masked_parts,
        lambda parts: import_module("numpy.ma").MaskedArray(*parts[:2], fill_value=parts[2]),
        _refill_array,
    ),
    *(_sparse_kind(f"{form}_{sort}") for form in _SPARSE_FORMATS for sort in ("matrix", "array")),
    Kind("torch:dtype", lambda dtype: [str(dtype).removeprefix("torch.")], _torch_dtype),
    Kind(
        "torch:device",
        lambda device: [str(device)],
        lambda parts: import_module("torch").device(checked(parts[0], str)),
    ),
    Kind("torch:Size", list, lambda parts: import_module("torch").Size(parts)),
    Kind("torch:Tensor", _tensor_parts, _tensor, _refill_tensor),
    Kind("torch.nn:Parameter", _tensor_parts, _parameter, _refill_tensor),
    Kind(
        "jax:Array",
        _array_parts,
        lambda parts: import_module("jax.numpy").asarray(_array(parts)),
        is_a_family=True,
    ),
    Kind(
        "jax.sharding:PartitionSpec",
        list,
        lambda parts: import_module("jax.sharding").PartitionSpec(*parts),
    ),
]
