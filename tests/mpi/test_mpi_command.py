"""mezzo-mpi and the example, against mezzo and SciPy."""

import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

RNG = np.random.default_rng(0)


def wild(shape, density=0.1):
    """It needs scales in f16."""
    a = scipy.sparse.random_array(shape, density=density, rng=RNG, format="csr")
    rows, columns = (scipy.sparse.diags_array(10.0 ** RNG.uniform(-6, 6, n)) for n in shape)
    return (rows @ a @ columns).tocsr()


@pytest.fixture
def both(build, launch):
    """Runs one product through each command, and demands the same file and the same report."""

    def run(ranks, *arguments, extra=(), output="c.npy"):
        shared = ("matmul", *arguments, "--reproducible", "--json", "-o", output)
        alone = subprocess.run([build / "bin" / "mezzo", *shared], capture_output=True, check=True)
        wanted = Path(output).read_bytes()
        Path(output).unlink()
        report = json.loads(launch(ranks, build / "bin" / "mezzo-mpi", *shared, *extra).stdout)
        assert Path(output).read_bytes() == wanted
        for key, value in json.loads(alone.stdout).items():
            if key in ("a", "b") and "nnz" in value:
                assert report[key] | {"bytes": 0} == value | {"bytes": 0}
            elif key in ("a", "b", "result", "warnings"):
                assert report[key] == value
        assert report["ranks"] == ranks
        return report

    return run


@pytest.mark.parametrize("repeats", ["kept", "summed"])
def test_a_file_keeps_its_rule_for_repeats(both, repeats):
    np.save("b.npy", np.ones(3, np.float16))
    a = Path(__file__).resolve().parents[1] / "io" / f"sparse_version_2_{repeats}.safetensors"
    both(3, a, "b.npy", "--reduce", "mean")


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_each_orientation_has_the_bits_of_one_machine(both, ranks):
    scipy.io.mmwrite("a.mtx", wild((70, 45)))
    np.save("right.npy", RNG.standard_normal((45, 9)))
    np.save("left.npy", np.asfortranarray(RNG.standard_normal((70, 9))))
    report = both(ranks, "a.mtx", "right.npy", "--dtype", "f16")
    assert report["a"]["scaled"]
    assert (report["bytes_sent"] > 0) == (ranks > 1)
    both(ranks, "a.mtx", "left.npy", "--dtype", "f16", "--transpose-a", "--reduce", "max")
    both(ranks, "left.npy", "a.mtx", "--dtype", "f16", "--transpose-a", output="c.mtx")


