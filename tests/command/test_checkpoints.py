"""Which of a model's tensors `convert` rounds, and which it keeps."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

SIZES = {"F32": 4, "I32": 4, "U32": 4, "BF16": 2, "F16": 2}


def save(path, tensors):
    """Takes each name's type. Bytes of 0x39 make inexact, positive values of every type."""
    header, end = {}, 0
    for name, kind in tensors.items():
        shape = [4, 4]
        begin, end = end, end + (8 if kind == "F4" else math.prod(shape) * SIZES.get(kind, 1))
        header[name] = {"dtype": kind, "shape": shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + b"\x39" * end)


def load(path):
    content = Path(path).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    return {
        name: (each["dtype"], each["shape"], content[start:][slice(*each["data_offsets"])])
        for name, each in json.loads(content[8:start]).items()
    }


def changed_by(mezzo, *options):
    mezzo("convert", "m.safetensors", "n.safetensors", *options)
    before, after = load("m.safetensors"), load("n.safetensors")
    assert before.keys() == after.keys()
    return {name for name in before if before[name] != after[name]}


@pytest.mark.parametrize(
    "layer",
    [
        {"l.weight": "F8_E4M3", "l.weight_scale": "F32", "l.input_scale": "F32"},
        {"weight": "F8_E4M3", "weight_scale_inv": "F32"},
        {"l.weight": "F8_E4M3", "l.scale": "F32"},
        {"l.weight": "F8_E4M3", "l.scale_weight": "F32", "scaled_fp8": "F8_E4M3"},
        {"l.weight": "F8_E4M3", "l.qscale_weight": "F32", "l.qscale_act": "F32"},
        {"l.weight": "F8_E4M3", "l.weight_quantizer.scale": "F32"},
        {"l.weight._data": "F8_E4M3", "l.weight._scale": "F32", "l.output_scale": "F32"},
        {"w": "F8_E4M3", "w_scale": "F32"},
        {"l.weight": "U8", "l.weight_scale": "F8_E4M3", "l.weight_scale_2": "F32"},
        {"l.weight_packed": "U8", "l.weight_scale": "F8_E4M3", "l.weight_global_scale": "F32"},
        {"l.qweight": "I32", "l.qzeros": "I32", "l.scales": "F16"},
        {"l.weight": "U32", "l.scales": "F16", "l.biases": "F16"},
        {"l.weight": "U8", "l.weight.absmax": "F32", "l.weight.nested_quant_map": "F32"},
        {"l.weight": "I8", "l.SCB": "F32"},
        {"l.weight": "F8_E4M3", "l.scale": "F8_E8M0"},
        {"l.weight": "F4", "l.scale": "F32"},
        {"elsewhere.weight_scale_inv": "F32", "attention.k_scale": "F32"},
        {"elsewhere.Weight_Scale": "F32", "other.weights_scaling_factor": "F32"},
        {"W": "F8_E4M3", "w_SF": "F32"},
        {"l.weight": "U8", "l.weight_sf": "F8_E4M3"},
        {"l.qweight": "I32", "l.step": "F16"},
        {"l.weight": "I8", "l.weight.step": "F32"},
    ],
    ids=" ".join,
)
def test_quantised_weights_and_their_scales_are_kept(mezzo, layer):
    ordinary = dict.fromkeys(["l.bias", "norm.scale", "clip.logit_scale", "mlp.biases"], "F32")
    save("m.safetensors", layer | ordinary)
    for dtype in ("f8e5m2", "bf16"):
        assert changed_by(mezzo, "--dtype", dtype) == set(ordinary)


@pytest.mark.parametrize(
    "name",
    [
        "weights_scaling_factor",
        "activation_scaling_factor",
        "scaling_factor",
        "weight_sf",
        "weight_Scale",
        "alpha",
    ],
)
def test_any_wider_float_beside_a_quantised_weight_is_its_scale(mezzo, name):
    save("m.safetensors", {"l.weight": "F8_E4M3", f"l.{name}": "F32", "l.bias": "F32"})
    assert changed_by(mezzo, "--dtype", "f8e5m2") == {"l.bias"}
    np.save("x.npy", np.ones(4))
    assert f"'l.{name}'" in mezzo("matmul", "m.safetensors:l.weight", "x.npy", status=1).stderr
    picked = ("convert", f"m.safetensors:l.{name}", "n.safetensors", "--dtype")
    assert f"l.{name}: it is a quantised weight's scale" in mezzo(*picked, "bf16", status=1).stderr
    mezzo(*picked, "f64")


