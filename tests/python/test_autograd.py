"""mezzo.torch, against dense PyTorch."""

import copy
import gc
import io
import subprocess
import sys
import weakref

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.nn.utils import prune

import mezzo
from mezzo.torch import SparseLinear, from_edge_index, sddmm, spmm

# PyTorch's compiler and opcheck set off PyTorch's own warnings.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch", "ignore::FutureWarning:torch", "ignore:The .grad attribute"
)

REDUCTIONS = ["sum", "mean", "max", "min"]
KEPT = torch.tensor([[1, 0, 1, 1], [0, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1]]) == 1


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def leaf(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def matrix(dtype=torch.float64):
    return mezzo.sparse((torch.randn(KEPT.shape, dtype=dtype) * KEPT).to_sparse())


def densely(values, x, reduce):
    terms = values.new_zeros(KEPT.shape).masked_scatter(KEPT, values)[:, :, None] * x
    lengths = KEPT.sum(1, keepdim=True)
    if reduce in ("sum", "mean"):
        return terms.sum(1) / (lengths.clamp(min=1) if reduce == "mean" else 1)
    sign = 1 if reduce == "max" else -1
    return (sign * (sign * terms).where(KEPT[:, :, None], -torch.inf).amax(1)).where(lengths > 0, 0)


def with_gradients(result, *leaves):
    weights = torch.linspace(-1, 2, result.numel()).reshape(result.shape)
    return result, *torch.autograd.grad((result * weights).sum(), leaves)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_gradients_are_right(reduce):
    a, x, values = matrix(), leaf(4, 3), leaf(9)
    own = a.to_csr()[0].copy()
    assert gradcheck(lambda x: spmm(a, x, reduce=reduce), x)
    assert gradcheck(lambda x: spmm(a, x, reduce=reduce), leaf(4))
    assert gradcheck(lambda values: spmm(a, x.detach(), values, reduce), values)
    assert gradgradcheck(lambda x, values: spmm(a, x, values, reduce), (x, values))
    torch.testing.assert_close(
        with_gradients(spmm(a, x, values, reduce), x, values),
        with_gradients(densely(values, x, reduce), x, values),
    )
    assert (a.to_csr()[0] == own).all()


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_gradients_of_samples_and_of_complex_numbers(dtype):
    a, x, y = matrix(dtype), leaf(5, 3, dtype=dtype), leaf(4, 3, dtype=dtype)
    torch.testing.assert_close(sddmm(a, x, y), (x @ y.T)[KEPT])
    assert gradcheck(lambda x, y: sddmm(a, x, y), (x, y))
    assert gradcheck(lambda x, y: sddmm(a, x, y), (x, leaf(4, 3)))
    assert gradgradcheck(lambda x, y: sddmm(a, x, y), (x, y))
    assert gradcheck(lambda y: spmm(a, y, reduce="mean"), y)
    for values in (leaf(9), leaf(9, dtype=dtype)):
        assert gradcheck(lambda y, values: spmm(a, y, values), (y, values))


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_the_operators_pass_opcheck(reduce):
    a = matrix()
    given = torch.from_numpy(a._ticket), [5, 4, 9]
    for values in (None, leaf(9)):
        torch.library.opcheck(torch.ops.mezzo.spmm, (*given, leaf(4, 3), values, reduce, False))
    torch.library.opcheck(torch.ops.mezzo.sddmm, (*given, leaf(5, 3), leaf(4, 3)))


def attend(a, x, y, reduce):
    return spmm(a, y, sddmm(a, x, y).tanh(), reduce) + spmm(a, y, reduce=reduce)


@pytest.mark.parametrize(
    ("reduce", "backend"), [*((each, "aot_eager") for each in REDUCTIONS), ("sum", "inductor")]
)
def test_it_compiles_whole_and_follows_the_matrix_that_it_is_given(reduce, backend):
    torch.compiler.reset()
    compiled = torch.compile(attend, fullgraph=True, backend=backend)
    x, y = leaf(5, 3), leaf(4, 3)
    for a in (matrix(), matrix()):
        got, wanted = (with_gradients(f(a, x, y, reduce), x, y) for f in (compiled, attend))
        torch.testing.assert_close(got, wanted)


@pytest.mark.parametrize("compiles", [False, True])
def test_the_matrix_lives_until_backward_has_run_and_no_longer(compiles):
    torch.compiler.reset()
    multiply = torch.compile(spmm, fullgraph=True, backend="aot_eager") if compiles else spmm
    x = leaf(4, 3)
    multiply(matrix(), x)
    a = matrix()
    wanted = a.to_torch().to_dense().sum(0)
    holder = weakref.ref(mezzo._tickets.holder_of(int(a._ticket[0])))
    result = multiply(a, x)
    del a
    gc.collect()
    result.sum().backward()
    torch.testing.assert_close(x.grad[:, 0], wanted)
    del result
    gc.collect()
    assert holder() is None


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_autocast_narrows_the_operands_and_not_their_gradients(reduce):
    a, x, values = (
        matrix(torch.float32),
        leaf(4, 3, dtype=torch.float32),
        leaf(9, dtype=torch.float32),
    )
    with torch.autocast("cpu", torch.bfloat16):
        got = with_gradients(spmm(a, x, values, reduce), x, values)
        assert sddmm(a, got[0], x).dtype == torch.bfloat16
        assert spmm(a, x.double()).dtype == torch.float64
    assert [each.dtype for each in got] == [torch.bfloat16, torch.float32, torch.float32]
    narrow = (each.bfloat16().float() for each in (values, x))
    assert torch.equal(got[0], densely(*narrow, reduce).bfloat16())


def test_a_hub_does_not_spoil_a_narrow_gradient():
    hub = from_edge_index(torch.stack([torch.arange(70_000), torch.zeros(70_000, dtype=int)]))
    x = torch.ones(70_000, 1, dtype=torch.float16, requires_grad=True)
    spmm(hub, x, reduce="mean").backward(torch.full_like(x, 35_008))
    assert (x.grad == 0.5).all()


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_matrix_with_no_entries_gives_zeros(reduce):
    a, x, values = from_edge_index(torch.empty(2, 0, dtype=int), num_nodes=3), leaf(3, 2), leaf(0)
    assert not any(each.any() for each in with_gradients(spmm(a, x, values, reduce), x, values))


def test_edges_run_from_sources_to_targets():
    a = from_edge_index(torch.tensor([[0, 0, 2], [1, 1, 0]]), torch.tensor([1.0, 2, 5]), 4, "bf16")
    assert spmm(a, torch.tensor([1.0, 10, 100, 1000])).tolist() == [500, 3, 0, 0]
    with pytest.raises(ValueError, match=r"must be \(2, edges\)"):
        from_edge_index(torch.zeros(3, 2, dtype=int))


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="a is 5x4 but b is 3x2"):
        spmm(matrix(), leaf(3, 2))
    with pytest.raises(ValueError, match="9"):
        spmm(matrix(), leaf(4, 2), leaf(8))
    with pytest.raises(ValueError, match="median"):
        spmm(matrix(), leaf(4, 2), reduce="median")
    with pytest.raises(TypeError, match=r"must come from mezzo\.sparse"):
        spmm(KEPT.to_sparse(), leaf(4, 2))


