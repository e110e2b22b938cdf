#!/usr/bin/env bash
# llama.cpp-cuda.sh PREFIX: conda-forge's CUDA build of llama.cpp, for a node other than this one.
# It does not start without a driver, so it lies beside the build that llama.cpp.sh installs.
set -euo pipefail
# shellcheck source=env/tools.sh
source "$(dirname "$0")/tools.sh"
prefix=$1

# The build for CUDA 12.9 also runs on the drivers of CUDA 13. The variable tells conda that there
# is a driver, which a login node lacks. A mirror of conda-forge may have only an older version.
[ -x "$prefix/bin/llama-bench" ] ||
    CONDA_OVERRIDE_CUDA=12.9 conda_create "$prefix" \
        'llama.cpp[version=">=7880,<=9222",build="cuda129*"]'
