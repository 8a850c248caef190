"""Programs about sparse tensors, which are printed, and described by their two parts."""

import gradients
import templates
from arguments import Arguments, Source

# `s` and `other` are sparse and {x} is dense, all of one shape at first.
TO_SPARSE = templates.lines("""
s.{coalesce|clone|detach|neg|neg_|t|t_|zero_|double|long|to_sparse}()
s.data
s.transpose{|_}({any_dim}, {any_dim})
s {+|-} other
s.{add|sub|add_|sub_}(other, alpha={1|2|-1})
s * {2|0|0.5|-1}
{2|0.5} * s
s / {2|0.5}
s.{mul_|div_}({2|0.5|torch.tensor(2)})
s.{mul|mul_}({x})
s.copy_(other)
torch.cat([s, other], {dim})
torch.zeros_like(s)
copy.deepcopy(s)
{x}.to_sparse({|1})
""")

TO_DENSE = templates.lines("""
s.to_dense()
{x} {+|-} s
{x}.add_(s, alpha={1|2})
torch.sparse.mm(s, {matrix})
s @ {matrix}
torch.sparse.sum(s)
s.sum()
s.{indices|values|_indices|_values|_nnz|sparse_dim|dense_dim|numel|dim}()
s._values().{mul_(2)|zero_()}
""")

TO_EITHER = ["torch.sparse.sum(s, {dim})", "torch.sparse.sum(s, {dims})"]


def constructor(program, source, shape, sparse_dim):
    rng = source.rng
    count = 0 if 0 in shape[:sparse_dim] else rng.choice([0, 1, 2, 3, 3, 5])
    rows = [rng.choices(range(max(size, 1)), k=count) for size in shape[:sparse_dim]]
    indices = program.operand(f"torch.tensor({rows}, dtype=torch.int64)")
    values = program.operand(source.tensor([count, *shape[sparse_dim:]]))
    return f"torch.sparse_coo_tensor({indices}, {values}, {shape})"


def family(program, rng):
    source = Source(rng, [rng.choice(["float32", "float64", "int64"])], max_rank=3)
    tracks = source.chance(0.3)
    if tracks:
        gradients.track_operands(program, source)
    shape = source.shape(rng.choice([1, 2, 2, 2, 3]))
    x = program.operand(source.tensor(shape))
    sparse_dim = rng.randint(1, len(shape))
    for name in ("s", "other"):
        program.run(f"{name} = {constructor(program, source, shape, sparse_dim)}", "sparse", name)
    for group in rng.choices([TO_SPARSE, TO_DENSE, TO_EITHER], [6, 4, 1], k=rng.randint(1, 3)):
        template = rng.choice(group)
        call = Arguments(program, source, x, aliasing=0).fill(template)
        if group is TO_SPARSE:
            program.run(f"s = {call}; print(s, s.is_coalesced(), s._version)", template)
        elif group is TO_DENSE:
            program.bind(call, template)
        else:
            program.run(f"print({call})", template)
    if tracks:
        program.run("backward_from(s.to_dense())", "sparse backward")
