// Sums and multiples of sparse tensors.

#include "runtime/base/error.h"
#include "runtime/core/promotion.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/join.h"
#include "runtime/ops/pointwise_rules.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/sparse_entries.h"
#include "runtime/ops/sparse_ops.h"

namespace tsh::sparse {
namespace {

namespace k = kernels;

constexpr OpInfo kSparseNeg = op_info("neg", "NegBackward0");
constexpr OpInfo kSparseAdd = op_info("add", "AddBackward0", Gradient::kForwarded);
constexpr OpInfo kSparseSub = op_info("sub", "SubBackward0");
constexpr OpInfo kSparseMul = op_info("mul", "MulBackward0");
constexpr OpInfo kSparseDiv = op_info("div", "DivBackward0");
constexpr OpInfo kSparseSum = op_info("sum", "SparseSumBackward0");
constexpr OpInfo kSumMethod = op_info("sum", "SumBackward0");

Tensor with_values(const Tensor& input, const Tensor& values,
                   MemoryFormat of_indices = MemoryFormat::kPreserve) {
  const Parts& parts = parts_of(input);
  return from_parts(tsh::clone(parts.indices, of_indices), values, input.sizes(), parts.coalesced);
}

// The same entries, no longer known to be coalesced.
Tensor marked_uncoalesced(const Tensor& input) {
  const Parts& parts = parts_of(input);
  return from_parts(parts.indices, parts.values, input.sizes(), parts.nnz() < 2);
}

// Applies `change(values, into)`. The write shows in the values that the tensor shares.
template <typename Change>
Tensor change_values_in_place(const Tensor& input, Change change) {
  const Tensor values = counted_values(input);
  change(values, Destination::in_place(values));
  return input;
}

Tensor negate(const Tensor& input, const Destination& into) {
  OpScope op(kSparseNeg, {&input}, into);
  op.derive(0, {}, [](const Backward& b) { return -b.grad; });
  if (into.is_in_place()) return op.finish(change_values_in_place(input, unary<k::Negate>));
  return op.finish(deliver(change_values_in_place(sparse::clone(input), unary<k::Negate>), into));
}

// The gradient of a factor of all the values, for saved indices and values.
Tensor factor_gradient(const Backward& b) {
  return tsh::sum(values_at(b.grad, b[0]) * b[1], {}, false);
}

bool is_one_number(const Operand& operand) {
  return !operand.is_tensor() || (operand.tensor().rank() == 0 && !operand.tensor().is_sparse());
}

// Unlike div_ and neg_, PyTorch's mul_ gives the tensor new values and forgets that it was
// coalesced. It checks no dtype if there are none.
Tensor deliver_product(const Tensor& input, const Tensor& values, const Destination& into) {
  const Dtype dtype = into.is_fresh() ? values.dtype() : into.tensor().dtype();
  if (values.numel() == 0)
    return deliver(
        without_entries(input.sizes(), parts_of(input).sparse_dim(), dtype, input.device()), into);
  const Tensor product = with_values(input, values);
  return deliver(into.is_in_place() ? marked_uncoalesced(product) : product, into);
}

// For the factor of a product. In place the old parts are replaced and not changed, so they are
// saved under their own version counters.
template <typename Derivative>
void derive_by_entries(OpScope& op, const Tensor& input, const Destination& into,
                       Derivative derivative) {
  const Parts& parts = parts_of(input);
  if (into.is_in_place()) return op.derive(1, {parts.indices, parts.values}, derivative);
  op.derive(1, {counted_indices(input), counted_values(input)}, derivative);
}

// The dense factor broadcasts, and is read only at the entries.
Tensor multiply_by_dense(const Tensor& input, const Tensor& factor, const Destination& into) {
  require_strided(factor, IfSparse::kLeftOut);
  if (!broadcasts_to(factor.sizes(), input.sizes())) {
    throw RuntimeError("a factor of sizes {} does not broadcast to a sparse tensor of sizes {}",
                       tuple_text(factor.sizes()), tuple_text(input.sizes()));
  }
  OpScope op(kSparseMul, {&input, &factor}, into);
  op.derive(0, {factor}, [](const Backward& b) { return b.grad * b[0]; });
  derive_by_entries(op, input, into, [](const Backward& b) {
    const Tensor products = from_parts(b[0], values_at(b.grad, b[0]) * b[1], b.grad.sizes(), false);
    return same(b.sizes, products.sizes()) ? products : to_dense(products);
  });
  const Parts& parts = parts_of(input);
  const Tensor products = blocks_at(expand(factor, input.sizes()), parts.indices) * parts.values;
  return op.finish(deliver_product(input, products, into));
}

Tensor multiply(const Tensor& input, const Operand& factor, const Destination& into) {
  if (!is_one_number(factor)) return multiply_by_dense(input, factor.tensor(), into);
  OpScope op(kSparseMul, {&input, tensor_in(factor)}, into);
  op.derive(0, {factor}, [](const Backward& b) { return b.grad * b.saved[0]; });
  derive_by_entries(op, input, into, factor_gradient);
  return op.finish(deliver_product(input, parts_of(input).values * factor, into));
}

Tensor divide(const Tensor& input, const Operand& divisor, const Destination& into) {
  if (!is_one_number(divisor)) {
    throw RuntimeError(
        "a sparse tensor can be divided only by one number, not by a tensor of sizes {}\nhelp: "
        "convert with .to_dense() first",
        tuple_text(divisor.tensor().sizes()));
  }
  OpScope op(kSparseDiv, {&input, tensor_in(divisor)}, into);
  op.derive(0, {divisor}, [](const Backward& b) { return b.grad / b.saved[0]; });
  op.derive(1, {counted_indices(input), counted_values(input), divisor},
            [](const Backward& b) { return -factor_gradient(b) / (b[2] * b[2]); });
  const auto divided = [&](const Tensor& values, Destination to) {
    return binary<k::Divide>(values, divisor, to);
  };
  if (into.is_in_place()) return op.finish(change_values_in_place(input, divided));
  const Tensor values = divided(parts_of(input).values, {});
  const Tensor kept = values.size(0) == 0 ? tsh::clone(values, MemoryFormat::kContiguous) : values;
  return op.finish(deliver(with_values(input, kept, MemoryFormat::kContiguous), into));
}

Tensor add_to_dense(OpScope& op, const Tensor& dense, const Tensor& indices, const Tensor& values) {
  if (op.into().is_in_place()) {
    if (!can_cast(values.dtype(), dense.dtype())) {
      throw RuntimeError("a sum of {} cannot be stored in a tensor of {}\nhelp: write x = x + s",
                         name_of(values.dtype()), name_of(dense.dtype()));
    }
    add_entries(dense, indices, values);
    return op.finish(dense);
  }
  const Tensor total =
      copy_as(dense, contiguous_layout(dense.sizes()), values.dtype(), StepKind::kComputed);
  add_entries(total, indices, values);
  return op.store(total, {});
}

// `added` stands for the values of `other`. As in PyTorch, entries are merged as if both lists were
// sorted, unless some values are strided: then they are only listed one after the other.
Tensor add_to_sparse(const Tensor& input, const Tensor& other, const Tensor& added) {
  const Parts& a = parts_of(input);
  const Parts& b = parts_of(other);
  const Tensor own = as_dtype(a.values, added.dtype());
  if (b.nnz() == 0) return with_values(input, tsh::clone(own));
  if (a.nnz() == 0) return with_values(other, tsh::clone(added), MemoryFormat::kContiguous);
  if (a.sparse_dim() != b.sparse_dim()) {
    throw RuntimeError(
        "cannot add tensors with {} and {} sparse dimensions\nhelp: convert one with "
        ".to_dense().to_sparse({})",
        a.sparse_dim(), b.sparse_dim(), a.sparse_dim());
  }
  const Tensor indices = tsh::cat(std::array{a.indices, b.indices}, 1);
  const Tensor values = tsh::cat(std::array{own, added}, 0);
  check_indices(b.indices, other.sizes());  // So that an error counts within that tensor.
  if (!is_contiguous(a.values.layout()) || !is_contiguous(b.values.layout())) {
    const Tensor listed = from_parts(indices, values, input.sizes(), false);
    return indices.size(1) > input.numel() ? marked_uncoalesced(coalesce(listed)) : listed;
  }
  if (values.dtype() == Dtype::kBool)
    throw NotImplementedError("sparse tensors of bool cannot be added\nhelp: convert with .int()");
  const Groups groups = Groups::by_merging(indices, input.sizes(), a.nnz());
  // PyTorch's sum starts from 0.0, so it is never -0.0.
  return from_parts(groups.indices(), groups.sums(values, true), input.sizes(),
                    a.coalesced && b.coalesced);
}

// If either has no entries, PyTorch keeps the parts of `input`, and grows them where they lie.
Tensor add_in_place(const Tensor& input, const Tensor& other, const Tensor& added) {
  const Tensor sum = add_to_sparse(input, other, added);
  const Parts& own = parts_of(input);
  const Destination into = Destination::in_place(input);
  if (!can_cast(sum.dtype(), input.dtype()) || (own.nnz() > 0 && parts_of(other).nnz() > 0))
    return deliver(sum, into);
  if (parts_of(other).nnz() == 0) return deliver(input, into);
  const auto grown = [](const Tensor& part, const Tensor& contents) {
    const Tensor alias = shallow_copy(part, Counter::kOwn);
    return OpScope(kSparseAdd, {}, Destination::out(alias)).store(as_dtype(contents, part.dtype()));
  };
  const Parts& parts = parts_of(sum);
  return deliver(from_parts(grown(own.indices, parts.indices), grown(own.values, parts.values),
                            input.sizes(), parts.coalesced),
                 into);
}

// input + alpha * other, or with `subtracts` input - alpha * other.
Tensor combine(const Operand& input, const Operand& other, Scalar alpha, bool subtracts,
               const Destination& into) {
  if (!input.is_tensor() || !is_sparse(other)) {
    throw RuntimeError(
        "{} cannot take a sparse tensor with a number, or with a dense tensor on its right\nhelp: "
        "put the dense tensor first, or convert with .to_dense()",
        context.operation.name);
  }
  const Tensor& left = input.tensor();
  const Tensor& right = other.tensor();
  if (!same(left.sizes(), right.sizes())) {
    throw RuntimeError("sizes {} and {} differ, and a sparse tensor does not broadcast",
                       tuple_text(left.sizes()), tuple_text(right.sizes()));
  }
  common_device(std::array{&left, &right});
  OpScope op(subtracts ? kSparseSub : kSparseAdd, {&left, &right}, into);
  // A dense tensor's gradient is never sparse, as the result is then dense too.
  op.derive(0, {}, pass_through);
  op.derive(1, {}, [=](const Backward& b) {
    return b.grad * (subtracts ? -alpha.to_double() : alpha.to_double());
  });
  // The dense operation checks alpha and the dtypes. Adding to -0.0 keeps the sign of a zero.
  const Parts& parts = parts_of(right);
  const Tensor values = as_dtype(parts.values, promote_types(left.dtype(), right.dtype()));
  const Tensor added = (subtracts ? tsh::sub : tsh::add)(
      full({}, -0.0, TensorOptions().like(values)), values, alpha, {});
  if (!left.is_sparse()) return add_to_dense(op, left, parts.indices, added);
  return op.finish(into.is_in_place() ? add_in_place(left, right, added)
                                      : deliver(add_to_sparse(left, right, added), into));
}

// Which dimensions a sum keeps and which it drops, told apart for the two parts.
struct Summed {
  Summed(IntSpan sizes, int sparse_dim, DimSet dims) {
    for (int d = 0; d < std::ssize(sizes); ++d) {
      if (!dims[d]) kept_sizes.push_back(sizes[d]);
      if (d < sparse_dim && !dims[d]) kept_rows.push_back(d);
      if (d >= sparse_dim && dims[d]) value_dims.push_back(d - sparse_dim + 1);
    }
  }

