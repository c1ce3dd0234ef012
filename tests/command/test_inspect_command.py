"""The command's reports. tests/python/test_inspect.py checks the figures in them."""

import dataclasses
import json
import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse

import mezzo as library

SVG = "{http://www.w3.org/2000/svg}"
WIDE = scipy.sparse.coo_array(np.array([[1.1e9, 0, -3.3e8], [0, 1.7e-12, 0]]))
NAME = '<script a="&">\x1b]0;x\x07\x9b\u202e\n層'
SHOWN = r'<script a="&">\x1b]0;x\x07\xc2\x9b\xe2\x80\xae\x0a層'


def as_json(value):
    if isinstance(value, dict):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return list(value) if isinstance(value, tuple) else value


def texts_in(path):
    return [each.text for each in ElementTree.parse(path).iter(f"{SVG}text")]


@pytest.mark.parametrize("x", [WIDE, WIDE.toarray(), WIDE * 1j, np.array([[np.nan]])])
def test_it_says_what_python_says(mezzo, x):
    scipy.io.mmwrite("x.mtx", x)
    wanted = dataclasses.asdict(library.inspect(x))
    assert mezzo("inspect", "x.mtx").stdout == f"x.mtx\n{wanted.pop('text')}\n"
    report = json.loads(mezzo("inspect", "x.mtx", "--json").stdout)
    assert report["tensors"] == [{"name": "", **as_json(wanted)}]
    assert report["recommendation"] == wanted["recommendation"]


def test_the_bytes_are_those_of_the_converted_file(mezzo):
    scipy.io.mmwrite("a.mtx", WIDE)
    report = json.loads(mezzo("inspect", "a.mtx", "--json").stdout)["tensors"][0]
    mezzo("convert", "a.mtx", "a.safetensors", "--dtype", "f16")
    saved = safetensors.numpy.load_file("a.safetensors")
    assert sum(x.nbytes for x in saved.values()) == report["formats"]["f16"]["scaled"]["bytes"]
    assert mezzo("inspect", "a.safetensors").stdout.splitlines()[-1].startswith("Keep f16")


def test_a_model_has_a_row_for_each_tensor_and_one_recommendation(mezzo):
    np.savez("m.npz", small=[0.1, 0.2], large=[1.1e5, 0.3], ids=[10**18 + 1], note="text")
    done = mezzo("inspect", "m.npz")
    rows = {line.split()[0]: line.split() for line in done.stdout.splitlines() if line}
    assert (rows["small"][-1], rows["large"][-1], rows["ids"][-1]) == ("f16", "bf16", "1e+18")
    assert "1 over" in " ".join(rows["large"])
    assert done.stdout.splitlines()[-1].startswith("Use bf16: ")
    assert "m.npz:note was skipped" in done.stderr
    assert json.loads(mezzo("inspect", "m.npz", "--json").stdout)["skipped"][0]["name"] == "note"
    assert "Use f16: " in mezzo("inspect", "m.npz:small").stdout


def test_names_stay_text(mezzo):
    safetensors.numpy.save_file({NAME: np.ones(2), "b": np.ones(2)}, "m", {NAME: NAME})
    assert SHOWN in mezzo("inspect", "m").stdout
    assert SHOWN in mezzo("inspect", "m:absent", status=1).stderr
    text = mezzo("inspect", "m", "--json").stdout
    assert text.replace("\n", "").isprintable()
    assert json.loads(text)["tensors"][0]["name"] == NAME
    assert json.loads(text)["metadata"] == {NAME: NAME}
    assert mezzo("inspect", f"m:{NAME}", "--plot", "m.svg").stdout.startswith(f"m:{SHOWN}\n")
    assert f"m:{SHOWN}" in texts_in("m.svg")
    assert {each.tag for each in ElementTree.parse("m.svg").iter()} == {
        SVG + tag for tag in ("svg", "title", "rect", "text")
    }


def test_the_plot_shows_the_losses_and_the_pattern(mezzo):
    scipy.io.mmwrite("a.mtx", WIDE)
    mezzo("inspect", "a.mtx", "--plot", "a.svg")
    assert {"f16", "2 overflow, 1 vanish", "Pattern: 2 × 3, 3 entries"} <= set(texts_in("a.svg"))
    boxes = [each.attrib for each in ElementTree.parse("a.svg").iter(f"{SVG}rect")]
    frame, *tiles = [[float(box[k]) for k in ("x", "y", "width", "height")] for box in boxes[-4:]]
    places = [((y - frame[1]) / height, (x - frame[0]) / width) for x, y, width, height in tiles]
    assert places == [(0, 0), (0, 2), (1, 1)]
    assert "must end in .svg" in mezzo("inspect", "a.mtx", "--plot", "a.mtx", status=1).stderr


@pytest.mark.parametrize(
    "x",
    [
        np.zeros((0, 0)),
        np.zeros((1, 1)),
        np.array([[5e-324, 1.7976931348623157e308]]),
        scipy.sparse.coo_array((0, 5)),
        scipy.sparse.coo_array((5, 5)),
        scipy.sparse.coo_array([[5e-324, 1.7976931348623157e308, np.inf]]),
    ],
)
def test_the_plot_of_an_extreme_is_sound(mezzo, x):
    if scipy.sparse.issparse(x):
        scipy.sparse.save_npz("x.npz", x)
    else:
        np.savez("x.npz", x=x)
    sentence = mezzo("inspect", "x.npz", "--plot", "x.svg").stdout.splitlines()[-1]
    assert sentence in " ".join(texts_in("x.svg"))
    for box in ElementTree.parse(Path("x.svg")).iter(f"{SVG}rect"):
        assert all(0 <= float(box.get(key, 0)) < 2000 for key in ("x", "y", "width", "height"))


def test_a_model_that_would_not_shrink_is_kept(mezzo):
    weights = np.linspace(-1, 1, 1024, dtype=np.float16)
    safetensors.numpy.save_file({"w": weights, "scale": np.float32([0.1, 0.3])}, "m.safetensors")
    assert "Keep the present types: no one type" in mezzo("inspect", "m.safetensors").stdout
