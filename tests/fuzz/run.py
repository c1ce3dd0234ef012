"""usage: run.py BUILD_FOLDER SECONDS

Builds the readers with libFuzzer, and fuzzes each parser for that long. What it has found stays in
BUILD_FOLDER/fuzz, and the next run goes on from there.
"""

import bz2
import gzip
import io
import lzma
import os
import re
import subprocess
import sys
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.numpy
import scipy.io
import scipy.sparse

HERE = Path(__file__).resolve().parent
DIVIDER = b"\n--\n"  # As in harness.cpp.
SQUARE = np.array([[2, 1, 0, 0], [1, 0, 0, 3], [0, 0, 0, 0], [0, 3, 0, 5]])

# libzstd reserves whatever window a frame declares, up to 128 MiB. A larger allocation is a fault.
MALLOC_LIMIT = "-malloc_limit_mb=130"


def saved(save, *arguments, **options) -> bytes:
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def unwrapped(file: bytes, start: int, length_bytes: int) -> bytes:
    """A header and its data, without what the harness puts in front."""
    body = start + length_bytes
    end = body + int.from_bytes(file[start:body], "little")
    return file[body:end].rstrip() + DIVIDER + file[end:]


def members(npz: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(npz)) as archive:
        return DIVIDER.join(
            name.encode() + DIVIDER + unwrapped(archive.read(name), 8, 2)
            for name in archive.namelist()
        )


def packed(files: dict[str, bytes]) -> list[bytes]:
    """A zip archive, and a tar archive without its padding."""
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with (
        zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as one,
        tarfile.open(fileobj=tarred, mode="w") as other,
    ):
        for name, content in files.items():
            one.writestr(name, content)
            info = tarfile.TarInfo(name)
            info.size = len(content)
            other.addfile(info, io.BytesIO(content))
    return [zipped.getvalue(), tarred.getvalue()[: 1024 * len(files)]]


