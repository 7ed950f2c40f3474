"""Inside PyTorch: solves a batch that lies in tensors, on PyTorch's own stream, through the C interface.

usage: python3 pytorch_solve.py PREFIX/lib/libisoctx_workloads.so
"""

import ctypes
import sys
from ctypes import byref, c_int, c_size_t, c_void_p

import torch

SHARED, ISOLATED, DOUBLE, WRONG_CONTEXT = 1, 2, 2, 2


class Options(ctypes.Structure):
    _fields_ = [(name, c_int) for name in "model device multiprocessors sleeping_waits only_isoctx_launches".split()]


class Shape(ctypes.Structure):
    _fields_ = [("scalar", c_int), ("layout", c_int)] + [
        (name, c_size_t) for name in "order right_hand_sides lda ldb".split()
    ]


isoctx = ctypes.CDLL(sys.argv[1])
isoctx.isoctx_last_error.restype = ctypes.c_char_p


def check(status):
    if status != 0:
        raise RuntimeError(isoctx.isoctx_last_error().decode())


def make_context(model):
    context = c_void_p()
    check(isoctx.isoctx_context_create(byref(Options(model, torch.cuda.current_device())), byref(context)))
    return context


def pointers(*tensors):
    return [c_void_p(tensor.data_ptr()) for tensor in tensors]


count, n = 1000, 24
shape = byref(Shape(scalar=DOUBLE, order=n, right_hand_sides=1))
expected = torch.randn(count, n, 1, dtype=torch.float64, device="cuda")
gpu = c_void_p()

# PyTorch lives in the primary context, which is that of `shared`. Nothing here waits on the host: the stream
# orders the solve after PyTorch's product, and PyTorch's comparison after the solve.
for stream in torch.cuda.default_stream(), torch.cuda.Stream():
    torch.cuda.synchronize()
    context = make_context(SHARED)
    check(isoctx.isoctx_workspace_on_stream(context, c_void_p(stream.cuda_stream), byref(gpu)))
    with torch.cuda.stream(stream):
        a = torch.randn(count, n, n, dtype=torch.float64, device="cuda")
        b, x = torch.zeros_like(expected), torch.zeros_like(expected)
        status = torch.ones(count, 2, dtype=torch.int32, device="cuda")
        torch.cuda._sleep(100_000_000)  # A solve that ignored the stream would see the zeros.
        torch.matmul(a, expected, out=b)
        check(isoctx.isoctx_lu_solve_device(gpu, shape, c_size_t(count), *pointers(a, b, x, status)))
        assert torch.allclose(x, expected, atol=1e-6) and not status.any()
    isoctx.isoctx_workspace_destroy(gpu)
    isoctx.isoctx_context_destroy(context)

# An isolated context refuses PyTorch's device memory, and solves tensors on the host.
context = make_context(ISOLATED)
check(isoctx.isoctx_workspace_create(context, byref(gpu)))
assert isoctx.isoctx_lu_solve_device(gpu, shape, c_size_t(count), *pointers(a, b, x, status)) == WRONG_CONTEXT
on_host = a.cpu(), b.cpu(), torch.zeros(count, n, 1, dtype=torch.float64)
check(isoctx.isoctx_lu_solve(gpu, shape, c_size_t(count), *pointers(*on_host), None))
assert torch.allclose(on_host[2], expected.cpu(), atol=1e-6)
isoctx.isoctx_workspace_destroy(gpu)
isoctx.isoctx_context_destroy(context)

# PyTorch goes on as before, with its old tensors, its libraries and autograd.
x.requires_grad_()
(a @ x).sum().backward()
assert torch.allclose(x.grad[..., 0], a.sum(1))
print(f"{count} systems are right, and PyTorch {torch.__version__} still works")
