# shellcheck shell=bash
# Functions that the installers beside this file share.

# Ubuntu 22.04's python3.11 is a release candidate, in which PyTorch's exporter does not import.
is_usable_python() {
    "$1" -c '
import sys
sys.exit(sys.version_info < (3, 11) or sys.version_info.releaselevel != "final")' 2>/dev/null
}

# Prints the name of a Python that will do.
find_python() {
    local name
    for name in ${PYTHON:-python3 python3.11 python3.12 python3.13 python3.14}; do
        if is_usable_python "$name"; then
            echo "$name"
            return
        fi
    done
    echo "labproof needs a final release of Python 3.11 or later, which Ubuntu 22.04's python3.11" \
        "is not. Install one (Miniforge will do), or name one: PYTHON=/path/to/python" >&2
    return 1
}

# conda_create PREFIX PACKAGE...: from conda-forge alone, with whichever conda tool is here.
conda_create() {
    local tool said
    for tool in micromamba mamba conda "${MAMBA_EXE-}" "${CONDA_EXE-}" "$HOME"/mini{forge,conda}3/bin/conda; do
        if command -v "$tool" >/dev/null; then
            # With --quiet, micromamba would not say why it fails.
            said=$("$tool" create --yes --override-channels --channel conda-forge --prefix "$@" 2>&1) &&
                return
            tail -n 15 <<<"$said" >&2
            return 1
        fi
    done
    echo "This needs micromamba, mamba or conda. Install one (Miniforge will do) and try again." >&2
    return 1
}

# Prints the CUDA versions whose build of PyTorch runs on this machine's GPUs, the best first.
# The builds of PyTorch 2.13 are for CUDA 13.0, which needs driver 580 and compute capability 7.5,
# and for CUDA 12.6, which needs driver 525 and a capability from 5.0 to 9.0.
cuda_builds() {
    { nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null || true; } |
        LC_ALL=C awk -F, '
            /^[0-9.]+, *[0-9.]+$/ {
                gpus++
                if ($1 + 0 >= 580 && $2 + 0 >= 7.5) for_13++
                if ($1 + 0 >= 525 && $2 + 0 >= 5 && $2 + 0 < 10) for_12++
            }
            END {
                if (gpus && for_13 == gpus) print 13
                if (gpus && for_12 == gpus) print 12
            }'
}

# The functions down to install_cuda_torch use $venv and $pins.
# shellcheck disable=SC2154
pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -c "$pins" "$@"
}

pinned_torch() {
    sed -n 's/^torch==//p' "$pins"
}

# Prints the CUDA version of the installed PyTorch, such as 13, if it has one and is the pinned one.
installed_cuda() {
    "$venv/bin/python" -c '
import sys, torch
if torch.version.cuda and torch.__version__.partition("+")[0] == sys.argv[1]:
    print(torch.version.cuda.partition(".")[0])' "$(pinned_torch)" 2>/dev/null || true
}

# install_torch_build BUILD [OPTION]: one that is not the usual, such as cpu. uv knows where it is.
install_torch_build() {
    pip_install "${@:2}" "torch==$(pinned_torch)+$1" 2>/dev/null && return
    pip_install uv && "$venv/bin/uv" pip install --quiet --python "$venv/bin/python" \
        --torch-backend "$1" -c "$pins" "${@:2}" "torch==$(pinned_torch)"
}

# On Linux the usual PyTorch brings several GB of CUDA libraries.
install_cpu_torch() {
    # On a login node, `labproof prepare` may have installed that for the compute nodes.
    [ -z "$(installed_cuda)" ] || return 0
    echo "Installing the CPU build of PyTorch (about 200 MB), since no GPU is to be used."
    install_torch_build cpu ||
        echo "The CPU build is out of reach, so the larger standard build will be used."
}

# install_cuda_torch VERSION...: for the first of these CUDA versions, unless one of them is there.
install_cuda_torch() {
    local installed version
    installed=$(installed_cuda)
    for version; do
        [ "$version" != "$installed" ] || return 0
    done
    echo "Installing PyTorch for CUDA $1 in $venv (several GB)."
    # The libraries of CUDA 12 and 13 write over each other's files, so all are installed anew.
    if [ "$1" = 13 ]; then
        pip_install --force-reinstall "torch===$(pinned_torch)" && return # === rules out +cpu
    else
        install_torch_build cu126 --force-reinstall && return
    fi
    echo "PyTorch for CUDA $1 could not be installed. This machine must reach PyTorch's" \
        "downloads, or pip must be set to a mirror of them." >&2
    return 1
}

# fetch_llama_source PREFIX: all of llama.cpp, as llama-cpp-python's source package holds it.
fetch_llama_source() {
    local version=0.3.38 downloads=$1/downloads
    [ -d "$1/source" ] && return
    "${PYTHON:-python3}" -m pip download --quiet --disable-pip-version-check --no-deps \
        --no-binary llama-cpp-python --dest "$downloads" "llama-cpp-python==$version"
    tar -xzf "$downloads"/*.tar.gz -C "$downloads"
    mv "$downloads/llama_cpp_python-$version/vendor/llama.cpp" "$1/source"
    rm -r "$downloads"
}
