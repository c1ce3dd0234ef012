# The stages of ./dev release that make each kind of package, install it outside the checkout and
# run a sparse product. The packages stay in build/packages.

packages=$root/build/packages

# elsewhere FUNCTION runs it in a folder that is then removed.
elsewhere() (
  folder=$(mktemp -d)
  trap 'rm -rf --one-file-system "$folder"' EXIT
  mkdir -p "$packages"
  cd "$folder"
  "$1"
)

# prints TEXT COMMAND...
prints() {
  local got
  got=$("${@:2}")
  [[ $got == *"$1"* ]] || { echo "dev: ${*:2} printed '$got', without '$1'" >&2; exit 1; }
  echo "passed: ${*:2}"
}

python_product='import mezzo, numpy as np
a = mezzo.sparse(([1, 2, 3], ([0, 0, 1], [0, 2, 1])), "f16", shape=(2, 3))
print(a @ np.array([1, 10, 100], np.float16))'

# These tests cover the limited API, and the bundled libgomp beside PyTorch's.
try_wheel() {
  local environment=$root/build/wheel-tests
  local pip=("$environment/bin/pip" install --quiet --disable-pip-version-check)
  "$wheel_tools/bin/abi3audit" --strict "$packages"/mezzo-*.whl
  "$wheel_tools/bin/python" -m venv "$environment"
  "${pip[@]}" --constraint "$root/requirements-dev.txt" hypothesis ml_dtypes pytest safetensors scipy torch
  "${pip[@]}" --force-reinstall --no-deps "$packages"/mezzo-*.whl
  "$environment/bin/pytest" --quiet "$root"/tests/python/test_{files,plain_arrays,runtime}.py \
    "$root"/tests/{package/test_wheel.py,mpi/test_mpi_python.py::test_the_wheel_needs_no_mpi}
}

# It is installed with MPI, which the others leave out.
try_sdist() {
  rm -f "$packages"/mezzo-*.tar.gz
  "$wheel_tools/bin/python" -m build --quiet --sdist --outdir "$packages" "$root"
  python3 -m venv environment
  # With the same relative paths as the wheel's build, it finds that one's objects in ccache.
  CXX=${CXX:-c++} TMPDIR=$PWD CCACHE_BASEDIR=$PWD SKBUILD_BUILD_DIR=build/wheel \
    environment/bin/pip install --quiet --disable-pip-version-check "$packages"/mezzo-*.tar.gz mpi4py \
    --config-settings=cmake.define.MEZZO_CUDA=OFF --config-settings=cmake.define.MEZZO_MPI=ON
  prints "[201.  30.]" environment/bin/python -c "$python_product"
  prints instruction_set environment/bin/mezzo info --json
  prints 2.0 "$root/scripts/ranks.sh" 2 environment/bin/python -c 'import mezzo.mpi, numpy as np
from mpi4py.MPI import COMM_WORLD as comm
print(mezzo.mpi.dot(comm, np.ones(1), np.ones(1)))'
}

