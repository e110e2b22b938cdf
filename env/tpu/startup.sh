#!/usr/bin/env bash
# startup.sh [PYTHON]: sets up one worker of a TPU VM, as its ordinary user. Safe to run again:
# gcloud repeats a command whose connection drops.
# PYTHON is the notebook's version, such as 3.12. Lab tpu sends its functions as bytecode, so JAX's
# environment needs the same one.
set -euo pipefail
notebook_python=${1-3.11}
if ! [[ $notebook_python =~ ^3\.[0-9]{2}$ ]]; then
    echo "Give the notebook's version of Python, such as 3.12." >&2
    exit 2
fi
base=$HOME/labproof-tpu
as_root=(sudo env DEBIAN_FRONTEND=noninteractive)
# A new VM is often still updating itself, and holds apt's lock.
apt=("${as_root[@]}" apt-get -o DPkg::Lock::Timeout=600 -y -qq)

"${apt[@]}" update
"${apt[@]}" install nfs-common tmux byobu htop ffmpeg python3.11 python3.11-venv
if [ "$notebook_python" != 3.11 ]; then
    # Ubuntu 22.04 itself has no later Python.
    "${apt[@]}" install software-properties-common
    "${as_root[@]}" add-apt-repository --yes ppa:deadsnakes/ppa
    "${apt[@]}" install "python$notebook_python" "python$notebook_python-venv"
fi

# make_environment NAME PYTHON PACKAGE...
make_environment() {
    local venv=$base/$1 python=python$2
    shift 2
    local wanted="$python $*"
    if [ "$(cat "$venv/installed" 2>/dev/null)" = "$wanted" ]; then
        return
    fi
    if [ -e "$venv/bin/$python" ]; then
        "$python" -m venv "$venv"
    else # an environment cannot change its Python, so it starts empty
        "$python" -m venv "$venv" --clear
    fi
    "$venv/bin/python" -m pip install --quiet --no-cache-dir "$@"
    echo "$wanted" >"$venv/installed"
}

# Two environments, because JAX and torch_xla each insist on their own version of libtpu.
make_environment jax "$notebook_python" 'jax[tpu]==0.10.2' flax==0.12.8 optax==0.2.9 \
    cloudpickle==3.1.3 jax-smi jupyterlab matplotlib
make_environment torch 3.11 'torch_xla[tpu]==2.9.0' torch==2.9.0

line="source $base/jax/bin/activate"
grep -qxF "$line" ~/.bashrc 2>/dev/null || printf '\n%s\n' "$line" >>~/.bashrc
echo "Ready. For PyTorch: source $base/torch/bin/activate"
