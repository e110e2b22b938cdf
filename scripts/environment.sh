# shellcheck shell=bash
# Sourced by the scripts beside it. Makes .venv if it is missing or outdated, and puts it on PATH.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
venv=$root/.venv
pins=$root/env/kit.txt

find_python() {
    local name
    for name in ${PYTHON:-python3 python3.11 python3.12 python3.13 python3.14}; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    echo "labproof needs Python 3.11 or later. Install it, or name one: PYTHON=/path/to/python" >&2
    return 1
}

install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -c "$pins" "$@"
}

# On Linux the usual PyTorch brings several GB of CUDA libraries. uv knows where the CPU build is.
install_cpu_torch() {
    local torch
    torch=$(grep '^torch==' "$pins")
    echo "No GPU here: installing the CPU build of PyTorch (about 200 MB)."
    install "$torch+cpu" 2>/dev/null && return
    install uv && "$venv/bin/uv" pip install --quiet --python "$venv/bin/python" \
        --torch-backend cpu -c "$pins" "$torch" && return
    echo "The CPU build is out of reach, so the larger standard build will be used."
}

make_environment() {
    local python
    python=$(find_python) || return
    echo "Setting up $venv. This takes a few minutes, once."
    if [ ! -x "$venv/bin/pip" ] && ! "$python" -m venv "$venv"; then
        echo "Could not make a virtual environment. On Debian or Ubuntu, install python3-venv." >&2
        return 1
    fi
    if [ "$(uname -s)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then
        install_cpu_torch
    fi
    echo "Downloading JupyterLab, nbgrader, papermill, transformers and the rest of env/kit.txt."
    install --editable "${root}[dev]"
}

wanted=$(cat "$root/pyproject.toml" "$pins" - <<<"$root" | cksum)
if [ "$(cat "$venv/labproof-installed" 2>/dev/null)" != "$wanted" ]; then
    make_environment >&2 || exit 1
    echo "$wanted" >"$venv/labproof-installed"
fi
export PATH=$venv/bin:$PATH
