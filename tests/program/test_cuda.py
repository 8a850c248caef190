"""The GPU as a user meets it, with the host driver in its place."""

import unittest
from pathlib import Path

from support import TENSORSH, ProgramTest, Terminal

HOST_DRIVER = Path(TENSORSH).with_name("libtensorsh_cuda_host.so")

EVERY_FAMILY = """
x = linspace(-1, 1, 4096).view(64, 64).requires_grad_()
order = arange(64).flip(0)
entries = stack([arange(4096) % 64, arange(4096) % 61])
s = sparse_coo_tensor(entries, x.detach().view(-1), (64, 64), check_invariants=True)
y = x.t().contiguous().tril().half().exp().float()
y[order] = x
y[x > 0.5] = 0
results = [
    x.sum(0), x.amax(1), x.argmin(1), x.std(0), x.softmax(1), x.cumsum(1), cat([x, y]), eye(64),
    x @ y, x.long() @ x.long(), x.sort().values, x.topk(9).values, x[order], x[x > 0], x.nonzero(),
    x.gather(1, x.argsort()), x.index_add(0, order, y), x.scatter(0, x.argsort(0), y),
    x.masked_scatter(x > 0, y), x.repeat_interleave(order, 0), x.unfold(1, 8, 2).sum(2),
]
total = stack([result.float().sum() for result in results]).sum()
total.backward()
t = s.coalesce()
for result in [t + t, s + s, s * 2, t @ t, x.detach().to_sparse()]:
    total = total + result.to_dense().sum()
print(f"{(total + (s @ x).sum()).item():.4g} {x.grad.sum().item():.4g}")
"""


class Cuda(ProgramTest):
    def setUp(self):
        super().setUp()
        self.env["TENSORSH_CUDA_MODULE"] = str(HOST_DRIVER)

    def on_gpu(self, code, status=0):
        return self.tensorsh("--device", "cuda", "-c", code, status=status)

    def test_no_operation_takes_its_data_through_the_host(self):
        self.env["TENSORSH_HOST_DRIVER_MAX_TRANSFER"] = "8"
        self.assertEqual(self.on_gpu(EVERY_FAMILY), self.tensorsh("-c", EVERY_FAMILY))
        self.assertIn("too large a transfer", self.on_gpu("x = rand(3)", status=1)[1])

    def test_nothing_waits_for_the_gpu_until_a_value_is_needed(self):
        self.env["TENSORSH_HOST_DRIVER_MAX_TRANSFER"] = "0"
        code = "x = arange(9.0).view(3, 3); y = (x @ x).cumsum(0).argsort().sum(); x[x > y] = 0"
        self.on_gpu(code + "; print('queued')")
        self.assertIn("too large a transfer", self.on_gpu(code + "; y.item()", status=1)[1])

    def test_offsets_past_32_bits(self):
        """The storage is untouched zeros but for nine elements, so it takes no memory."""
        code = """
flat = zeros(2**32 + 9, dtype=uint8)
x = flat.as_strided((3, 3), (2**31, 2), 1)
x[:] = arange(9).view(3, 3)
x[tensor([2, 0])] += 1
y = x.t().tril_().index_add_(1, tensor([2, 2]), x[:2].t().clone())
for result in [flat[-9:], x.sum(0), x.argmax(), x.cumsum(0), x @ y, x.sort(0).values, x[x > 3]]:
    print(result.tolist())"""
        self.assertEqual(self.on_gpu(code), self.tensorsh("-c", code))

    def test_seeded_numbers_are_those_of_the_cpu(self):
        code = "_ = manual_seed(1); x = zeros(4, 9); _ = x[:, ::2].normal_(); print(x, rand(2))"
        self.assertEqual(self.on_gpu(code), self.tensorsh("-c", code))

    def test_memory_allocated_counts_storages(self):
        code = """
held = torch.cuda.memory_allocated
seen = [held()]
x = ones(129); y = x[1:]; on_cpu = ones(999, device="cpu")
assert x.sort().values.sum() == 129
seen.append(held())
del x, y
print(seen + [held()], torch.cuda.is_available())"""
        self.assertEqual(self.on_gpu(code)[0], "[0, 1024, 0] True\n")

    def test_the_repl_goes_on_after_each_error(self):
        terminal = Terminal(self)
        terminal.prompt()
        terminal.enter("x = arange(3, device='cuda')")
        for line, answer in [
            ("ones(2**40, device='cuda')", "cannot allocate 4.0 TiB"),
            ("x[:1].expand(2**40).topk(1)", "the GPU is out of memory"),
            ("x + ones(3)", "got tensors on cuda:0 and on cpu"),
            ("x[tensor([0, 7, -9], device='cuda')] = 1", "index 7 is out of range for dim 0"),
            ("x.tolist()", "[0, 1, 2]"),
            ("x", "24 B on cuda:0"),
        ]:
            self.assertIn(answer, terminal.enter(line))


if __name__ == "__main__":
    unittest.main()
