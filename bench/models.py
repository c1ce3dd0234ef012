"""Times Mezzo's layers and a converted language model against PyTorch's, and measures what the
model loses. docs/performance.md gives the method.
"""

import argparse
import copy
import gc
import io
import math
import operator
import pydoc_data.topics
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import options
import report
import torch
import transformers
from dense import BEYOND_CACHE, eighths
from timing import Contender, in_fresh_process, race, resident, return_freed_memory
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from mezzo.torch import Linear, SparseLinear, convert

SIZE = 4096
PROMPT_TOKENS, NEW_TOKENS = 16, 32

Make = Callable[[], Any]


def pruned(density: float) -> nn.Linear:
    """Its products with `eighths` are exact."""
    layer = nn.Linear(SIZE, SIZE).requires_grad_(False)
    weight = torch.from_numpy(eighths(SIZE, SIZE, seed=0))
    layer.weight.copy_(weight.where(weight != 0, 1) * (torch.rand(SIZE, SIZE) < density))
    layer.bias.copy_(weight[0])
    return layer


def copies_beyond_cache(make: Make, x: Tensor) -> tuple[list[Any], float]:
    """Layers that have each been called, and the resident bytes that one adds to the process."""
    make()(x)  # Loads the code and starts the threads.
    return_freed_memory()
    before, layers = resident("VmRSS"), []
    while (added := resident("VmRSS") - before) < BEYOND_CACHE:
        layers.append(make())
        layers[-1](x)
        gc.collect()
        return_freed_memory()
    return layers, added / len(layers)


def in_csr(source: nn.Linear) -> Callable[[Tensor], Tensor]:
    csr = source.weight.to_sparse_csr()
    indices = csr.crow_indices().int(), csr.col_indices().int()
    weight = torch.sparse_csr_tensor(*indices, csr.values().clone(), check_invariants=False)
    return lambda x: torch.addmv(source.bias, weight, x[0])[None]


def frozen(arguments: argparse.Namespace) -> None:
    source, x = pruned(0.2), torch.from_numpy(eighths(1, SIZE, seed=1))
    trainable = SparseLinear.from_linear(source)
    makers: dict[str, Make] = {
        "`nn.Linear`": partial(copy.deepcopy, source),
        "PyTorch's CSR": partial(in_csr, source),
        "`SparseLinear`": partial(SparseLinear.from_linear, source),
        "`freeze()`": trainable.freeze,
        '`freeze("f16")`': partial(trainable.freeze, "f16"),
        '`freeze("f16", layout="windows")`': partial(trainable.freeze, "f16", layout="windows"),
    }
    contenders, sizes = [], {}
    for name, make in makers.items():
        layers, sizes[name] = copies_beyond_cache(make, x)
        if not torch.equal(layers[0](x), source(x)):
            raise SystemExit(f"{name} gave a wrong result")
        contenders.append(Contender(name, name, operator.methodcaller("__call__", x), layers))
    results, peer = race(contenders, arguments.rounds, least_seconds=5), "`nn.Linear`"
    report.print_table(
        [f"One row × {SIZE} × {SIZE}, 80% zeros", "ms", "Speed", "Resident MB", "Memory"],
        (
            [
                name,
                f"{results[name].seconds * 1e3:.2f}",
                f"{results[name].speed_over(results[peer]):.2f}×",
                f"{size / 1e6:.1f}",
                f"{size / sizes[peer]:.2f}×",
            ]
            for name, size in sizes.items()
        ),
    )


def calls(arguments: argparse.Namespace) -> None:
    source = nn.Linear(32, 32)
    layers = {
        "`nn.Linear`": source,
        **{name: Linear.from_linear(source, name) for name in ("bf16", "fp8_scaled", "nvfp4")},
        "frozen": SparseLinear.from_linear(source).freeze(),
    }
    x = [torch.ones(1, 1, 32)]
    results = race([Contender(name, name, f, x) for name, f in layers.items()], arguments.rounds)
    times = (f"{name} {results[name].seconds * 1e6:.1f} µs" for name in layers)
    print("A call of a tiny layer:", "; ".join(times), end="\n\n", flush=True)


def with_linear_layers(model: Any) -> Any:
    """PyTorch may be faster with `nn.Linear` than with Conv1D, and quantises only the first."""
    for parent in list(model.modules()):
        for name, old in parent.named_children():
            if isinstance(old, Conv1D):
                new = nn.Linear(*old.weight.shape)
                new.load_state_dict({"weight": old.weight.T, "bias": old.bias})
                setattr(parent, name, new)
    return model


