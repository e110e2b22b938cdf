# shellcheck shell=bash
# Sourced by the scripts beside it. Makes .venv if it is missing or outdated, and puts it on PATH.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
venv=$root/.venv
pins=$root/env/kit.txt
# shellcheck source=env/tools.sh
source "$root/env/tools.sh"

make_environment() {
    local python builds
    python=$(find_python) || return
    echo "Setting up $venv. This takes a few minutes, once."
    if [ ! -x "$venv/bin/pip" ] && ! "$python" -m venv "$venv"; then
        echo "Could not make a virtual environment. On Debian or Ubuntu, install python3-venv." >&2
        return 1
    fi
    builds=$(cuda_builds)
    if [ -n "$builds" ]; then
        # shellcheck disable=SC2086 # one word for each
        install_cuda_torch $builds || echo "Going on without it: the labs may not see the GPU."
    elif [ "$(uname -s)" = Linux ]; then
        install_cpu_torch
    fi
    echo "Downloading JupyterLab, nbgrader, papermill, transformers and the rest of env/kit.txt."
    pip_install --editable "${root}[dev,hub]"
}

wanted=$(cat "$root/pyproject.toml" "$pins" - <<<"$root" | cksum)
if [ "$(cat "$venv/labproof-installed" 2>/dev/null)" != "$wanted" ]; then
    make_environment >&2 || exit 1
    echo "$wanted" >"$venv/labproof-installed"
fi
export PATH=$venv/bin:$PATH
