#!/usr/bin/env bash
# tools/cuda_wheel.sh FOLDER: builds the hasten-cuda wheel into it. Needs nvcc 13 and auditwheel.
set -euo pipefail
built=$(mktemp -d)
trap 'rm -r "$built"' EXIT
python -m pip wheel --quiet --no-deps -w "$built" "$(dirname "$0")/../wheels/cuda"
# Those two come from the wheels that this one requires.
auditwheel repair --exclude 'libhasten.so*' --exclude 'libcudart.so.*' -w "$1" "$built"/*.whl
