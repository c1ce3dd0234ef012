# The checks that are too slow for every change. Each stage is a function release_NAME.

release_stages=(
  "races:many threads at once, under ThreadSanitizer"
  "large:operands of over 2³¹ elements, and files of over 4 GB"
  "python_packages:a wheel, an sdist and a git URL, each in a fresh environment"
  "subdirectory:the library inside another CMake project, by clang, without CUDA, OpenCL or MPI"
  "deb:a Debian package, installed in a bare root"
  "second_runtime:the vector types and the OpenCL back end, on a runtime that has half arithmetic"
  "oclgrind:the OpenCL kernels, under Oclgrind"
  "fuzz:five minutes of fuzzing for each file parser"
  "every_float:every float, to every format, in each deterministic rounding"
)

# gcc's OpenMP library gives false reports. Archer tells ThreadSanitizer how clang's orders its work.
release_races() {
  need clang libclang-rt-dev libomp-dev
  CXX=clang++ configure races -DCMAKE_CXX_FLAGS="-fsanitize=thread" -DCMAKE_CXX_FLAGS_RELEASE="-O1 -g1" \
    -DMEZZO_CUDA=OFF -DMEZZO_OPENCL=OFF -DMEZZO_MPI=OFF -DMEZZO_C=OFF -DMEZZO_COMMAND=OFF
  compile races races_tests
  OMP_TOOL_LIBRARIES=$(clang++ -print-resource-dir)/../../libarcher.so \
    TSAN_OPTIONS="ignore_noninstrumented_modules=1 halt_on_error=1" \
    "$root/build/races/tests/stress/races_tests" --gtest_brief=1
}

release_large() {
  build large_tests
  "$root/build/release/tests/stress/large_tests" --gtest_brief=1
  install_python_package
  (cd "$root" && MEZZO_TEST_LARGE=1 "$venv/bin/pytest" --quiet tests/command/test_limits.py)
}

# PoCL has no half arithmetic. Intel's runtime has, and also runs on AMD's processors.
release_second_runtime() {
  if [[ $(uname -m) != x86_64 ]]; then
    echo "skipped: the OpenCL runtime with half arithmetic needs an x86-64 host"
    return
  fi
  build conformance vector_tests
  need_from_conda intel-opencl-rt
  local runtime=$root/build/intel-opencl-rt
  local variables=("OCL_ICD_VENDORS=$runtime/etc/OpenCL/vendors" "LD_LIBRARY_PATH=$runtime/lib")
  env "${variables[@]}" MEZZO_TEST_HALF=1 "$root/build/release/tests/vector_tests" --gtest_brief=1
  env "${variables[@]}" "$root/build/release/tests/conformance" --device opencl:0
}

# Oclgrind interprets the kernels, in the shape for a GPU. It exits with 0 whatever it finds, and
# cannot run what its own compiler leaves of an inlined function that returns a struct.
release_oclgrind() {
  build conformance
  need oclgrind
  local log=$root/build/oclgrind.log
  oclgrind --data-races --check-api --log "$log" \
    --build-options "-cl-opt-disable -Dalways_inline=noinline" \
    "$root/build/release/tests/conformance" --device opencl:0 "every kernel"
  [[ ! -s $log ]] || { head -n 40 "$log"; exit 1; }
}

release_fuzz() { fuzz 300; }

release_every_float() {
  build every_float
  "$root/build/release/tests/every_float"
}

release() {
  local names=("${release_stages[@]%%:*}") name stage
  for name in "$@"; do
    [[ " ${names[*]} " != *" $name "* ]] || continue
    echo "usage: ./dev release [STAGE...]"
    for stage in "${release_stages[@]}"; do printf '  %-17s%s\n' "${stage%%:*}" "${stage#*:}"; done
    [[ $name == --help ]] && return || exit 2
  done
  need_for_tests
  for stage in "${release_stages[@]}"; do
    (($# == 0)) || [[ " $* " == *" ${stage%%:*} "* ]] || continue
    step "${stage#*:}"
    "release_${stage%%:*}"
  done
}
