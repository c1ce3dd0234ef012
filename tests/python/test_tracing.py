"""The plain functions never give PyTorch a wrong derivative or a wrong graph."""

import numpy as np
import pytest

import mezzo

torch = pytest.importorskip("torch")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
forward_ad = torch.autograd.forward_ad
jit_trace = torch.jit._trace.trace  # Recent versions keep the tracer, but not its public name.

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")

ENTRIES = ([0, 1], [0, 1])
A = mezzo.sparse(([2.0, 2.0], ENTRIES), "f32", shape=(2, 2))
EYE = np.eye(2, dtype=np.float32)


def ones():
    return np.ones(2, np.float32)


# Each hands the vector `t` of two numbers to Mezzo in one role.
USES = {
    "a @ t": lambda t: A @ t,
    "t @ a": lambda t: t @ A,
    "matvec": lambda t: A.rmatvec(t),
    "winners": lambda t: mezzo.matmul(A, t, reduce="max", return_winners=True),
    "dense": lambda t: mezzo.matmul(EYE, t),
    "lists": lambda t: mezzo.matmul([EYE], [t]),
    "out": lambda t: mezzo.matmul(A, ones(), out=t),
    "alpha": lambda t: mezzo.matmul(A, ones(), alpha=t[0]),
    "beta": lambda t: mezzo.matmul(EYE, ones(), out=ones(), beta=t[0]),
    "sddmm": lambda t: mezzo.sddmm(A, EYE[:, :1], t[:, None]),
    "syrk": lambda t: mezzo.syrk(t[None]),
    "dot": lambda t: mezzo.dot(t, ones()),
    "nrm2": lambda t: mezzo.nrm2(t),
    "axpy": lambda t: mezzo.axpy(t[0], ones(), ones()),
    "scal": lambda t: mezzo.scal(2, t),
    "rot": lambda t: mezzo.rot(ones(), ones(), t[0], 0),
    "rotg": lambda t: mezzo.rotg(1, t[0]),
    "convert": lambda t: mezzo.convert(t, "bf16"),
    "convert a list": lambda t: mezzo.convert([[1.0, t[0]]], "bf16"),
    "triples": lambda t: mezzo.sparse((t, ENTRIES), shape=(2, 2)),
    "csr": lambda t: mezzo.sparse((t, [0, 1], [0, 1, 2]), shape=(2, 2)),
    "listed values": lambda t: mezzo.sparse(([t[0], t[1]], ENTRIES), shape=(2, 2)),
    "scales": lambda t: mezzo.sparse((ones(), ENTRIES), shape=(2, 2), scaling=(t, None)),
    "with_values": lambda t: A.with_values(t),
}


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, t):
        return self.function(t)


def on_dual(function, t):
    # Turning gradients off does not stop tangents.
    with forward_ad.dual_level(), torch.no_grad():
        function(forward_ad.make_dual(t, torch.ones(2)))


OBSERVERS = {
    "autograd": lambda f, t: f(t.requires_grad_()),
    "dual": on_dual,
    "grad": lambda f, t: torch.func.grad(f)(t),
    "jvp": lambda f, t: torch.func.jvp(f, (t,), (t,)),
    "vmap": lambda f, t: torch.func.vmap(f)(t[None]),
    "functionalize": lambda f, t: torch.func.functionalize(f)(t),
    "make_fx": lambda f, t: make_fx(f)(t),
    "pre_dispatch": lambda f, t: make_fx(f, pre_dispatch=True)(t),
    "fake": lambda f, t: make_fx(f, tracing_mode="fake")(t),
    "jit.trace": jit_trace,
    "export": lambda f, t: torch.export.export(Module(f), (t,), strict=False),
}


@pytest.mark.parametrize("observer", OBSERVERS)
def test_a_call_that_pytorch_would_miss_is_refused(observer):
    def with_a_result(use):
        return lambda t: (use(t), t.sum())[1]

    for use in USES.values():
        use(torch.ones(2))
        with pytest.raises(ValueError, match=r"use mezzo\.torch"):
            OBSERVERS[observer](with_a_result(use), torch.ones(2))


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_a_sparse_tensor_that_requires_a_gradient_is_refused(layout):
    source = torch.eye(2).to_sparse(layout=layout).requires_grad_()
    with pytest.raises(ValueError, match="sparse: the matrix requires a gradient"):
        mezzo.sparse(source)
    assert mezzo.inspect(source).sparse.nnz == 2
    with torch.no_grad():
        assert mezzo.sparse(source).nnz == 2


def test_constants_are_taken_while_pytorch_differentiates():
    weights = torch.nn.Parameter(torch.ones(2))
    with torch.no_grad():
        for use in USES.values():
            use(torch.nn.Parameter(torch.ones(2)))
    with forward_ad.dual_level():
        assert (A @ weights.detach()).tolist() == [2, 2]
        assert mezzo.sparse(torch.eye(2).to_sparse()).nnz == 2


def test_a_copy_of_a_tensor_keeps_its_gradient():
    t = torch.ones(2, requires_grad=True)
    mezzo.to(t, "cpu").sum().backward()
    assert t.grad.tolist() == [1, 1]


def test_a_function_with_its_own_derivatives_may_call_mezzo():
    class Product(torch.autograd.Function):
        forward = staticmethod(lambda ctx, t: A @ t)
        backward = staticmethod(lambda ctx, gradient: A.T @ gradient)
        jvp = staticmethod(lambda ctx, tangent: A @ tangent)

    t = torch.ones(2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(Product.apply, t, check_forward_ad=True)


def test_a_tensor_without_values_is_refused():
    with torch._subclasses.FakeTensorMode(), pytest.raises(ValueError, match="is a FakeTensor"):
        A @ torch.ones(2)


@pytest.mark.parametrize(
    "record",
    [
        lambda f, t: make_fx(f)(t),
        lambda f, t: make_fx(f, pre_dispatch=True)(t),
        jit_trace,
    ],
)
def test_the_operators_still_run_while_they_are_recorded(record):
    graph = record(lambda t: mezzo.torch.spmm(A, t) + t, torch.ones(2))
    assert graph(torch.tensor([1.0, 5])).tolist() == [3, 15]


def test_a_compiled_function_gives_the_same_answers():
    def function(t):
        b = mezzo.sparse((t + 1, ENTRIES), shape=(2, 2))
        y = torch.relu(b.T @ t + t @ A.with_values(t))
        mezzo.matmul(A, t, out=y, beta=1)
        mezzo.axpy(mezzo.dot(t, t), mezzo.convert(t, "bf16"), y)
        return y + torch.from_numpy(A @ ones())

    compiled = torch.compile(function, backend="eager")
    for t in (torch.tensor([1.0, 2]), torch.tensor([3.0, -5])):
        assert compiled(t).tolist() == function(t).tolist()
    with pytest.raises(ValueError, match="requires a gradient"):
        torch.compile(lambda t: A @ t, backend="eager")(torch.ones(2, requires_grad=True))
    with pytest.raises(torch._dynamo.exc.Unsupported, match="disable"):
        torch.compile(lambda t: mezzo.matmul(A, t), backend="eager", fullgraph=True)(t)
