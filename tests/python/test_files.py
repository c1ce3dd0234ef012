"""mezzo.load and mezzo.save. tests/command holds them against the command and published layouts."""

import gzip
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy
import safetensors.torch
import scipy.io
import scipy.sparse
import torch

import mezzo

RANDOM = np.random.default_rng(0)
W = RANDOM.normal(size=(6, 70)).astype(np.float32)
FORMATS = [
    ("mxfp8", None, "f8e5m2"),
    ("mxfp6", None, "f6e3m2fn"),
    ("mxfp4", None, None),
    ("nvfp4", None, None),
    ("fp8_scaled", (4, 24), None),
    ("fp8_scaled", "tensor", "f8e5m2"),
    ("int8_scaled", "row", None),
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def through(path, x, **options):
    mezzo.save(path, x)
    return mezzo.load(path, **options)


def bits(x):
    if isinstance(x, (list, tuple)):
        return list(map(bits, x))
    if isinstance(x, dict):
        return {name: bits(each) for name, each in x.items()}
    if isinstance(x, mezzo.QuantizedArray):
        return x.scheme, x.shape, x.dtype, x.block, bits([x.values, x.scales, x.tensor_scale])
    if isinstance(x, mezzo.SparseMatrix):
        return x.shape, str(x.dtype), x.nnz, x.scaled, bits([x.to_coo(), x.scales])
    return None if x is None else (x.shape, x.dtype, x.tobytes())


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "u8",
        "i16",
        "u32",
        "i64",
        "u64",
        "f8e4m3fn",
        "f8e5m2",
        "f8e8m0fnu",
        "f16",
        "bf16",
        "f32",
        "f64",
        "cf32",
    ],
)
@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (3, 4)])
def test_every_bit_of_an_array_returns(dtype, shape):
    kind = mezzo.convert([1], dtype).dtype
    raw = RANDOM.integers(0, 2 if dtype == "bool" else 256, (*shape, kind.itemsize), np.uint8)
    x = raw.view(kind)[..., 0].T
    assert bits(through("x.safetensors", x)) == bits(x)
    assert bits(mezzo.load("x.safetensors:x", mmap=True)) == bits(x)


@pytest.mark.parametrize("name", ["x.npy", "x.npy.gz", "x.safetensors", "x.safetensors.gz"])
def test_an_array_is_the_callers_own(name):
    x = np.arange(2.0**10).reshape((2,) * 10)
    loaded = through(name, x)
    assert bits(loaded) == bits(x)
    loaded += 1
    assert bits(mezzo.load(Path(name))) == bits(x)


def test_other_libraries_read_and_write_the_same_files():
    tensors = {
        "w": torch.randn(3, 4, requires_grad=True).bfloat16().T,
        "z": torch.tensor([1j]).conj(),
    }
    mezzo.save("a.safetensors", tensors | {"list": [1.5, 2]}, metadata={"format": "pt"})
    theirs = safetensors.torch.load_file("a.safetensors")
    assert all(torch.equal(theirs[name], x) for name, x in tensors.items())
    assert theirs["list"].tolist() == [1.5, 2]

    np.savez_compressed("b.npz", x=np.asfortranarray(W).astype(">f4"), n=np.int16(3))
    assert bits(mezzo.load("b.npz")) == bits({"x": W, "n": np.array(3, np.int16)})
    mezzo.save("c.npz", mezzo.load("b.npz"))
    with np.load("c.npz") as archive:
        assert bits(archive["x"]) == bits(W)
    assert np.array_equal(through("w.mtx", W), W)
    assert np.array_equal(scipy.io.mmread("w.mtx"), W)


def test_metadata_is_kept():
    safetensors.numpy.save_file({"w": W}, "a.safetensors", {"author": "é"})
    assert through("b.safetensors", mezzo.load("a.safetensors")).metadata == {"author": "é"}
    with pytest.raises(ValueError, match=r"only \.safetensors holds metadata"):
        mezzo.save("b.npz", mezzo.load("a.safetensors"))


def test_a_mapped_array_is_read_only_and_outlives_its_file():
    mapped = through("x.safetensors", {"w": W}, mmap=True)["w"]
    assert not mapped.flags.writeable
    assert str(Path("x.safetensors").resolve()) in Path("/proc/self/maps").read_text()
    mezzo.save("x.safetensors", {"w": -mapped})
    assert bits([mapped, mezzo.load("x.safetensors:w")]) == bits([W, -W])


