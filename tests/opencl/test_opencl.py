"""The OpenCL back end from Python and the command, with PyOpenCL as the user's own code."""

import gc
import json
import os
import subprocess
import sys
import weakref

import ml_dtypes
import numpy as np
import pyopencl as cl
import pytest
import scipy.io
import scipy.sparse
import torch

import mezzo

DEVICE = "opencl:0"
X = np.arange(12, dtype=np.float16).reshape(4, 3)
A = scipy.sparse.csr_array(np.triu(np.arange(16.0).reshape(4, 4)))

pytestmark = pytest.mark.skipif(DEVICE not in mezzo.devices(), reason="there is no OpenCL device")


def python(source, **variables):
    command = [sys.executable, "-c", f"import mezzo, numpy as np\n{source}"]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=120
    )


@pytest.fixture
def queue():
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


@pytest.mark.parametrize("given", [X, torch.from_numpy(X), X.T, X.astype(ml_dtypes.bfloat16)])
def test_arrays_go_and_come_back(given):
    there = mezzo.to(given, "opencl")
    assert (type(there), there.device) == (mezzo.array, DEVICE)
    assert np.array_equal(there.numpy(), np.asarray(given))
    assert np.array_equal(mezzo.to(there.T, "cpu").numpy(), np.asarray(given).T)


def test_each_operation_gives_the_hosts_result():
    def results(device):
        a, x = mezzo.sparse(A, dtype="f16", device=device), mezzo.to(X, device)
        column = mezzo.to(X[:, 1], device)
        sampled = mezzo.sddmm(a, x, x)
        mezzo.axpy(2, mezzo.to(X[:, 2], device), column)
        arrays = [a @ x, a.T @ x, x.T @ a, mezzo.matmul(a, x, reduce="max"), mezzo.syrk(x), sampled]
        arrays += [
            a.with_values(sampled) @ x,
            mezzo.matmul(x, x.T),
            mezzo.convert(x, "f8e5m2"),
            column,
        ]
        numbers = [mezzo.dot(column, column), mezzo.nrm2(column), mezzo.iamax(column)]
        return [np.asarray(mezzo.to(each, "cpu")).tolist() for each in arrays] + numbers

    assert results(DEVICE) == results("cpu")


def test_what_is_on_the_host_is_refused():
    with pytest.raises(ValueError, match="is on opencl:0 but b is on cpu"):
        mezzo.sparse(A, device=DEVICE) @ torch.from_numpy(X)
    with pytest.raises(BufferError, match="locate"):
        mezzo.to(X, DEVICE).__dlpack__()


def test_aligned_memory_is_used_where_it_lies():
    host = mezzo.empty(100, "f16")
    host[:] = 3
    alive = weakref.ref(host)
    there = mezzo.to(host, DEVICE, copy=False)
    assert mezzo.to(there, DEVICE, copy=False) is there
    mezzo.scal(2, there)
    del host
    host = alive()
    del there
    assert (host == 6).all()
    with pytest.raises(ValueError, match="start on a multiple of"):
        mezzo.to(host[1:], DEVICE, copy=False)
    with pytest.raises(ValueError, match="no gaps"):
        mezzo.to(host[::2], DEVICE, copy=False)
    with pytest.raises(ValueError, match="without a copy"):
        mezzo.to(mezzo.sparse(A), DEVICE, copy=False)


def test_it_works_on_the_users_queue_and_buffer(queue):
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    theirs = cl.Buffer(queue.context, flags, hostbuf=X)
    rows = mezzo.opencl.wrap(theirs, (2, 3), "f16", offset=6, strides=(6, 1))
    with pytest.raises(ValueError, match="another OpenCL context"):
        mezzo.scal(-1, rows)
    with mezzo.opencl.borrow(queue):
        assert mezzo.opencl.current_queue() == queue.int_ptr
        mezzo.scal(-1, rows)
        back = np.empty_like(X)
        cl.enqueue_copy(queue, back, theirs)
        del theirs
        gc.collect()
        assert np.array_equal(rows.numpy(), -X[1::2])
    assert np.array_equal(back, X * [[1], [-1], [1], [-1]])
    assert mezzo.opencl.current_queue() != queue.int_ptr


def test_the_wrong_kind_of_handle_is_refused(queue):
    with pytest.raises(TypeError, match="must be PyOpenCL's Buffer or a handle, not CommandQueue"):
        mezzo.opencl.wrap(queue, (1,), "f16")
    with pytest.raises(TypeError, match="not Context"), mezzo.opencl.borrow(queue.context):
        pass
    with pytest.raises(TypeError, match="on an OpenCL device"):
        mezzo.opencl.locate(X)


def test_a_forked_child_is_told_and_does_not_hang():
    done = python("""
import os
x = mezzo.to(np.ones(4), "opencl")
mezzo.scal(2, x)
if os.fork() == 0:
    try:
        mezzo.asum(x)
    except OSError as e:
        print(e)
else:
    assert os.wait()[1] == 0""")
    assert done.returncode == 0, done.stderr
    assert "spawn the process instead" in done.stdout
    assert "Traceback" not in done.stderr


def test_the_process_ends_only_when_its_work_has(tmp_path):
    source = f"""
import ctypes
host = np.memmap({str(tmp_path / "x")!r}, np.float32, "w+", shape=1 << 20)
host[:] = 1
x = mezzo.to(host, "opencl", copy=False)
mezzo.scal(2, x)
ctypes.CDLL(None).exit(0)"""
    # With nothing in its cache, the runtime is still compiling when the call returns.
    assert python(source, POCL_CACHE_DIR=str(tmp_path)).returncode == 0
    assert (np.fromfile(tmp_path / "x", np.float32) == 2).all()


def test_a_failed_build_gives_the_compilers_log(build):
    pretend = build / "tests" / "opencl" / "libpretend.so"
    source = "mezzo.asum(mezzo.to(np.ones(1), 'opencl'))"
    said = python(source, LD_PRELOAD=str(pretend), MEZZO_PRETEND="broken").stderr
    assert "OSError: opencl:0 could not build reduce.cl" in said
    assert "a planted fault" in said


def test_info_lists_the_device_or_says_why_there_is_none(build, tmp_path):
    def info(**variables):
        command = [build / "bin" / "mezzo", "info", "--json"]
        return json.loads(subprocess.check_output(command, env=os.environ | variables))

    assert "reproducible bits" in info()["descriptions"][DEVICE]
    assert info(OCL_ICD_VENDORS=str(tmp_path))["absent"]["opencl"].endswith("finds no platform")
    (tmp_path / "libOpenCL.so.1").touch()
    assert "no OpenCL loader" in info(LD_LIBRARY_PATH=str(tmp_path))["absent"]["opencl"]


def test_the_command_multiplies_on_the_device(build, tmp_path):
    scipy.io.mmwrite(tmp_path / "a.mtx", A)
    np.save(tmp_path / "x.npy", X)
    options = ("--dtype", "f16", "--device", DEVICE, "--json", "-o", "y.npy")
    command = [build / "bin" / "mezzo", "matmul", "a.mtx", "x.npy", *options]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path))["kernel"].startswith("opencl")
    assert np.array_equal(np.load(tmp_path / "y.npy"), A @ X.astype(float))