# The newest Python runs the wheel that 3.12 built. That Python brings libraries of its own, so ldd
# shows that the wheel needs none of them.
try_wheel_in_bare_root() {
  need_micromamba python
  micromamba create --yes --quiet --prefix "$PWD/bare/python" --channel conda-forge python pip
  cp "$packages"/mezzo-*.whl "$root/README.md" "$root/tests/package/run_readme.py" bare
  in_bare_root 'if command -v c++ cc; then exit 1; fi
    /python/bin/python -m venv /from-wheel; . /from-wheel/bin/activate
    pip install --quiet --disable-pip-version-check /mezzo-*.whl scipy
    if ldd /from-wheel/lib/*/site-packages/mezzo/{*.so,bin/mezzo} | grep "not found"; then exit 1; fi
    cd /tmp; python /run_readme.py /README.md'
}

# The root gets a compiler and Python's headers, but none of the files' libraries.
try_git_in_bare_root() {
  git clone --quiet "$root" bare/mezzo
  local cache=$PWD/cache
  has_command ccache && cache=$(ccache --get-config cache_dir)
  mkdir -p "$cache" bare/cache
  shared_cache=$cache in_bare_root "
    apt-get install -y -qq --no-install-recommends ccache g++ git python3-dev python3-venv &>/dev/null
    python3 -m venv /from-git
    CXX=c++ CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=/cache CCACHE_BASEDIR=/tmp CCACHE_NOHASHDIR=1 \
      CCACHE_SLOPPINESS=pch_defines,time_macros SKBUILD_BUILD_DIR=build/wheel \
      /from-git/bin/pip install --quiet --disable-pip-version-check git+file:///mezzo"
  prints "[201.  30.]" chroot bare env -C /tmp /from-git/bin/python -c "$python_product"
  prints "apt install libarchive-dev" in_bare_root '! /from-git/bin/mezzo info 2>&1'
  prints "apt install libarchive-dev" in_bare_root \
    "cd /tmp; ! /from-git/bin/python -c 'import mezzo; mezzo.load(\"a.mtx\")' 2>&1"
}

try_python_in_bare_root() {
  make_bare_root bare
  try_wheel_in_bare_root
  try_git_in_bare_root
}

release_python_packages() {
  unset PYTHONPATH
  need git
  wheel
  elsewhere try_wheel
  elsewhere try_sdist
  can_make_bare_root || return 0
  elsewhere try_python_in_bare_root
}

try_subdirectory() {
  cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.22)
project(user CXX)
add_subdirectory("$root" mezzo)
add_executable(product "$root/examples/product.cpp")
target_link_libraries(product PRIVATE mezzo::mezzo)
END
  CXX=clang++ cmake -G Ninja -B out --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DMEZZO_CUDA=OFF -DMEZZO_OPENCL=OFF -DMEZZO_MPI=OFF
  ninja -C out
  prints "15 21 28 37 8 11" out/product
}

release_subdirectory() {
  need clang libomp-dev
  elsewhere try_subdirectory
}

can_make_bare_root() {
  if ((EUID != 0)) || ! grep -qx ID=debian /etc/os-release; then
    echo "skipped: a bare root needs Debian, and the root user"
    return 1
  fi
}

# make_bare_root FOLDER has this machine's release of Debian, from the mirror that apt uses.
make_bare_root() {
  local mirror suite
  need debootstrap
  read -r mirror suite < <(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Label: Debian')
  debootstrap --variant=minbase "$suite" "$1" "$mirror" >/dev/null
}

# in_bare_root SCRIPT gives the root nothing of this machine but the certificates that pip trusts,
# and any folder that $shared_cache names, as /cache. Its mounts end with it.
in_bare_root() {
  cp /etc/ssl/certs/ca-certificates.crt bare/trusted.crt
  unshare --mount --pid --fork bash -ec 'mount -t proc proc bare/proc
    for each in dev sys; do mount --rbind "/$each" "bare/$each"; done
    [[ -z $2 ]] || mount --bind "$2" bare/cache
    exec chroot bare env -i HOME=/root PATH=/usr/sbin:/usr/bin PIP_CERT=/trusted.crt bash -ec "$1"' \
    - "$1" "${shared_cache-}"
}

try_deb() {
  make_bare_root bare
  cp "$packages"/mezzo_*.deb bare/mezzo.deb
  chroot bare apt-get install -y -qq --no-install-recommends /mezzo.deb >/dev/null
  printf '0 0 1\n0 1 2\n1 1 3\n' >bare/a.edges
  printf '%%%%MatrixMarket matrix array real general\n2 1\n1\n100\n' >bare/x.mtx
  chroot bare mezzo matmul a.edges x.mtx --dtype f16 -o y.mtx
  prints $'201\n300' cat bare/y.mtx
}

release_deb() {
  can_make_bare_root || return 0
  need dpkg-dev file
  cmake -S "$root" -B "$root/build/deb" -G Ninja --log-level=WARNING -DCMAKE_INSTALL_PREFIX=/usr -DMEZZO_MPI=OFF
  rm -f "$packages"/mezzo_*.deb
  compile deb
  cpack --config "$root/build/deb/CPackConfig.cmake" -B "$packages"
  elsewhere try_deb
}

try_readme() {
  make_bare_root bare
  git clone --quiet "$root" bare/mezzo
  in_bare_root 'cd mezzo
    for each in demo test; do TIMEFORMAT="./dev $each took %0lR"; time ./dev "$each"; done'
}

release_readme() {
  can_make_bare_root || return 0
  need git
  elsewhere try_readme
}
