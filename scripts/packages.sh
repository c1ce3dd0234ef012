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

# try_python_package REQUIREMENT [PIP OPTION...]
try_python_package() {
  python3 -m venv --clear environment
  environment/bin/pip install --quiet --disable-pip-version-check "$@"
  prints "[201.  30.]" environment/bin/python -c 'import mezzo, numpy as np
a = mezzo.sparse(([1, 2, 3], ([0, 0, 1], [0, 2, 1])), "f16", shape=(2, 3))
print(a @ np.array([1, 10, 100], np.float16))'
}

# The sdist is installed with MPI, which the others leave out.
try_python_packages() {
  rm -f "$packages"/mezzo-*.{whl,tar.gz}
  export SKBUILD_BUILD_DIR=build/python CCACHE_BASEDIR=/  # So that the three builds can share ccache.
  "$venv/bin/python" -m build --quiet --outdir "$packages" "$root"
  try_python_package "$packages"/mezzo-*.whl
  (
    export PYTHONPATH=$PWD/site-packages
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps --target "$PYTHONPATH" "$packages"/mezzo-*.whl
    "$venv/bin/pytest" --quiet "$root"/tests/{python/test_runtime.py,mpi/test_mpi_python.py::test_the_wheel_needs_no_mpi}
  )
  try_python_package "git+file://$root" --config-settings=cmake.define.MEZZO_CUDA=OFF
  try_python_package "$packages"/mezzo-*.tar.gz mpi4py \
    --config-settings=cmake.define.MEZZO_CUDA=OFF --config-settings=cmake.define.MEZZO_MPI=ON
  prints 2.0 "$root/scripts/ranks.sh" 2 environment/bin/python -c 'import mezzo.mpi, numpy as np
from mpi4py.MPI import COMM_WORLD as comm
print(mezzo.mpi.dot(comm, np.ones(1), np.ones(1)))'
}

release_python_packages() {
  need git
  need_python
  elsewhere try_python_packages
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

# The root gets nothing of this machine but the certificates that pip trusts. Its mounts end with it.
try_readme() {
  make_bare_root bare
  git clone --quiet "$root" bare/mezzo
  cp /etc/ssl/certs/ca-certificates.crt bare/trusted.crt
  unshare --mount --pid --fork bash -ec 'mount -t proc proc bare/proc
    for each in dev sys; do mount --rbind "/$each" "bare/$each"; done
    exec chroot bare env -i HOME=/root PATH=/usr/sbin:/usr/bin PIP_CERT=/trusted.crt \
      bash -ec "cd mezzo; ./dev demo; ./dev test"'
}

release_readme() {
  can_make_bare_root || return 0
  need git
  elsewhere try_readme
}