  Tensor rows_of(const Tensor& indices) const {
    const std::vector<Scalar> rows(kept_rows.begin(), kept_rows.end());
    return index_select(
        indices, 0,
        from_values(DimVector{std::ssize(rows)}, rows, Dtype::kInt64, indices.device()));
  }

  DimVector kept_sizes;
  DimVector kept_rows;
  DimVector value_dims;
};

Tensor sum_over(const Tensor& input, DimSet dims) {
  const Tensor merged = coalesce(input);
  const Parts& parts = parts_of(merged);
  check_indices(parts.indices, input.sizes());
  const Summed summed(input.sizes(), parts.sparse_dim(), dims);
  DimVector value_dims = summed.value_dims;
  if (summed.kept_rows.empty()) value_dims.push_back(0);
  Tensor values = value_dims.empty() ? parts.values : tsh::sum(parts.values, value_dims, false);
  if (summed.kept_rows.empty()) return values;
  return coalesce(from_parts(summed.rows_of(parts.indices), values, summed.kept_sizes, false));
}

// Every entry gets the gradient of the sum that it went into.
Tensor sum_gradient(const Backward& b, DimSet dims) {
  const Tensor distinct = Groups::by_position(b[0], b.sizes).indices();
  const auto sparse_dim = static_cast<int>(distinct.size(0));
  const Summed summed(b.sizes, sparse_dim, dims);
  Tensor values = values_at(b.grad, summed.rows_of(distinct));
  for (const int64_t dim : summed.value_dims) values = unsqueeze(values, dim);
  values = contiguous(expand(values, stacked(distinct.size(1), b.sizes.subspan(sparse_dim))));
  return from_parts(distinct, values, b.sizes, summed.kept_sizes.empty() || distinct.size(1) < 2);
}

}  // namespace

Tensor pointwise(int functor, std::span<const Operand> operands, const Destination& into) {
  const Operand& first = operands.front();
  const Operand& last = operands.back();
  switch (functor) {
    case kFunctor<k::Negate>:
      return negate(first.tensor(), into);
    case kFunctor<k::Add>:
      return sparse::add(first, last, 1, into);
    case kFunctor<k::Subtract>:
      return sparse::sub(first, last, 1, into);
    case kFunctor<k::Multiply>:
      return is_sparse(first) ? multiply(first.tensor(), last, into)
                              : multiply(last.tensor(), first, into);
    case kFunctor<k::Divide>:
      if (is_sparse(first)) return divide(first.tensor(), last, into);
      [[fallthrough]];
    default:
      refuse_sparse(kPointwiseOps[functor].info.if_sparse);
  }
}

Tensor add(const Operand& input, const Operand& other, Scalar alpha, const Destination& into) {
  return combine(input, other, alpha, false, into);
}

Tensor sub(const Operand& input, const Operand& other, Scalar alpha, const Destination& into) {
  return combine(input, other, alpha, true, into);
}

Tensor sum(const Tensor& input, ReducedDims dims, std::optional<Dtype> dtype) {
  const Tensor source = sparse::to(input, {dtype});
  if (!dims) {
    check_indices(parts_of(source).indices, source.sizes());
    return tsh::sum(values(coalesce(source)), {}, false, dtype);
  }
  const DimSet dropped = wrap_dims(*dims, input.rank());
  OpScope op(kSparseSum, {&source});
  op.derive(0, {counted_indices(source)},
            [=](const Backward& b) { return sum_gradient(b, dropped); });
  return op.finish(sum_over(source, dropped));
}

Tensor sum_as_method(const Tensor& input, ReducedDims dims, bool keepdim,
                     std::optional<Dtype> dtype, const Destination& into) {
  if (keepdim || !into.is_fresh()) refuse_sparse();
  const bool whole = !dims || dims->empty();
  OpScope op(dims ? kSumMethod.with_backward("SumBackward1") : kSumMethod, {&input});
  const DimSet dropped = whole ? DimSet().set() : wrap_dims(*dims, input.rank());
  if (whole) {
    op.derive(0, {}, [](const Backward& b) { return expand(b.grad, b.sizes); });
  } else {
    op.derive(0, {counted_indices(input)},
              [=](const Backward& b) { return sum_gradient(b, dropped); });
  }
  const Dtype wanted = dtype.value_or(is_floating(input.dtype()) ? input.dtype() : Dtype::kInt64);
  return op.finish(tsh::to(sum_over(sparse::to(input, {wanted}), dropped), {wanted}));
}

}  // namespace tsh::sparse
