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
"${apt[@]}" install nfs-common tmux byobu htop ffmpeg software-properties-common
# Ubuntu 22.04's own python3.11 is a release candidate, and it has no later one.
"${as_root[@]}" add-apt-repository --yes ppa:deadsnakes/ppa
for python in python3.11 "python$notebook_python"; do
    "${apt[@]}" install "$python" "$python-venv"
    version=$("$python" --version)
    if [[ $version =~ [0-9](a|b|rc)[0-9] ]]; then
        echo "$(command -v "$python") is $version, which is not a final release." \
            "See why with \`apt-cache policy $python\`, and then set up again." >&2
        exit 1
    fi
done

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