@pytest.fixture
def pruned():
    return prune.l1_unstructured(torch.nn.Linear(6, 4), "weight", 0.5)


def test_the_layer_computes_and_learns_as_the_pruned_one(pruned):
    layer, x = SparseLinear.from_linear(pruned), leaf(2, 3, 6, dtype=torch.float32)
    *wanted, of_weights = with_gradients(pruned(x), x, pruned.bias, pruned.weight_orig)
    wanted.append(of_weights[pruned.weight_mask == 1])
    for each in (layer, torch.compile(layer, fullgraph=True, backend="aot_eager")):
        torch.testing.assert_close(with_gradients(each(x), x, layer.bias, layer.values), wanted)
    assert torch.equal(SparseLinear.from_linear(prune.remove(pruned, "weight"))(x), layer(x))
    assert copy.deepcopy(layer).double()(x[0, 0].double()).shape == (4,)


def test_the_layer_is_saved_and_loaded(pruned):
    layer, x = SparseLinear.from_linear(pruned), torch.randn(3, 6)
    saved = io.BytesIO()
    torch.save(torch.nn.Sequential(layer).state_dict(), saved)
    fresh = torch.nn.Sequential(SparseLinear(6, 4))
    fresh.load_state_dict(torch.load(io.BytesIO(saved.getvalue()), weights_only=True))
    assert torch.equal(fresh(x), layer(x))
    with pytest.raises(ValueError, match="must ascend"):
        fresh[0].load_state_dict(layer.state_dict() | {"columns": layer.columns.flip(0)})
    assert torch.equal(fresh(x), layer(x))


def test_the_layer_follows_buffers_that_are_replaced(pruned):
    layer, x = SparseLinear.from_linear(pruned), torch.randn(3, 6)
    other = SparseLinear.from_linear(
        prune.random_unstructured(torch.nn.Linear(6, 4), "weight", 0.5)
    )
    own = layer(x)
    assert torch.equal(torch.func.functional_call(layer, other.state_dict(), x), other(x))
    assert torch.equal(layer(x), own)
    layer.columns.copy_(other.columns)
    with pytest.raises(RuntimeError, match="its pattern has changed"):
        torch.compile(layer, fullgraph=True, backend="aot_eager")(x)


def test_the_layer_trains_on_after_loading_more_weights(pruned):
    layer, x = SparseLinear.from_linear(pruned), torch.ones(6)
    loss = layer(x).sum()
    loss.backward()
    layer.load_state_dict(SparseLinear.from_linear(torch.nn.Linear(6, 4)).state_dict())
    layer(x).sum().backward()
    assert layer.values.grad.tolist() == [1] * 24


def test_no_derivative_is_silently_lost():
    a = matrix()
    with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
        torch.func.jacfwd(lambda x: spmm(a, x))(torch.ones(4))
    with pytest.raises(ValueError, match="the weights require a gradient"):
        from_edge_index(torch.zeros(2, 1, dtype=int), leaf(1))


def test_hooks_may_copy_what_is_saved():
    x = leaf(2)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda saved: saved):
        result = spmm(from_edge_index(torch.tensor([[0], [1]])), x)
    gc.collect()
    assert torch.autograd.grad(result.sum(), x)[0].tolist() == [1, 0]


def test_pytorch_is_imported_only_when_it_is_wanted():
    source = "import sys, mezzo; assert 'torch' not in sys.modules; mezzo.torch.spmm"
    assert subprocess.run([sys.executable, "-c", source]).returncode == 0