def seeds() -> dict[str, tuple[str, list[bytes]]]:
    """For each parser, the harness's wrapper and some good files."""
    texts = [
        saved(scipy.io.mmwrite, form(SQUARE * factor), symmetry=symmetry)
        for form in (np.array, scipy.sparse.coo_array)
        for factor in (1, 0.5, 1 + 2j)
        for symmetry in ("general", "symmetric", "skew-symmetric", "hermitian")
    ]
    texts += [
        b"%%MatrixMarket vector coordinate pattern general\r\n3 1\r\n2\r\n",
        b"%%MatrixMarket vector array unsigned-integer general\r2\r+7 % x\r1\r",
        b"\xef\xbb\xbf%%MatrixMarket matrix array real general\n3 1\n2.5D-03\n-inf\nnan",
    ]
    edges = [b"# Nodes: 9 Edges: 2\n0\t1\n7\t2\n", b'from,to,w\r\n"0",1,.5\r\n3,1,2\r\n', b"1;2\n"]
    edges += [
        b"% sym positive\n% 3 4 4\n1 2\t1\t50\n2 1\t1\t60\n3 3\t2\t70\n",
        b"% bip unweighted\n% 2 2 5\n1 2\n2 5\n",
        b"# Undirected graph\n# ToNodeId\tFromNodeId\n0\t1\n1\t0\n2\t1\n",
        b'Source,Target,Type,Id,Label,Weight\n0,1,Undirected,0,"a, ""b""",2\n',
        b"sep=;\nTrade in 2019;;\nweight;col;row\n0,5;1;0\n2;3;1\n",
        b"note\tsrc\tdst\nup 3\t0\t1\n# end\n\t2\t1\n",
        b"% Matrix Market data\n3 3 2\n1 1 5\n2 4 6\n",
    ]
    arrays = [SQUARE.astype(t) for t in ("?", "<f2", ">c8", "g", ml_dtypes.bfloat16)]
    arrays += [SQUARE.astype(t) for t in (ml_dtypes.float8_e5m2, ml_dtypes.complex32)]
    arrays += [np.asfortranarray(SQUARE.astype("u1").reshape(2, 1, 2, 1, 1, 1, 2, 1, 2))]
    matrix = scipy.sparse.csr_array(SQUARE.astype("f4"))
    matrices = [matrix, matrix.tocsc(), matrix.tocoo(), matrix.todia(), matrix.tobsr((2, 2))]
    matrices += [scipy.sparse.coo_array(SQUARE[1]), scipy.sparse.csr_array(SQUARE[1])]
    spare = matrix.copy()
    spare.indptr[-1] -= 1
    matrices += [spare]
    archives = [saved(scipy.sparse.save_npz, each) for each in matrices]
    model = safetensors.numpy.save({"a": arrays[0], "b": arrays[1]}, {"k": "v"})
    foreign = model.replace(b'"BOOL"', b'"F4"  ')
    layouts = [path.read_bytes() for path in sorted(HERE.parent.glob("io/sparse_version_*"))]
    whole = [archives[0], saved(np.savez, a=SQUARE), gzip.compress(model), gzip.compress(texts[0])]
    whole += [bz2.compress(texts[0]), lzma.compress(texts[0], preset=0)]
    whole += [subprocess.check_output(["zstd", "--long"], input=texts[0])]  # A 128 MiB window.
    whole += packed({"a/a.mtx": edges[0], "a/b.npz": whole[1]})
    parts = {
        f"adj_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")
    }
    archives += [saved(np.savez, **parts)]
    features = [
        b"# Column indices are one-based\n+1 1:0.5 7:-2e3 # note\r\n-1\r\n",
        b"3 qid:1 0:1 2:4\n1.5 qid:2 8:1 4:inf",
        b"\xef\xbb\xbf1,2 0:1\n 3:2\t9:1\n\n",
    ]
    return {
        "libsvm": ("", features),
        "matrix_market": ("", texts),
        "edge_list": ("", edges),
        "npy": ("npy", [unwrapped(saved(np.save, each), 8, 2) for each in arrays]),
        "sparse_npz": ("npz", [members(each) for each in archives]),
        "safetensors": (
            "safetensors",
            [unwrapped(each, 0, 8) for each in (model, foreign, *layouts)],
        ),
        "containers": ("", [*whole, saved(np.save, SQUARE)]),
    }


def fuzz(folder: Path, seconds: str, name: str, wrapper: str, files: list[bytes]) -> bool:
    corpus = folder / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(files):
        (corpus / f"seed-{number}").write_bytes(content)
    limits = [f"-max_total_time={seconds}", "-max_len=2048", MALLOC_LIMIT, "-timeout=20"]
    done = subprocess.run(
        [folder / "fuzz", corpus, "-seed=1", f"-artifact_prefix={folder}/{name}-", *limits],
        env={**os.environ, "MEZZO_FUZZ_WRAPPER": wrapper, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        print(f"{name} FAILED, with MEZZO_FUZZ_WRAPPER={wrapper}\n{done.stderr[-6000:]}")
        return False
    print(f"{name}: {re.findall(r'Done ([0-9]+ runs)', done.stderr)[-1]}", flush=True)
    return True


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    build, seconds = Path(sys.argv[1]).resolve(), sys.argv[2]
    folder = build / "fuzz"
    core = build / "release" / "src" / "libmezzo_core.so"
    settings = ["-G", "Ninja", "-DCMAKE_CXX_COMPILER=clang++", f"-DMEZZO_CORE={core}"]
    subprocess.run(
        ["cmake", "-S", HERE, "-B", folder, *settings], check=True, stdout=subprocess.PIPE
    )
    subprocess.run(["ninja", "-C", folder], check=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = [pool.submit(fuzz, folder, seconds, name, *job) for name, job in seeds().items()]
    sys.exit(0 if all(run.result() for run in runs) else 1)


if __name__ == "__main__":
    main()