def variants(name: str) -> Iterator[tuple[str, Any]]:
    """Those with the same name race as one group."""
    stock = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    fresh = partial(copy.deepcopy, stock)
    for title, dtype in (("PyTorch f32", torch.float32), ("PyTorch bf16", torch.bfloat16)):
        yield title, fresh().to(dtype)
        yield title, with_linear_layers(fresh()).to(dtype)
    dynamic: Any = torch.ao.quantization.quantize_dynamic
    by_row = {nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
    yield "PyTorch dynamic int8", dynamic(with_linear_layers(fresh()), by_row)
    for scheme in ("bf16", "int8_scaled", "fp8_scaled", "nvfp4"):
        yield f"`{scheme}`", convert(fresh(), scheme)
    yield "`nvfp4` blocks, f32 head", convert(fresh(), "nvfp4", skip=["lm_head"])
    for head in ("int8_scaled", "fp8_scaled"):
        blocks = convert(fresh(), "nvfp4", skip=["lm_head"])
        yield f"`nvfp4` blocks, `{head}` head", convert(blocks, head)


def tokens_of(arguments: argparse.Namespace) -> Tensor:
    topics = pydoc_data.topics.topics
    reference = " ".join(" ".join(topics[name] for name in sorted(topics)).split())
    text = arguments.text.read_text() if arguments.text else reference
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    tokens: Tensor = tokenizer(text, return_tensors="pt").input_ids[:, : arguments.tokens]
    return tokens


def decoding(arguments: argparse.Namespace) -> None:
    prompt = tokens_of(arguments)[:, :PROMPT_TOKENS]
    how = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS, "do_sample": False}
    contenders = [
        Contender(name, name, partial(model.generate, **how), [prompt])
        for name, model in variants(arguments.model)
    ]
    results = race(contenders, arguments.rounds)
    report.print_table(
        [f"{arguments.model}, decoding", "ms a token", "Speed"],
        (
            [
                name,
                f"{results[name].seconds / NEW_TOKENS * 1e3:.2f}",
                f"{results[name].speed_over(results['PyTorch f32']):.2f}×",
            ]
            for name in dict.fromkeys(each.group for each in contenders)
        ),
    )


def perplexity(arguments: argparse.Namespace) -> None:
    windows = [each for each in torch.split(tokens_of(arguments), 512, 1) if each.numel() > 1]
    predicted = sum(each.numel() - 1 for each in windows)
    found: dict[str, float] = {}
    sizes = {}
    for name, model in variants(arguments.model):
        if name not in found:
            losses = (model(each, labels=each).loss.item() * (each.numel() - 1) for each in windows)
            found[name] = math.exp(sum(losses) / predicted)
            torch.save(model.state_dict(), saved := io.BytesIO())
            sizes[name] = saved.tell()
    source = arguments.text or "Python's language reference"
    report.print_table(
        [f"{predicted} tokens of {source}", "Perplexity", "Change", "Saved MB"],
        (
            [name, f"{x:.2f}", f"{x / found['PyTorch f32'] - 1:+.1%}", f"{sizes[name] / 1e6:.0f}"]
            for name, x in found.items()
        ),
    )


CASES = {each.__name__: each for each in (frozen, calls, decoding, perplexity)}


def measure(case: str, arguments: argparse.Namespace) -> None:
    warnings.filterwarnings("ignore", module="torch")
    warnings.filterwarnings("ignore", "Sparse|torch.ao")
    logging: Any = transformers.logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.manual_seed(0)
    with torch.no_grad():
        CASES[case](arguments)


def main() -> None:
    parser = options.for_any("models", __doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--model", default="distilbert/distilgpt2", help="its name, or a folder")
    parser.add_argument(
        "--text", type=Path, help="for perplexity (default: the language reference in pydoc_data)"
    )
    parser.add_argument("--tokens", type=options.count, default=4096, help="the most of that text")
    arguments = parser.parse_args()
    report.print_host(arguments.threads, "torch", "transformers")
    for case in arguments.only:
        # Memory is measured as a user's program would have it.
        run = partial(measure, arguments=arguments)
        in_fresh_process(run, [case], arguments.threads, keep_memory=case != "frozen")


if __name__ == "__main__":
    main()
