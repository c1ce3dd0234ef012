#!/usr/bin/env bash
# usage: clang-tidy.sh CLANG_TIDY BUILD_FOLDER FILE...
# Checks each file as the build compiles it, and says which ones this host's build leaves out.
set -euo pipefail

# The compile commands are gcc's, and clang-tidy from PyPI has no omp.h of its own.
mkdir -p "$2/openmp"
sed 's/__malloc__ *(omp_free)/__malloc__/' "$("${CXX:-c++}" -print-file-name=include/omp.h)" >"$2/openmp/omp.h"

exec python3 "$(dirname "$0")/tidy_batches.py" "$@"