def test_masks_and_labels_are_not_quantised_weights(mezzo):
    floats = dict.fromkeys(["features", "l.weight"], "F32")
    save("m.safetensors", floats | dict.fromkeys(["labels", "l.weight_mask", "l.bias"], "U8"))
    assert changed_by(mezzo, "--dtype", "bf16") == set(floats)


def test_types_that_cannot_be_read_are_copied(mezzo):
    save("m.safetensors", {"a": "F4", "b": "F32", "c": "F8_E8M0"})
    assert changed_by(mezzo, "--dtype", "bf16") == {"b"}
    assert changed_by(mezzo) == set()
    assert "write .safetensors" in mezzo("convert", "m.safetensors", "n.npz", status=1).stderr
    done = mezzo("convert", "m.safetensors:a", "n.safetensors", "--dtype", "f16")
    assert done.stdout == "n.safetensors: 4x4 F4\n"


def test_a_weight_with_no_scale_is_converted(mezzo):
    save("m.safetensors", {"a": "F8_E4M3", "b": "F8_E4M3", "b_scale": "F32"})
    assert changed_by(mezzo, "--dtype", "bf16") == {"a"}
    said = mezzo("convert", "m.safetensors", "n.safetensors", "--dtype", "bf16").stdout
    assert said.endswith("1 of them as bf16, and 2 kept as quantised weights or scales\n")
    mezzo("matmul", "m.safetensors:a", "m.safetensors:a")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("matmul m.safetensors:weight x.npy", "mean nothing without 'weight_scale'"),
        ("convert m.safetensors:weight w.npy --dtype f32", "mean nothing without 'weight_scale'"),
        ("convert m.safetensors n.npz --dtype f32", "m.safetensors:weight: it is to stay f8e4m3fn"),
    ],
)
def test_a_weight_is_not_parted_from_its_scale(mezzo, arguments, message):
    save("m.safetensors", {"weight": "F8_E4M3", "weight_scale": "F32"})
    np.save("x.npy", np.ones(4))
    assert message in mezzo(*arguments.split(), status=1).stderr
    mezzo("convert", "m.safetensors:weight", "w.safetensors")
    mezzo("matmul", "w.safetensors", "x.npy")


def test_inspect_advises_only_on_what_convert_would_round(mezzo):
    save("m.safetensors", {"weight": "F8_E4M3", "weight_scale": "F32"})
    report = json.loads(mezzo("inspect", "m.safetensors", "--json").stdout)
    assert [each["recommendation"]["dtype"] for each in (report, *report["tensors"])] == [None] * 3


@pytest.mark.parametrize(
    ("patterns", "kept"),
    [
        (["*norm*"], {"h.0.norm.weight"}),
        (["head", "h.?.norm"], {"head.weight", "h.0.norm.weight"}),
        (["w[0]"], {"w[0]"}),
        (["[w,x]*[]]"], {"w[0]"}),
    ],
)
def test_skip_keeps_tensors_and_modules(mezzo, patterns, kept):
    names = {"head.weight", "header.weight", "h.0.norm.weight", "w[0]"}
    save("m.safetensors", dict.fromkeys(sorted(names), "F32"))
    options = [word for each in patterns for word in ("--skip", each)]
    assert changed_by(mezzo, "--dtype", "bf16", *options) == names - kept


def test_a_pattern_that_matches_nothing_is_refused(mezzo):
    save("m.safetensors", {"head.weight": "F32"})
    arguments = ("--skip", "haed", "m.safetensors", "n.safetensors", "--dtype", "bf16")
    assert "--skip 'haed' matches none" in mezzo("convert", *arguments, status=1).stderr