def test_the_documented_command_runs(build, launch, mpi_page):
    [arguments] = re.findall(r"^mpirun -n \d+ mezzo-mpi (.*)", mpi_page, re.M)
    graph, features = scipy.sparse.eye_array(9, k=1), np.arange(18.0).reshape(9, 2)
    with gzip.open("graph.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, graph)
    np.save("features.npy", features)
    launch(4, build / "bin" / "mezzo-mpi", *arguments.split())
    np.testing.assert_array_equal(np.load("out.npy"), graph @ features)


def test_the_other_options_work(both, build):
    scipy.sparse.save_npz("z.npz", wild((30, 30)) + 1j * wild((30, 30)))
    scipy.io.mmwrite("x.mtx", RNG.standard_normal((30, 70)) * 1e-7)
    np.savez_compressed("v.npz", u=np.arange(30), v=np.ones(30))
    small = ("--scratch-bytes", "4KB")
    report = both(
        3, "z.npz", "x.mtx", "--dtype", "cf16", "--out-dtype", "cf32", "--adjoint-a", extra=small
    )
    assert "in panels" in report["kernel"]
    assert "became zero" in report["warnings"][0]
    both(3, "v.npz:u", "z.npz", "--out-dtype", "cf32")
    subprocess.run(
        [build / "bin" / "mezzo", "convert", "z.npz", "z.safetensors", "--dtype", "cf16"],
        check=True,
    )
    assert both(2, "z.safetensors", "v.npz:v", "--transpose-a")["a"]["scaled"]
    both(2, "z.safetensors", "v.npz:v", "--dtype", "cf32", "--scaling", "none")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_each_of_scipys_layouts_is_read_in_shares(both, layout):
    a = wild((12, 18), 0.3)
    scipy.sparse.save_npz("a.npz", a.tobsr((2, 3)) if layout == "bsr" else a.asformat(layout))
    b = np.asfortranarray(RNG.standard_normal((18, 4)))
    np.savez_compressed("b.npz", b=b.astype(">f4" if layout < "d" else np.longdouble))
    both(3, "a.npz", "b.npz")


def test_ranks_may_have_nothing_to_do(both):
    Path("a.edges").write_text("7 0 1\n8 0 1\n")
    np.save("b.npy", np.array([3.0, 5.0]))
    assert "edge list" in both(4, "a.edges", "b.npy", "--columns", "2,3")["a"]["reading"]
    assert np.load("c.npy").tolist() == [10, 0]


def test_a_device_is_dealt_to_each_rank(both, build, launch):
    if "opencl:0" not in subprocess.check_output([build / "bin" / "mezzo", "info"], text=True):
        pytest.skip("there is no OpenCL device")
    scipy.io.mmwrite("a.mtx", wild((40, 40)))
    np.save("b.npy", RNG.standard_normal((40, 8)))
    assert both(2, "a.mtx", "b.npy", "--dtype", "f16", "--device", "opencl")["device"] == "opencl:0"
    np.save("b.npy", np.full(2, 300))
    Path("a.edges").write_text("1 1 300\n")
    command = ("matmul", "a.edges", "b.npy", "--dtype", "f16", "--device", "opencl")
    for ranks, program in [(1, "mezzo"), (2, "mezzo-mpi")]:
        done = launch(ranks, build / "bin" / program, *command, status=1)
        assert "add --out-dtype f32" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.mtx absent.npy", "absent.npy: .*No such file"),
        ("a.mtx b.npy --dtype f16", "rank 2: b.npy: the value 1000000000 at row 8, column 1"),
        ("a.mtx short.npy", "matmul: a.mtx is 9x9 but short.npy is 4"),
        ("a.mtx b.npy -o ./b.npy", "./b.npy: it is the same file as .* add --force"),
        ("a.mtx m.npz:tiny --dtype f16", "m.npz:tiny: all of its values would become zero"),
        ("graded.mtx m.npz:small --dtype f16 --scaling none", "rank 2: graded.mtx: .* in row 8 "),
        ("graded.mtx m.npz:large --dtype f32 -o c.npy", "matmul: the result overflows f32.* f64"),
        ("b.npy b.npy", "matmul: b.npy and b.npy are both dense"),
        ("pipe b.npy", "pipe: it is a pipe or a device"),
        ("a.mtx b.npy -o absent/c.npy", "rank 0: absent/c.npy: "),
        ("twice.mtx b.npy", r"rank \d: twice.mtx: it is declared symmetric but lists both"),
    ],
)
def test_a_mistake_is_told_once(build, launch, arguments, message):
    scipy.io.mmwrite("a.mtx", scipy.sparse.eye_array(9))
    b = np.ones((9, 2))
    b[8, 1] = 1e9
    np.save("b.npy", b)
    np.save("short.npy", np.ones(4))
    np.savez("m.npz", tiny=np.full(9, 1e-9), small=np.full(9, 1e-5), large=np.full(9, 1e38))
    scipy.io.mmwrite("graded.mtx", scipy.sparse.diags_array([9] + [1e-5] * 7 + [1e-12]))
    os.mkfifo("pipe")
    banner = "%%MatrixMarket matrix coordinate real symmetric\n"
    Path("twice.mtx").write_text(banner + "9 9 2\n1 2 1\n2 1 1\n")
    done = launch(3, build / "bin" / "mezzo-mpi", "matmul", *arguments.split(), status=1)
    assert len(re.findall("^mezzo-mpi: ", done.stderr, re.M)) == 1
    assert re.search(f"^mezzo-mpi: {message}", done.stderr, re.M)
    assert not Path("c.npy").exists()


