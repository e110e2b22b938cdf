"""What the notebook of lab `split` needs besides `labproof.labs.split`. This loads PyTorch."""

from labproof.labs.split.exercises import EXERCISES
from labproof.labs.split.figures import speeds_figure, timeline_figure
from labproof.labs.split.gguf_file import Sizes, sample_sizes
from labproof.labs.split.gpt2 import HEAD_SIZE, LAYERS, attend, gelu, norm
from labproof.labs.split.group import Group
from labproof.labs.split.llama import (
    bench,
    gpus,
    has_llama_cpp,
    has_rpc,
    require_room_on_the_cpu,
    rpc_servers,
    sample_gguf,
)
from labproof.labs.split.modes import bench_modes
from labproof.labs.split.planner import Plan, tensor_split_speeds

__all__ = [
    "EXERCISES",
    "HEAD_SIZE",
    "LAYERS",
    "Group",
    "Plan",
    "Sizes",
    "attend",
    "bench",
    "bench_modes",
    "gelu",
    "gpus",
    "has_llama_cpp",
    "has_rpc",
    "norm",
    "require_room_on_the_cpu",
    "rpc_servers",
    "sample_gguf",
    "sample_sizes",
    "speeds_figure",
    "tensor_split_speeds",
    "timeline_figure",
]
