// Every derivative against central differences in float64.

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "interp/library/torch/op_table.h"
#include "tests/unit/catch.h"
#include "tests/unit/interp/complaint.h"

namespace tsh::interp {
namespace {

// The inputs a, b and c are 3 x 3, and lie away from every kink. Results are weighted at random and
// inputs are moved in a random direction, so that one number vouches for a whole Jacobian.
constexpr std::string_view kChecker = R"(
import torch.nn.functional as F
set_default_dtype(float64)
mask = tensor([[1, 0, 1], [0, 0, 1], [1, 1, 0]]).bool()
order = tensor([2, 0, 1])
repeats = tensor([2, 0, 2])
entries = tensor([[0, 2, 1], [2, 1, 0]])

def coo(values): return sparse_coo_tensor([[2, 0, 2], [1, 2, 1]], values, (3, 3))
def hybrid(values): return sparse_coo_tensor(repeats[None], values, (3, 3))

def contiguous_input(values): return values
def strided_input(values): return zeros(4, 7)[1:, 1::2].t().copy_(values).detach()

def as_leaf(x): return x, x
def as_result(x):
    y = x * 1
    return y, y
def as_view(x):
    base = cat([x, x * x, x.t()], 1)
    return base[:, 1:7:2].t(), base

def check(call, roles, step, tolerance):
    for make in (contiguous_input, strided_input):
        for role in roles:
            manual_seed(1)
            inputs = [make(rand(3, 3) * 2 + 0.25).requires_grad_() for _ in range(3)]
            def loss():
                a, base = role(inputs[0])
                results = call(a, inputs[1], inputs[2])
                results = [results] if is_tensor(results) else list(results)
                manual_seed(2)
                return sum((r * rand(r.shape)).sum() for r in results + [base])
            loss().backward()
            for name, x in zip("abc", inputs):
                direction = rand(3, 3) + 0.5
                with no_grad():
                    x += step * direction
                    above = loss().item()
                    x -= 2 * step * direction
                    below = loss().item()
                    x += step * direction
                wanted = (above - below) / (2 * step)
                got = 0 if x.grad is None else (x.grad * direction).sum().item()
                assert abs(got - wanted) <= tolerance * (1 + abs(wanted)), (
                    f"by {name}, {make.__name__} {role.__name__}: {got} instead of {wanted}")

def reads(call): check(call, (as_leaf, as_view), 1e-6, 1e-6)
def writes(call): check(call, (as_result, as_view), 1e-6, 1e-6)
# A linear function allows a step that a narrow dtype can resolve.
def rounds(call): check(call, (as_leaf,), 1.0, 1e-2)
)";

// An entry vouches for the operations that it names. One that starts with `a.NAME(` is also tried
// as `a.NAME_(`, if there is such a form.
struct Entry {
  std::string_view code;
  std::string_view checker = "reads";
};

// clang-format off
constexpr Entry kEntries[] = {
    // Views
    {"a.view(3, 1, 3)"}, {"a.view_as(b[None])"}, {"a.unflatten(1, (1, 3))"},
    {"a.as_strided((2, 2), a.stride())"}, {"as_strided(a, (2, 2), [a.stride(0)] * 2)"},
    {"(a * 1).as_strided((3, 2), (0, 2), 3)"}, {"a[:1].expand(3, 3).as_strided((2,), (a.stride(1),))"},
    {"a.unfold(0, 2, 1).as_strided((3,), (a.stride(0),))"},
    {"a.squeeze()"}, {"a[:, None].squeeze(1)"}, {"a.unsqueeze(1)"},
    {"atleast_1d(a[0, 1])"}, {"atleast_2d(a[0])"}, {"atleast_3d(a, b[1])"},
    {"a.t()"}, {"a.T"}, {"a.mT"}, {"a.transpose(0, 1)"}, {"a[None].permute(2, 0, 1)"},
    {"a[None].movedim(0, 2)"}, {"a.select(1, -1)"}, {"a.narrow(0, 1, 2)"}, {"a.diagonal(-1)"},
    {"a.unfold(1, 2, 1)"}, {"a[0, 0].unfold(0, 1, 1)"}, {"a[:, :1].expand(2, 3, 4)"},
    {"a[0].expand_as(b)"}, {"a.broadcast_to(2, 3, 3)"}, {"broadcast_tensors(a[:, :1], b[0])"},
    {"meshgrid(a[0], b[0, 1:], indexing='xy')"}, {"a.split(2, 1)"}, {"a.split_with_sizes((1, 0, 2))"},
    {"a.chunk(2)[1]"}, {"a.tensor_split([2, 1])"}, {"a.hsplit(3)"}, {"a.vsplit([1])"},
    {"a[None].dsplit(3)"}, {"a.unbind(1)"},

    // Copies
    {"a.reshape(9)"}, {"a.reshape_as(b.reshape(1, 9))"}, {"a.t().flatten()"}, {"a.ravel()"},
    {"a.contiguous()"}, {"a.to(copy=True)"}, {"a.type_as(b)"}, {"a.type(FloatTensor)", "rounds"}, {"a.cpu()"}, {"a.double()"},
    {"as_tensor(a, dtype=float32)", "rounds"}, {"a.float()", "rounds"}, {"a.half()", "rounds"},
    {"a.bfloat16()", "rounds"}, {"a.float() + b", "rounds"},
    {"a.clone()"}, {"cat([a, b[:, :1], a], -1)"}, {"cat([a[0, :0], b, c[:0], a], -2)"},
    {"stack([a, b], 1)"}, {"stack([a, b], -1)"}, {"hstack([a[0], b[0, 0]])"}, {"vstack([a, b[0]])"},
    {"a.repeat(2, 1, 2)"}, {"a.tile(2)"}, {"a.flip(1)"}, {"a.roll(2)"}, {"a.roll((1, -1), (0, 1))"},
    {"a.tril(-1)"}, {"a.triu(1)"}, {"a.diag(1)"}, {"a[0].diag(-1)"}, {"a.diag_embed(1, 2, 0)"},

    // Copies in place of views, and arrangements
    {"alias_copy(a)"}, {"as_strided_copy(a, (2, 2), [a.stride(0)] * 2)"}, {"diagonal_copy(a, 1)"},
    {"expand_copy(a[0], (2, 3))"}, {"a.narrow_copy(1, 1, 2)"}, {"permute_copy(a[None], (2, 0, 1))"},
    {"squeeze_copy(a[None], 0)"}, {"t_copy(a)"}, {"transpose_copy(a, 1, 0)"}, {"unfold_copy(a, 1, 2, 1)"},
    {"unsqueeze_copy(a, 1)"}, {"view_copy(a, (9,))"},
    {"a.slice_scatter(b[:2], step=2)"}, {"a.select_scatter(b[0], 1, -1)"}, {"a.diagonal_scatter(b[0, 1:], 1)"},
    {"cat([a, c])[1:].as_strided_scatter(b[:2, :2], (2, 2), (4, 1), 2)"},
    {"view_as_real(torch.complex(a, b) * polar(b, c) / torch.complex(c, a).exp())"},
    {"view_as_complex(stack([a, b], -1)).abs()"}, {"torch.complex(a, b).angle()"},
    {"(torch.complex(a, b).conj() * torch.complex(b, c)).real"}, {"(torch.complex(a, b).H * c).imag"},
    {"view_as_real(torch.complex(a, b).mH.resolve_conj() + torch.complex(b, c).adjoint().sum(0))"},
    {"torch.complex(a, b).conj().imag.resolve_neg()"}, {"torch.complex(a, b).conj_physical().imag"},
    {"torch.complex(a, b).conj_physical_().imag"}, {"(a.cdouble() * 1j).imag"}, {"a.cfloat().real", "rounds"},
    {"a.unsafe_split(2, 1)"}, {"a.unsafe_chunk(2)"}, {"a.sum_to_size(3, 1)"},
    {"dstack([a, b])"}, {"column_stack([a, b[0]])"}, {"block_diag(a, b[0], c[0, 0])"}, {"a.diagflat(1)"},
    {"a.fliplr()"}, {"a.flipud()"}, {"a[1:].rot90()"}, {"a.rot90(-1, (1, 0))"}, {"a.msort()"},
    {"cartesian_prod(a[0], b[0, 1:])"}, {"combinations(a[0], 2, True)"},

    // Writes
    {"a.copy_(b[0])", "writes"}, {"a.fill_(2)", "writes"}, {"a.fill_(b[1, 1])", "writes"},
    {"a.zero_()", "writes"}, {"a.fill_diagonal_(2)", "writes"}, {"a.uniform_(1, 1)", "writes"}, {"a.random_(1, 2)", "writes"},
    {"a.normal_(1, 0)", "writes"}, {"a.bernoulli_(1)", "writes"}, {"a[0].mul_(b[1]).exp_()", "writes"},
    {"(a[0].add_(a[1]), a.t()[1:].mul_(b[0]), a.diagonal())", "writes"},
    {"zeros(4, 4)[1:, :3].add_(a)._base"},

    // Indexing
    {"a[1]"}, {"a[None, ::2, ..., 1:]"}, {"a[repeats]"}, {"a[mask]"}, {"a[1:, [0, 0, 2]]"},
    {"a[repeats[:, None], order]"}, {"a[True]"},
    {"a.index_select(1, repeats)"}, {"a.gather(1, entries // 2)"}, {"a.take(entries * 2 - 1)"},
    {"a.masked_select(mask[0])"}, {"a[0].masked_select(mask)"}, {"a.repeat_interleave(2)"},
    {"a.repeat_interleave(repeats, 1)"},
    {"a.index_put((order[:2],), b[0])"}, {"a.index_put((repeats, repeats), b[0], accumulate=True)"},
    {"a.index_add(1, repeats, b, alpha=2)"}, {"a.index_copy(0, order[:2], b[1:])"},
    {"a.index_fill(1, order[:2], 2)"}, {"a.index_fill(1, repeats, b[0, 0])"},
    {"a.scatter(0, entries, b[:2])"}, {"a.scatter(0, entries, 2)"}, {"a.scatter_add(1, entries // 2, b[1:])"},
    {"a.masked_scatter(mask, b)"}, {"a.masked_fill(mask, 2)"}, {"a.masked_fill(mask[0], b[0, 0])"},
    {"a.put(entries[0] * 3 - 1, b[0])"}, {"a.put(entries, b[:2], True)"}, {"a.take_along_dim(entries[:1] - 1, 1)"},
    {"a.scatter_reduce(1, entries // 2, b[1:], 'sum', include_self=False)"},
    {"a.scatter_reduce(1, entries // 2, b[1:], 'mean')"}, {"a.scatter_reduce(1, entries // 2, b[1:], 'amin')"},
    {"a.scatter_reduce(1, entries // 2, b[1:], 'prod')"}, {"a.index_reduce(0, repeats, b, 'amax', include_self=False)"},
    {"a.index_reduce(1, repeats, b, 'mean', include_self=False)"},
    {"a.index_reduce(0, repeats, b, 'prod', include_self=False)"},

    // Pointwise
    {"a.add(b[0])"}, {"a.add(b, alpha=3)"}, {"a.sub(b[:, :1])"}, {"a.sub(b, alpha=0.5)"}, {"2 - a"},
    {"a.mul(b)"}, {"a * a"}, {"a.mul(3)"}, {"a.div(b[0])"}, {"2 / a"}, {"a.true_divide(b)"},
    {"a.div(b, rounding_mode='floor')"}, {"a.remainder(-b)"}, {"a.remainder(0.7)"}, {"a.absolute()"}, {"a.fmod(-b)"},
    {"a.pow(b)"}, {"a.pow(3)"}, {"a.pow(-0.5)"}, {"a.pow(0)"}, {"2 ** a"},
    {"a.neg()"}, {"a.abs()"}, {"(a - b).abs()"}, {"a.sign()"}, {"a.square()"}, {"a.sqrt()"},
    {"a.rsqrt()"}, {"a.reciprocal()"}, {"a.exp()"}, {"a.log()"}, {"a.sin()"}, {"a.cos()"},
    {"a.tan()"}, {"a.expm1()"}, {"a.log1p()"}, {"a.erf()"}, {"(a / 3).erfinv()"},
    {"a.div_(3).erfinv_()", "writes"},
    {"(manual_seed(3), (a / 3).bernoulli())[1]"},
    {"a.tanh()"}, {"a.sigmoid()"}, {"a.relu()"}, {"(a - b).relu()"}, {"a.floor()"}, {"a.ceil()"},
    {"a.trunc()"}, {"a.round()"}, {"a.round(decimals=1)"},
    {"a.clamp(0.8, 1.6)"}, {"a.clamp(b, c)"}, {"a.clamp(max=b)"}, {"a.clamp_min(b)"}, {"a.clamp_max(1)"},
    {"a.maximum(b)"}, {"a.minimum(b[0])"}, {"where(mask, a, b[0])"}, {"a.where(mask, 2)"},
    {"a.eq_(b)", "writes"}, {"a.ne_(1)", "writes"}, {"a.lt_(b)", "writes"}, {"a.le_(1)", "writes"},
    {"a.gt_(b)", "writes"}, {"a.ge_(1)", "writes"},

    // Reductions and products
    {"a.sum()"}, {"a.sum(1, keepdim=True)"}, {"a.mean()"}, {"a.mean(0)"}, {"a.prod()"}, {"a.prod(1)"},
    {"a.masked_fill(mask, 0).prod(0)"},
    {"a.max()"}, {"a.max(0).values"}, {"a.max(b)"}, {"a.min()"}, {"a.min(1, True).values"},
    {"a.amax(0)"}, {"a.amin((0, 1))"},
    {"a.matmul(b)"}, {"a[0] @ b"}, {"a[:, None] @ b[0]"}, {"a[0] @ b[:, :, None]"},
    {"a[:, None, None] @ stack([b, c])"}, {"a.mm(a)"}, {"a[:, None].bmm(b[:, :, None])"},
    {"a.mv(b[0])"}, {"a[0].dot(b[:, 1])"}, {"a[0].outer(b[0, 1:])"},

    // Fused arithmetic, statistics and sorting
    {"a.addcmul(b, c[0], value=2)"}, {"b.addcmul(a, a)"}, {"a.addcdiv(b[0], c, value=-2)"},
    {"a.lerp(b, 0.3)"}, {"a.lerp(b[0], c - 1)"}, {"a.addmm(b, c, beta=2, alpha=3)"},
    {"addmm(a[0, :2], b, c[:, :2])"}, {"addmm(b, coo(a[0]), c, alpha=2)"}, {"a[:2].trace()"},
    {"a.var()"}, {"a.var(1, correction=0.5, keepdim=True)"}, {"a.std()"}, {"a.std(0, False)"},
    {"a.norm()"}, {"(a - b).norm(1, 0)"}, {"(a - b).norm(3, 1, True)"}, {"a.norm(0.5)"}, {"a.norm(-2, 1)"},
    {"(a - b).norm(inf, 0)"}, {"a.norm(-inf)"}, {"a.norm(0)"}, {"a.cumsum(0)"}, {"a[0, 0].cumsum(0)"},
    {"a.softmax(0)"},  {"a.log_softmax(-1)"}, {"a.sort(0, True).values"}, {"a.topk(2).values"},

    // Further functions, statistics and products
    {"(a / 3).asin()"}, {"(a / 3).acos()"}, {"(a / 3).atanh()"}, {"(a + 1).acosh()"}, {"(a - b).asinh()"},
    {"a.div_(3).asin_().div_(2).acos_()", "writes"}, {"a.atan()"}, {"a.atan2(b - c)"}, {"a.hypot(b[0])"},
    {"a.sinh()"}, {"a.cosh()"}, {"a.sinc()"}, {"a.deg2rad()"}, {"a.rad2deg()"}, {"a.exp2()"}, {"a.log2()"},
    {"a.log10()"}, {"a.erfc()"}, {"a.lgamma()"}, {"(-a).lgamma()"}, {"a.float_power(b)"}, {"float_power(2, a)"},
    {"(a / 3).logit()"}, {"a.logit(0.1)"}, {"a.logaddexp(b[0])"}, {"a.logaddexp2(b)"}, {"a.xlogy(b)"},
    {"a.xlogy(2)"}, {"xlogy(2, a)"}, {"a.positive()"}, {"a.sgn()"}, {"a.copysign(b - c)"}, {"a.frac()"},
    {"a.ldexp(b)"}, {"a.ldexp(order - 1)"}, {"a.frexp().mantissa"}, {"a.nextafter(b)"}, {"a.nan_to_num()"},
    {"a.fmax(b)"}, {"a.fmin(b[0])"}, {"(manual_seed(3), normal(a * 0, b * 0))[1]"},
    {"a.where(~mask, nan).nansum(0)"}, {"a.where(~mask, nan).nanmean()"}, {"a.logsumexp(1)"},
    {"a.cumprod(0)"}, {"a.masked_fill(mask, 0).cumprod(1)"},
    {"a.cummax(0).values"}, {"a.cummin(1).values"}, {"a.logcumsumexp(0) * (b - c)"}, {"a.median()"},
    {"a.median(0).values"}, {"a.where(mask, nan).nanmedian(1, True).values"}, {"a.kthvalue(2).values"},
    {"a.msort()"}, {"a.aminmax()"}, {"a.aminmax(dim=0)"}, {"var_mean(a, 0)"}, {"std_mean(a)"}, {"std_mean(a, 1)[1]"},
    {"a.diff(2, 0, b)"}, {"a.dist(b[0], 3)"}, {"a.renorm(2, 0, 2)"}, {"trapezoid(a, b[0])"}, {"trapezoid(a, dx=2)"},
    {"cumulative_trapezoid(a, b, dim=0)"}, {"a.cov(fweights=order + 1, aweights=b[0])"}, {"a.corrcoef()"},
    {"einsum('ij,kj,kl->li', a, b, c)"}, {"einsum('ii->i', a)"}, {"tensordot(a, b, ([0], [1]))"}, {"a.inner(b)"},
    {"a[0].vdot(b[1])"}, {"a.contiguous().kron(b[0])"}, {"a.cross(b[:1], 1)"}, {"a.addr(b[0], c[1], beta=2, alpha=3)"},
    {"a[0].addmv_(b, c[0], beta=2, alpha=3)", "writes"}, {"a[None].baddbmm_(b[None], c[None], alpha=2)", "writes"},
    {"a.addbmm(stack([b, c]), stack([c, b]), beta=2)"},

    // Layers
    {"F.linear(a, b, c[0])"}, {"F.linear(a[None], b, c[0])"}, {"F.linear(a[:, None], b)"},
    {"F.embedding(entries, a)"},
    {"F.conv1d(a, b[:, None, :2], c[0], padding='same', groups=3)"},
    {"F.conv2d(stack([a, c])[None], b[:2, :2].repeat(1, 2, 1, 1), c[0, :1], (1, 2), 1, (2, 1))"},
    {"F.batch_norm(a, None, None, b[0], c[0], True)"}, {"F.batch_norm(a, order * 0.5, order + 0.5, b[0], c[0])"},
    {"F.layer_norm(a, (3,), b[0], c[0])"}, {"F.layer_norm(a, (3, 3))"}, {"F.rms_norm(a, (3,), b[0])"},
    {"F.relu_(a - b)"}, {"F.leaky_relu(a - b, 0.2)"}, {"F.leaky_relu_(a.sub_(b))", "writes"},
    {"F.elu(a - b, 2)"}, {"F.elu_(a.sub_(b), 2)", "writes"}, {"F.gelu(a - b)"},
    {"F.gelu(a - b, approximate='tanh')"}, {"F.silu(a - b)"}, {"F.silu(a, inplace=True)", "writes"},
    {"F.softplus(a, 2, 3)"}, {"(manual_seed(3), F.dropout(a))[1]"},
    {"F.pad(a, (2, -1, 0, 1), value=3)"}, {"F.pad(a, (2, 1), 'reflect')"},
    {"F.pad(a[None], (2, -1, 0, 1), 'replicate')"}, {"F.pad(a[None], (2, 1, 1, 0), 'circular')"},
    {"F.normalize(a, 3)"}, {"F.max_pool2d(a[None], 2, 1, 1)"},
    {"F.avg_pool2d(a[None], 2, 2, 1, True, False)"}, {"F.adaptive_avg_pool2d(a[None], (2, 4))"},
    {"F.scaled_dot_product_attention(a, b, c, mask)"},
    {"F.scaled_dot_product_attention(stack([a, b]), stack([b]), stack([c]), is_causal=True, enable_gqa=True)"},
    {"F.mse_loss(a, b)"}, {"F.l1_loss(a, b, weight=c)"}, {"F.nll_loss(a, repeats, order + 0.5, ignore_index=0)"},
    {"F.cross_entropy(a, order, label_smoothing=0.2)"}, {"F.cross_entropy(a, b, c[0], reduction='none')"},
    {"F.binary_cross_entropy(a / 3, b / 3, order + 0.5)"},
    {"F.binary_cross_entropy_with_logits(a, b, order + 0.5, pos_weight=repeats + 0.5)"},

    // Sparse
    {"coo(a[0]).to_dense()"}, {"coo(a[0]).coalesce().values()"}, {"hybrid(a).to_dense()"},
    {"hybrid(a).coalesce().values()"}, {"sparse_coo_tensor(entries[:0], a, (3,)).to_dense()"},
    {"a.to_sparse().values()"}, {"a.to_sparse(1).to_dense()"}, {"coo(a[0]).clone().to_dense()"},
    {"coo(a[0]).float().to_dense()", "rounds"}, {"coo(a[0]).t().to_dense()"}, {"b + coo(a[0]).T"},
    {"(coo(a[0]) + b.to_sparse()).to_dense()"}, {"coo(a[0]).sub(coo(b[0]).t(), alpha=2).to_dense()"},
    {"b - coo(a[0])"}, {"a.add_(coo(b[0]))", "writes"}, {"(-coo(a[0]) * b[0, 0] / c[0, 0]).to_dense()"},
    {"(coo(a[0]) * 1).add_(coo(b[0])).mul_(2).div_(3).neg_().t_().to_dense()"},
    {"b + (coo(a[0]) * 1).copy_(coo(b[0]))"}, {"b + (coo(a[0]) * 1).zero_()"},
    {"c.repeat(1, 2) + cat([coo(a[0]), b.to_sparse()], 1)"},
    {"c.repeat(1, 2) + cat([hybrid(a), hybrid(b)], 1)"},
    {"(coo(a[0]) * b[0]).to_dense()"}, {"c + b * hybrid(a)"},
    {"c.repeat(2, 1) + cat([coo(a[0]), coo(b[0])])"},
    {"sparse.mm(coo(a[0]), b)"}, {"sparse.mm(b, coo(a[0]))"}, {"coo(a[0]) @ b"}, {"coo(a[0]) @ b[0]"},
    {"sparse.mm(coo(a[0]), b.to_sparse()).to_dense()"}, {"(coo(a[0]) @ coo(b[0]).t()).to_dense()"},
    {"sparse.sum(coo(a[0]))"}, {"sparse.sum(coo(a[0]), 1).to_dense()"}, {"sparse.sum(hybrid(a), 0)"},
    {"sparse.sum(hybrid(a), 1).to_dense()"}, {"coo(a[0]).sum()"}, {"coo(a[0]).sum(0).to_dense()"},
};

constexpr std::string_view kAssignments[] = {
    "a[0] = 2", "a[:, 1] = b[0]", "a[1:] = b[None, :1]", "a[...] = b[0, 0]", "a[0] = a[1]",
    "a[:, ::2] *= b[:, 1:]", "a[order[:2]] = b[0]", "a[1:, order] += b[0]", "a[mask] = 2",
    "a[mask] = b[0, 0]", "a[mask] = b[mask]", "a[order, repeats] = c.diagonal()", "a.t()[0][1:] = b[0, :2]",
    "a /= b", "a **= 2",
};

constexpr std::string_view kWithoutDerivative =
    // These make a tensor without history.
    " tensor new_tensor zeros zeros_like new_zeros ones ones_like new_ones empty empty_like new_empty"
    " empty_strided new_empty_strided full full_like new_full arange linspace eye rand rand_like randn"
    " randn_like randint randint_like randperm detach data _values"
    " empty_permuted frombuffer logspace asarray from_numpy numpy"
    // These give integers or bools.
    " bool byte char short int long nonzero argwhere isnan isinf isfinite isclose logical_and logical_or"
    " logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift"
    " indices _indices bitwise_right_shift argmax argmin argsort any all count_nonzero one_hot"
    " signbit isposinf isneginf isreal gcd lcm multinomial"
    " tril_indices triu_indices unravel_index searchsorted bucketize isin"
    // PyTorch has none for these.
    " floor_divide resize_ resize_as_ set_ unique unique_consecutive bincount heaviside"
    // It is `to`, and needs a GPU.
    " cuda ";

// PyTorch has a derivative for these, but none for their in-place forms.
constexpr std::string_view kWithoutDerivativeInPlace = " asinh acosh atanh ";
// clang-format on

std::string complaint_of(std::string_view checker, std::string_view body) {
  return complaint_about(
      fmt::format("{}\ndef call(a, b, c):\n    {}\n{}(call)\n", kChecker, body, checker));
}

bool names(const Entry& entry, std::string_view operation) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzHT_0123456789";
  for (std::string_view rest = entry.code; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_not_of(kLetters));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    if (word == operation || word == fmt::format("{}_", operation)) return true;
  }
  return false;
}

