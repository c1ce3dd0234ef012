# Builds and runs the benchmarks, and saves the runs that docs/performance.md shows.

# Each run's name in bench/results, and its arguments.
recorded_runs=(
  "sparse:sparse --groups files"
  "sparse-generated:sparse --groups generated set-aside --quick"
  "sparse-avx2:sparse --groups files --avx2 --quick"
  "programs:programs --only calls neighbours solvers overflow"
  "pyg:programs --only pyg pyg-faults pyg-memory pyg-batches pyg-bf16"
  "scipy:scipy --rounds 5"
  "models:models"
  "dense:dense"
  "quantized:quantized"
  "autograd:autograd"
  "growth:growth"
  "training:training --rounds 3"
  "types:types --rounds 3"
  "opencl:opencl --rounds 5"
  "julia:julia"
  "mpi:mpi"
  "io:io --rounds 5"
  "convert:convert"
  "vec:vec"
  "examples:examples"
)

bench() {
  local script=()
  unset OPENBLAS_CORETYPE  # It could hold a peer to older instructions.
  case ${1-} in
    sparse)
      need_for_build libeigen3-dev
      need_mkl
      build sparse_contenders >&2
      script=(sparse.py --libraries "$root/build/release/bench")
      ;;
    programs) script=(programs.py) ;;
    scipy) script=(like_scipy.py) ;;
    growth) script=(growth.py) ;;
    types) script=(sparse_types.py) ;;
    training) script=(training.py) ;;
    dense | quantized)
      need_for_build
      need_ggml
      script=("$1.py" --ggml "$root/build/ggml/bin")
      ;;
    opencl)
      need_for_build pocl-opencl-icd libclblast-dev
      script=(opencl.py)
      ;;
    autograd) script=(autograd.py) ;;
    models) script=(models.py) ;;
    julia)
      build mezzo_c >&2
      julia "$root/bench/julia.jl" "${@:2}"
      return
      ;;
    mpi)
      need_for_build libopenmpi-dev openmpi-bin
      build mpi_bench >&2
      script=(ranks.py --program "$root/build/release/bench/mpi_bench")
      ;;
    examples)
      build refine >&2
      script=(example_programs.py --refine "$root/build/release/examples/refine")
      ;;
    record)
      record "${@:2}"
      return
      ;;
    convert) script=(convert.py) ;;
    io)
      build io_reader >&2
      script=(reading.py --reader "$root/build/release/bench/libio_reader.so")
      ;;
    vec)
      build vec_bench >&2
      "$root/build/release/bench/vec_bench"
      return
      ;;
    *) usage >&2; exit 2 ;;
  esac
  use_python_package >&2
  "$venv/bin/python" "$root/bench/${script[0]}" "${script[@]:1}" "${@:2}"
}

# record [RUN...] makes those runs, or all. A run that fails leaves its saved report as it was.
record() {
  local names=("${recorded_runs[@]%%:*}") name run report=$root/build/report.md
  for name in "$@"; do
    [[ " ${names[*]} " != *" $name "* ]] || continue
    echo "usage: ./dev bench record [RUN...], where the runs are: ${names[*]}"
    [[ $name == --help ]] && return || exit 2
  done
  mkdir -p "$root/build" "$root/bench/results"
  for run in "${recorded_runs[@]}"; do
    (($# == 0)) || [[ " $* " == *" ${run%%:*} "* ]] || continue
    step "./dev bench ${run#*:}"
    printf '# `./dev bench %s`\n\n' "${run#*:}" >"$report"
    bench ${run#*:} >>"$report"
    mv "$report" "$root/bench/results/${run%%:*}.md"
  done
  python3 "$root/bench/publish.py"
}