def test_a_model_that_memory_cannot_hold_must_be_mapped():
    size = 2**31
    header = {
        str(i): {"dtype": "F32", "shape": [size // 4], "data_offsets": [i * size, (i + 1) * size]}
        for i in range(2)
    }
    text = json.dumps(header).encode().ljust(256)
    Path("big.safetensors").write_bytes(len(text).to_bytes(8, "little") + text)
    os.truncate("big.safetensors", 8 + len(text) + 2 * size)
    program = """import mezzo, resource
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
print(mezzo.load("big.safetensors", mmap=True)["1"][-1])
mezzo.load("big.safetensors")"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "0.0\n"
    assert "do not fit in memory; pass mmap=True" in done.stderr


@pytest.mark.parametrize("dtype", ["f8e4m3fn", "f16", "bf16", "f64", "cf16"])
@pytest.mark.parametrize("repeats", ["sum", "keep"])
@pytest.mark.parametrize("size", [1, 1e200])
def test_a_matrix_keeps_its_type_scales_order_and_repeats(dtype, repeats, size):
    values = RANDOM.uniform(1, 2, 40) * size * (1 - 2j if dtype[0] == "c" else 1)
    indices = RANDOM.integers(0, 5, 40), RANDOM.integers(0, 7, 40)
    a = mezzo.sparse((values, indices), dtype, shape=(6, 7), repeats=repeats)
    assert a.scaled == (size > 1 and dtype != "f64")
    for each in (a, a.H, a.coalesce()):
        assert bits(through("a.safetensors", each)) == bits(each)
    assert through("a.safetensors", a).repeats == repeats


def test_a_degraded_matrix_returns_as_it_was():
    triples = [1.0, 1e-7, 1e-12], ([0, 1, 2], [0, 1, 2])
    a = mezzo.sparse(triples, "f16", shape=(3, 3), scaling="none", allow_underflow=True)
    assert bits(through("a.safetensors", a)) == bits(a)


@pytest.mark.parametrize("writer", ["savez", "savez_compressed", "mezzo", "safetensors"])
def test_names_are_read_as_they_were_written(writer):
    names = ["a\\b", "a/b", "\u00e9", "e\u0301", "\u1100\u1161", "__MACOSX/z", "._w", "PK\3\4" * 20]
    arrays = {name: np.full(3, i, np.float32) for i, name in enumerate(names)}
    path = "a.safetensors" if writer == "safetensors" else "a.npz"
    if writer.startswith("savez"):
        getattr(np, writer)(path, **arrays)
    else:
        mezzo.save(path, arrays)
    assert bits(mezzo.load(path)) == bits(arrays)
    assert mezzo.load(f"{path}:a\\b").tolist() == [0, 0, 0]


@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz", "a.npz", "a.edges", "a.safetensors"])
def test_each_format_holds_a_matrixs_values(name):
    theirs = scipy.sparse.random_array((9, 9), density=0.3, rng=1, dtype=np.float32)
    tensor = torch.from_numpy(theirs.toarray()).to_sparse_csr()
    for x in (theirs, theirs.tocsc(), theirs.todok(), tensor, mezzo.sparse(theirs)):
        assert np.array_equal(through(name, x).to_scipy().toarray(), theirs.toarray())


def test_integers_do_not_change():
    a = scipy.sparse.csr_array([[0, 2**53 + 1], [2**60, 0]])
    mezzo.save("a.npz", a)
    assert bits(scipy.sparse.load_npz("a.npz").data) == bits(a.data)
    with pytest.raises(ValueError, match=f"the integer {2**53 + 1} would change"):
        mezzo.load("a.npz")
    assert through("a.mtx", a[1:]).to_coo()[0].tolist() == [2**60]


def test_the_columns_of_an_edge_list():
    Path("r.gz").write_bytes(gzip.compress(b"user,item,stars,time\n2,0,4.5,99\n0,1,3,98\n"))
    for columns in (["item", "user", "stars"], (2, 1, 3), "item,user,3"):
        values, indices = mezzo.load("r.gz", columns=columns).to_coo()
        assert np.array([values, *indices]).tolist() == [[4.5, 3], [0, 1], [2, 0]]
    mezzo.save("w.npy", W)
    with pytest.raises(ValueError, match="not an edge list"):
        mezzo.load("w.npy", columns=[1, 2])


def test_the_options_of_other_text():
    Path("a.edges").write_text("0 1\n")
    assert mezzo.load("a.edges", symmetric=True).to_scipy().toarray().tolist() == [[0, 1], [1, 0]]
    Path("a.svm").write_text("-1 1:0.5\n1 2:3\n")
    with pytest.raises(ValueError, match="give index_base 1"):
        mezzo.load("a.svm")
    a = mezzo.load("a.svm", index_base=1, features=3)
    assert a.to_scipy().toarray().tolist() == [[0.5, 0, 0], [0, 3, 0]]
    assert mezzo.load("a.svm:labels").tolist() == [-1, 1]


def test_the_members_of_an_archive():
    model = {"w": mezzo.quantize(W, "int8_scaled"), "s": W}
    mezzo.save("m.safetensors", model)
    mezzo.save("one.safetensors", {"s": W})
    mezzo.save("w.npy", W)
    with tarfile.open("all.tar.xz", "w:xz") as archive:
        for name in ("m.safetensors", "one.safetensors", "w.npy"):
            archive.add(name)
    assert bits(mezzo.load("all.tar.xz:w.npy")) == bits(W)
    assert bits(mezzo.load("all.tar.xz:one.safetensors")) == bits({"s": W})
    assert bits(mezzo.load("all.tar.xz:m.safetensors", mmap=True)) == bits(model)
    assert bits(mezzo.load("all.tar.xz:m.safetensors:w")) == bits(model["w"])


def test_raw_items_need_their_type():
    x = W.astype(ml_dtypes.bfloat16)
    np.save("x.npy", x)
    with pytest.raises(TypeError, match="raw items"):
        mezzo.load("x.npy")
    assert bits(mezzo.load("x.npy", raw_dtype=x.dtype)) == bits(x)


def test_what_is_not_loaded_exactly_is_told():
    np.savez("a.npz", x=W, words=np.array(["a"]), long=np.longdouble([1]) / 3)
    assert bits(mezzo.load("a.npz:x")) == bits(W)
    with (
        pytest.raises((TypeError, ValueError), match=r"a\.npz:words"),
        pytest.warns(RuntimeWarning),
    ):
        mezzo.load("a.npz")
    with pytest.warns(RuntimeWarning, match="long doubles") as caught:
        assert mezzo.load("a.npz:long") == 1 / 3
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("scheme", "block", "dtype"), FORMATS)
def test_a_quantised_matrix_returns_bit_for_bit(scheme, block, dtype):
    q, other = (mezzo.quantize(w, scheme, block, dtype) for w in (W, 3 * W[::-1]))
    empty = mezzo.quantize(W[:0], scheme, block, dtype)
    assert bits(through("q.safetensors", q)) == bits(q)
    model = {"w": q, "w_norm": W[0], "t": q.T, "experts": [q.T, other.T], "empty": empty}
    for mmap in (False, True):
        loaded = through("m.safetensors", model, mmap=mmap)
        assert (bits(loaded), loaded.metadata) == (bits(model), {})
        assert bits(W @ loaded["t"]) == bits(W @ q.T)
    assert bits(mezzo.load("m.safetensors:experts")) == bits(model["experts"])
    stored = mezzo.load("m.safetensors", quantized=False)
    assert bits([stored["w"], stored["w_scale"]]) == bits([q.values, q.scales])
    assert bits(through("again.safetensors", stored)) == bits(model)
    of_torch = mezzo.quantize(torch.from_numpy(W), scheme, block, dtype)
    assert bits(through("q.safetensors", of_torch)) == bits(q)


@pytest.mark.parametrize("device", mezzo.devices())
def test_what_is_on_a_device_is_saved(device):
    a = mezzo.sparse(([2.0, 1.0], ([1, 0], [0, 1])), "f16", shape=(2, 2))
    for x in (W, a, mezzo.quantize(W, "nvfp4").T):
        assert bits(through("x.safetensors", mezzo.to(x, device))) == bits(x)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "needs a newer Mezzo"),
        ({"shape": [6, 2**62]}, "no layout"),
        ({"shape": [6, 32]}, "needs 6x16"),
        ({"shape": [-6, 70]}, "not two sizes"),
        ({"block": [2, 2]}, "always 1x16"),
        ({"scheme": "q4"}, "q4"),
        ({"transposed": "no"}, "damaged"),
        ({"dtype": [[[[]]]]}, "nested too deeply"),
    ],
)
def test_a_damaged_record_is_refused(change, message):
    stored = through("q.safetensors", {"w": mezzo.quantize(W, "nvfp4")}, quantized=False)
    record = json.loads(stored.metadata["mezzo.quantized.w"]) | change
    mezzo.save("q.safetensors", stored, metadata={"mezzo.quantized.w": json.dumps(record)})
    with pytest.raises(ValueError, match=message):
        mezzo.load("q.safetensors")


def test_shards():
    model = mezzo.Tensors({"a": W, "b": W[0], "q": mezzo.quantize(W, "mxfp8"), "c": -W}, {"k": "v"})
    mezzo.save("m", model, shard_bytes=2000)
    index = json.loads(Path("m/model.safetensors.index.json").read_text())
    shards = {name: int(file.split("-")[1]) for name, file in index["weight_map"].items()}
    assert shards == {"a": 1, "b": 1, "q": 2, "q_scale": 2, "c": 3}
    for path in ("m", "m/model.safetensors.index.json"):
        assert (bits(mezzo.load(path)), mezzo.load(path).metadata) == (bits(model), {"k": "v"})
    assert bits(mezzo.load("m:q")) == bits(model["q"])
    with pytest.raises(ValueError, match="it exists"):
        mezzo.save("m", model, shard_bytes=2000)
    mezzo.save("whole", model, shard_bytes=10**9)
    assert os.listdir("whole") == ["model.safetensors"]


Q = mezzo.quantize(W, "mxfp4")
KEPT = mezzo.sparse(([1.0, 2.0], ([0, 0], [0, 0])), shape=(1, 1), repeats="keep")


@pytest.mark.parametrize(
    ("name", "x", "message"),
    [
        ("x.npy", W.astype(ml_dtypes.bfloat16), "cannot hold bf16"),
        ("x.npy", {"a": W, "b": W}, "holds one tensor"),
        ("x.npy", np.zeros(2, "f4,f4"), "has records"),
        ("x.npy", np.ones(2, np.longdouble), "does not take"),
        ("x.npy", np.ma.masked_less(W, 0), "masked"),
        ("x.npy", None, "does not take"),
        ("x.pt", W, "names no format"),
        ("x.npz", {"q": Q}, "holds a QuantizedArray"),
        ("x.npz", {1: W}, "must be a string"),
        ("x.npz", {"\udc80": W}, "UTF-8"),
        ("x.npz", {"a": KEPT}, "a file of its own"),
        ("x.mtx", KEPT, "repeated entries"),
        ("x.safetensors", {"q": Q, "q_scale": W}, "names both"),
        ("x.safetensors", [Q, Q.T], "must be alike"),
        ("x.safetensors", [mezzo.quantize(W[:0], "mxfp4")], "must not be empty"),
    ],
)
def test_a_refusal_leaves_the_old_file(name, x, message):
    Path(name).write_text("old")
    with pytest.raises((TypeError, ValueError), match=message):
        mezzo.save(name, x)
    assert (os.listdir(), Path(name).read_text()) == ([name], "old")


def test_paths():
    odd = os.fsdecode(b"caf\xe9:1.npz")
    mezzo.save(odd, {"a:b": W})
    assert bits(mezzo.load(f"{odd}:a:b")) == bits(W)
    with pytest.raises(ValueError, match=r"caf\\xe9:1\.npz: it has no tensor 'c'"):
        mezzo.load(f"{odd}:c")
    with pytest.raises(FileNotFoundError):
        mezzo.load("absent.npy")
    with pytest.raises(OSError, match="absent"):
        mezzo.save("absent/x.npy", W)
    for path in ("x\0.npy", 3):
        with pytest.raises((TypeError, ValueError)):
            mezzo.save(path, W)
    assert os.listdir() == [odd]


def test_without_the_readers_the_error_names_their_packages(monkeypatch):
    monkeypatch.delattr(mezzo._core, "read")
    for call in (mezzo.load, mezzo.inspect, lambda path: mezzo.save(path, W)):
        with pytest.raises(ImportError, match=r"apt install .*libcli11-dev"):
            call("x.npy")


def test_quantised_weights_of_format_1_open():
    model = mezzo.load(Path(__file__).parent / "quantized_format_1.safetensors")
    wanted = [[6, -3, 0.5], [0, 12, 2]]
    assert model["w"].dequantize().tolist() == model["turned"].T.dequantize().tolist() == wanted
    assert model["nv"].dequantize().tolist() == [[2688, -448]]
