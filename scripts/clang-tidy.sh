#!/usr/bin/env bash
# usage: clang-tidy.sh CLANG_TIDY BUILD_FOLDER FILE...
# Checks each file as the build compiles it, and says which ones this host's build leaves out.
set -euo pipefail
tidy=$1
build=$2
shift 2

# The compile commands are gcc's, and clang-tidy from PyPI has no omp.h of its own.
openmp=$(realpath "$build")/openmp
mkdir -p "$openmp"
sed 's/__malloc__ *(omp_free)/__malloc__/' "$("${CXX:-c++}" -print-file-name=include/omp.h)" >"$openmp/omp.h"

built=()
status=0
for file in "$@"; do
  if grep -qF "/$file\"" "$build/compile_commands.json"; then
    # Checking the public headers again for every file would add a quarter to the time.
    case $file in
      examples/* | src/inspect/* | tests/numbers/* | tests/vectors/*) built+=("$file") ;;
      *) built+=("--extra-arg=--system-header-prefix=mezzo/ $file") ;;
    esac
  elif [[ $file == */neon.cpp && -d /usr/aarch64-linux-gnu ]]; then
    "$tidy" --quiet "$file" -- --target=aarch64-linux-gnu -std=c++20 -Iinclude -Isrc || status=1
  else
    echo "skipped: $file is not built for this processor"
  fi
done
printf '%s\n' "${built[@]}" |
  xargs -P "$(nproc)" -L 1 "$tidy" --quiet -p "$build" --extra-arg="-isystem$openmp" 2>&1 |
  { grep --line-buffered -v ' warnings\? generated\.$' || true; }
exit "$status"