// The entry's call with an underscore, or nothing.
std::string in_place_form(const Entry& entry) {
  for (const Op& op : op_table().ops()) {
    const std::string start = fmt::format("a.{}(", op.names().front());
    if ((op.declaration.forms & kInPlace) != 0 && entry.code.starts_with(start))
      return std::string(entry.code).insert(start.size() - 1, "_");
  }
  return "";
}

TEST_CASE("the checker notices a wrong gradient", "[derivatives]") {
  CHECK(complaint_of("reads", "return a * a.detach()").starts_with("AssertionError"));
  CHECK(complaint_of("writes", "return a.add_(b.detach())").starts_with("AssertionError"));
  CHECK(complaint_of("rounds", "return a.detach().half()").starts_with("AssertionError"));
}

TEST_CASE("each derivative agrees with finite differences", "[derivatives]") {
  const auto check = [](std::string_view checker, const std::string& body) {
    INFO(body);
    CHECK(complaint_of(checker, body) == "");
  };
  for (const Entry& entry : kEntries) {
    check(entry.checker, fmt::format("return {}", entry.code));
    if (const std::string code = in_place_form(entry); !code.empty())
      check("writes", "return " + code);
  }
  for (const std::string_view assignment : kAssignments)
    check("writes", fmt::format("{}; return a", assignment));
}

TEST_CASE("each operation has an entry, or is known to have no derivative", "[derivatives]") {
  for (const Op& op : op_table().ops()) {
    const OpKind kind = op.declaration.kind;
    if (kind == OpKind::kInspects || kind == OpKind::kConfigures || kind == OpKind::kAnnotates ||
        kind == OpKind::kSaves || kind == OpKind::kLoads)
      continue;
    const std::string_view name = op.names().front();
    INFO(name);
    if (kWithoutDerivative.find(fmt::format(" {} ", name)) != std::string_view::npos) continue;
    CHECK(std::ranges::any_of(kEntries, [&](const Entry& entry) { return names(entry, name); }));
    if ((op.declaration.forms & kInPlace) == 0 ||
        kWithoutDerivativeInPlace.find(fmt::format(" {} ", name)) != std::string_view::npos)
      continue;
    CHECK(std::ranges::any_of(kEntries, [&](const Entry& entry) {
      return in_place_form(entry).starts_with(fmt::format("a.{}_(", name)) ||
             entry.code.find(fmt::format(".{}_(", name)) != std::string_view::npos;
    }));
  }
}

}  // namespace
}  // namespace tsh::interp