def test_what_vanishes_is_judged_over_all_ranks(both, build, launch):
    """The last rank's part of each column, of the dense operand and of the result vanishes."""
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array([[1, 1, 0], [0, 1e-12, 1e-5], [0, 0, 1e-5]]))
    np.savez("m.npz", part=[1, 1e-9, 1e-9], whole=[0, 0, 1e-5])
    options = ("--dtype", "f16", "--scaling", "none")
    both(3, "a.mtx", "m.npz:part", "--transpose-a", *options)
    assert np.load("c.npy").tolist() == [1, 1, 0]
    command = (build / "bin" / "mezzo-mpi", "matmul", "a.mtx", "m.npz:whole", *options)
    assert "too small for f16" in launch(3, *command, status=1).stderr


def test_integers_are_rounded_only_on_request(both, build, launch):
    """The last rank has the integer that changes, and the first has its column's scale."""
    for name, last in (("exact.mtx", 7), ("inexact.mtx", 2049)):
        scipy.io.mmwrite(name, scipy.sparse.coo_array(np.diag([3 << 40, 1, last])[:, ::-1]))
    np.savez("m.npz", ones=np.ones(3, int), ids=[1, 1, 2049])
    assert both(3, "exact.mtx", "m.npz:ones", "--dtype", "f16")["a"]["scaled"]
    for files in (("inexact.mtx", "m.npz:ones"), ("exact.mtx", "m.npz:ids")):
        done = launch(3, build / "bin" / "mezzo-mpi", "matmul", *files, "--dtype", "f16", status=1)
        assert "would change 2049 to 2048 at row 2, column 0" in done.stderr
    both(3, "inexact.mtx", "m.npz:ids", "--dtype", "f16", "--round-integers")


def test_usage_is_told_once(build, launch):
    program = build / "bin" / "mezzo-mpi"
    assert launch(2, program, "matmul", "--help").stdout.count("Usage:") == 1
    assert launch(2, program, "matmul", status=2).stderr.count("is required") == 1


@pytest.fixture
def peak(build, launch):
    """The most memory that any rank of mezzo-mpi holds."""
    measure = (
        "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:], close_fds=False);"
        "print('peak', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )

    def run(ranks, *files):
        command = (build / "bin" / "mezzo-mpi", "matmul", *files)
        printed = launch(ranks, sys.executable, "-c", measure, *command).stdout
        return max(map(int, re.findall(r"peak (\d+)", printed)))

    return run


def test_four_ranks_each_need_under_half_the_memory_of_one(peak):
    with gzip.open("a.mtx.gz", "wt", compresslevel=1) as file:
        file.write("%%MatrixMarket matrix coordinate real general\n1000 1000 6000000\n")
        file.write("".join(f"{i} {j} 1\n" for i in range(1, 1001) for j in range(1, 101)) * 60)
    np.save("b.npy", np.ones(1000))
    assert peak(4, "a.mtx.gz", "b.npy") < 0.5 * peak(1, "a.mtx.gz", "b.npy")


def test_empty_rows_are_shared_out_too(peak):
    Path("a.edges").write_text("".join(f"{i} {199_999 - i}\n" for i in range(2000)))
    np.save("b.npy", np.ones((200_000, 256), np.float16))
    assert peak(4, "a.edges", "b.npy") < 0.6 * peak(1, "a.edges", "b.npy")


def test_the_plain_command_needs_no_mpi(build):
    assert "mpi" not in subprocess.check_output(["ldd", build / "bin" / "mezzo"], text=True)


@pytest.mark.parametrize("ranks", [1, 3])
def test_pagerank_finds_the_leading_page(build, launch, ranks):
    links = scipy.sparse.random_array((200, 200), density=0.015, rng=np.random.default_rng(1))
    scipy.io.mmwrite("links.mtx", links)
    follow = links.toarray() != 0
    follow = np.where(follow.any(1, keepdims=True), follow, 1.0)
    follow /= follow.sum(1, keepdims=True)
    scores = np.linalg.solve(np.eye(200) - 0.85 * follow.T, np.full(200, 0.15 / 200))
    words = launch(ranks, build / "examples" / "pagerank", "links.mtx").stdout.split()
    assert int(words[1]) == scores.argmax()
    assert float(words[4]) == pytest.approx(scores.max(), rel=1e-4)
