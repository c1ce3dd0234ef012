"""The CMake package, the examples and the documented programs, as a user gets them."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import scipy.io
import scipy.sparse

ROOT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_command_uses_the_libraries_beside_it(prefix):
    assert "cpu" in run(prefix / "bin" / "mezzo", "info")
    libraries = re.findall(r"libmezzo\S+ => (.*)", run("ldd", prefix / "bin" / "mezzo"))
    assert len(libraries) == 2
    assert all(path.startswith(str(prefix)) for path in libraries)


def test_only_public_symbols_are_exported(prefix):
    declared = {
        word
        for path in prefix.glob("include/**/*.h*")
        for word in re.findall(r"\w+", path.read_text())
    }
    for library in prefix.glob("**/libmezzo_*.so"):
        lines = run(
            "nm", "--dynamic", "--demangle", "--defined-only", "--just-symbols", library
        ).splitlines()
        assert lines
        for line in lines:
            name = re.match(r"(?:typeinfo (?:name )?for |vtable for )?(mezzo[\w:]*)", line)
            assert name, line
            assert set(name[1].strip(":").split("::")) <= declared, line
            assert not re.match(r"mezzo::(api|core|cpu|io|mpi|sparse)::", name[1]), line


def test_a_program_builds_with_find_package(prefix, tmp_path, cpp_page):
    [lines] = re.findall(r"```cmake\n(.*?)```", cpp_page, re.S)
    (tmp_path / "CMakeLists.txt").write_text(lines)
    (tmp_path / "main.cpp").symlink_to(ROOT / "examples" / "product.cpp")
    run("cmake", "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    assert run(tmp_path / "out" / "my_program") == "7 10 9 12 \n15 21 28 37 8 11 \n"


def test_the_documented_mpi_builds_with_find_package(prefix, tmp_path, mpi_page):
    if not (prefix / "bin" / "mezzo-mpi").exists():
        pytest.skip("this build has no MPI")
    [source], [lines] = (
        re.findall(f"```{kind}\n(.*?)```", mpi_page, re.S) for kind in ("cpp", "cmake")
    )
    (tmp_path / "ring.cpp").write_text(source)
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(user CXX)\n{lines}"
    )
    run("cmake", "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    assert run(ROOT / "scripts" / "ranks.sh", "3", tmp_path / "out" / "ring") == "6\n"


def test_the_documented_c_builds_with_pkg_config(prefix, tmp_path, c_page):
    sources = re.findall(r"```c\n(.*?)```", c_page, re.S)
    assert sources
    [found] = prefix.glob("**/pkgconfig")
    variables = os.environ | {"PKG_CONFIG_PATH": str(found), "LD_LIBRARY_PATH": str(found.parent)}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "mezzo", env=variables))
    command = ("cc", "-std=c99", "-pedantic-errors", "-x", "c", "-", *flags)
    for source in sources:
        [printed] = re.findall(r"printf\(.*; /\* (.*) \*/", source)
        run(*command, input=source, cwd=tmp_path)
        assert run(tmp_path / "a.out", env=variables) == printed + "\n"


def test_the_documented_line_compiles_c(prefix, tmp_path):
    page = (ROOT / "docs" / "c.md").read_text()
    [line] = re.findall(r"```sh\n(.*?)```", page, re.S)
    (tmp_path / "example.c").write_text(re.search(r"```c\n(.*?)```", page, re.S)[1])
    (tmp_path / "mezzo").symlink_to(prefix)  # The shell would split the prefix at its space.
    [found] = (tmp_path / "mezzo").glob("**/pkgconfig")
    variables = os.environ | {"PKG_CONFIG_PATH": str(found), "LD_LIBRARY_PATH": str(found.parent)}
    assert run("sh", "-ec", f"{line}./a.out", cwd=tmp_path, env=variables) == "201 30\n"


def test_the_c_test_calls_every_function():
    declared = re.findall(r"\bmezzo_\w+(?=\()", (ROOT / "bindings" / "c" / "mezzo.h").read_text())
    called = re.findall(r"\bmezzo_\w+(?=\()", (ROOT / "tests" / "c" / "api_test.c").read_text())
    assert set(declared) == set(called)


def test_the_number_types_link_nothing(prefix, tmp_path):
    source = "#include <mezzo/mezzo.hpp>\nint main(int n, char**) { return mezzo::f16(n) != 1; }"
    options = ("-std=c++20", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-I", prefix / "include")
    run(os.environ.get("CXX", "c++"), *options, "-x", "c++", "-", input=source, cwd=tmp_path)
    assert run(tmp_path / "a.out") == ""


def test_the_demo_shows_each_type(build, tmp_path):
    matrix = tmp_path / "a.mtx"
    matrix.write_text("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1e6\n2 1 0.1\n")
    rows = dict(re.findall(r"^(\w*f\d\d) +(.*)", run(build / "examples" / "demo", matrix), re.M))
    assert "A is scaled, so C is f32" in rows["f16"]
    assert 2**-22 < float(rows["f16"].split()[4]) < 2**-9
    assert 0 < float(rows["f32"].split()[-1]) < 2**-22
    assert 2**-22 < float(rows["bf16"].split()[-1]) < 2**-6


def test_refinement_reaches_f64_accuracy(build, tmp_path):
    matrix = scipy.sparse.diags_array([-1.1, 3.3, -1.1], offsets=[-1, 0, 1], shape=(200, 200))
    scipy.io.mmwrite(tmp_path / "a.mtx", 1e-9 * matrix)
    rows = run(build / "examples" / "refine", tmp_path / "a.mtx").splitlines()[1:]
    assert [row[:10].strip() for row in rows] == ["f64", "f32", "f16 scaled"]
    assert all(float(row.split()[-3]) <= 1e-13 for row in rows)


def test_the_network_learns_as_well_in_bf16(real_data):
    printed = run(sys.executable, ROOT / "examples" / "gcn.py", real_data / "matrices")
    wide, narrow = map(float, re.findall(r": ([0-9.]+)%", printed))
    assert wide > 80
    assert abs(narrow - wide) < 1


@pytest.mark.usefixtures("geometric")
def test_the_attention_network_learns_in_both_types(real_data):
    script = ROOT / "examples" / "gat.py"
    printed = run(sys.executable, script, real_data / "matrices", "--seeds=1", "--epochs=150")
    accuracies = list(map(float, re.findall(r": ([0-9.]+)%", printed)))
    assert len(accuracies) == 2
    assert min(accuracies) > 79


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("linear_layer", "257.5 -1.5\n2 2.5\n"),
        ("rotate", "3 1 2\n6 4 5\n"),
        ("tint", "(255,100,25,255)\n(15,250,125,128)\n"),
    ],
)
def test_the_example_prints_what_it_says(build, name, output):
    assert run(build / "examples" / name) == output
