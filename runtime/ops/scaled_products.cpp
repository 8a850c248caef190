#include "runtime/ops/scaled_products.h"

#include "runtime/base/error.h"
#include "runtime/core/promotion.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/fused.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr WritePolicy kScaledProductWrite = {.refuses = Refuses::kNothing,
                                             .may_be_output = MayBeOutput::kFirst};
constexpr OpInfo kAddmm = {"addmm", "AddmmBackward0", kScaledProductWrite};
constexpr OpInfo kAddmv = {"addmv", "AddmvBackward0", kScaledProductWrite};
constexpr OpInfo kBaddbmm = {"baddbmm", "BaddbmmBackward0", kScaledProductWrite};
constexpr OpInfo kAddbmm = {"addbmm", "AddbmmBackward0", kScaledProductWrite};
constexpr OpInfo kAddr = {"addr",
                          "AddrBackward0",
                          {.out_dtype = OutDtype::kCastable,
                           .may_be_output = MayBeOutput::kFirst,
                           .checks_before_resizing = true}};

// The call of one of these operations. It states the input's derivative.
class ScaledProductScope : public OpScope {
 public:
  ScaledProductScope(const OpInfo& info, const Tensor& input, const Tensor& left,
                     const Tensor& right, Scalar beta, const Destination& destination)
      : OpScope(info, {&input, &left, &right}, destination),
        input_(input),
        left_(left),
        right_(right),
        beta_(beta) {
    check_in_order({&left, &right});
    derive(0, {}, [=](const Backward& b) { return times(b.grad, beta); });
  }

  void require_factor_ranks(int left_rank, int right_rank) const {
    if (left_.rank() == left_rank && right_.rank() == right_rank) return;
    // PyTorch first asks a batch for its sizes, which is an IndexError if it has too few.
    const bool lacks_dim = left_rank == 3 && (left_.rank() < 2 || right_.rank() < 3);
    throw Error(lacks_dim ? kIndexError : kRuntimeError,
                fmt::format("{} multiplies a {}-d and a {}-d tensor, but got sizes {} and "
                            "{}\nhelp: matmul and @ take any ranks",
                            context.operation.name, left_rank, right_rank,
                            tuple_text(left_.sizes()), tuple_text(right_.sizes())));
  }

  void require_input_fits(IntSpan sizes) const {
    const bool in_place = into().is_in_place();
    if (in_place ? same(input_.sizes(), sizes) : broadcasts_to(input_.sizes(), sizes)) return;
    throw RuntimeError("an input of sizes {} does not {} the product's sizes {}",
                       tuple_text(input_.sizes()), in_place ? "have" : "broadcast to",
                       tuple_text(sizes));
  }

  // Ends the call. `multiply` is given the two factors.
  template <typename Multiply>
  Tensor add_product(Scalar alpha, Multiply multiply) {
    require_same_dtype(input_, left_, "the first factor");
    require_same_dtype(input_, right_, "the second factor");
    const Dtype dtype = input_.dtype();
    const Tensor product = is_floating(dtype)
                               ? multiply(widened(left_, dtype), widened(right_, dtype))
                               : multiply(left_, right_);
    require_input_fits(product.sizes());
    const bool has_terms = left_.numel() > 0;
    // A factor of 0 hides the NaNs of its term, but for the product of 16-bit floats.
    const auto term = [&](const Tensor& tensor, Scalar factor, bool keeps_nans) {
      if (product.numel() == 0) return Operand(0);
      const Scalar own = has_terms ? factor_for(factor, dtype) : factor;
      return own.equals(0) && !keeps_nans ? Operand(0) : times(tensor, own);
    };
    // If the inner size is 0, PyTorch scales the input as mul_ would.
    if (!has_terms && product.numel() > 0 && !beta_.equals(0) &&
        !can_cast(beta_.natural_dtype(), dtype)) {
      throw RuntimeError("beta={} does not suit a result of {}\nhelp: convert with .float()",
                         beta_.text(), name_of(dtype));
    }
    return store_functor(
        *this, kFunctor<kernels::Add>,
        {term(widened(input_, dtype), beta_, false),
         term(product, has_terms ? alpha : 0, is_16_bit_float(dtype))},
        {contiguous_layout(product.sizes()), dtype, common_device(write().inputs)});
  }

 private:
  const Tensor& input_;
  const Tensor& left_;
  const Tensor& right_;
  Scalar beta_;
};

// PyTorch refuses an expanded destination only when it copies the input there.
OpInfo allowing_expanded_in_place(OpInfo info, const Destination& into) {
  info.write.allows_expanded = into.is_in_place();
  return info;
}

// For addbmm, the gradient is one matrix that stands for the whole batch.
void derive_batch_product(OpScope& op, const Tensor& left, const Tensor& right, Scalar alpha) {
  const auto batch_of = [](const Backward& b) {
    return b.grad.rank() == 3 ? b.grad : expand(b.grad, DimVector{b.sizes[0], -1, -1});
  };
  op.derive(1, {right}, [=](const Backward& b) {
    return times(bmm(batch_of(b), transpose_last_two(b[0])), alpha);
  });
  op.derive(2, {left}, [=](const Backward& b) {
    return times(bmm(transpose_last_two(b[0]), batch_of(b)), alpha);
  });
}

Scalar checked_addr_factor(std::string_view name, Scalar factor, Dtype dtype) {
  if (factor.is_bool() ? dtype != Dtype::kBool : factor.is_floating() && !is_floating(dtype)) {
    throw RuntimeError("{}={} does not suit a result of {}\nhelp: convert with .float()", name,
                       factor.text(), name_of(dtype));
  }
  return factor.checked(dtype).number();
}

}  // namespace

Tensor addmm(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
             Scalar alpha, Destination into) {
  if (left.is_sparse() || right.is_sparse())
    return add(times(input, beta), mm(left, right), alpha, into);
  ScaledProductScope op(kAddmm, input, left, right, beta, into);
  derive_matrix_product(op, 1, left, right, alpha);
  op.require_factor_ranks(2, 2);
  return op.add_product(alpha, [](const Tensor& a, const Tensor& b) { return mm(a, b); });
}

Tensor addmv(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
             Scalar alpha, Destination into) {
  ScaledProductScope op(allowing_expanded_in_place(kAddmv, into), input, left, right, beta, into);
  op.derive(1, {right}, [=](const Backward& b) { return times(outer(b.grad, b[0]), alpha); });
  op.derive(2, {left},
            [=](const Backward& b) { return times(mv(transpose_matrix(b[0]), b.grad), alpha); });
  op.require_factor_ranks(2, 1);
  return op.add_product(alpha, [](const Tensor& a, const Tensor& b) { return mv(a, b); });
}

Tensor baddbmm(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
               Scalar alpha, Destination into) {
  ScaledProductScope op(allowing_expanded_in_place(kBaddbmm, into), input, left, right, beta, into);
  derive_batch_product(op, left, right, alpha);
  op.require_factor_ranks(3, 3);
  return op.add_product(alpha, [](const Tensor& a, const Tensor& b) { return bmm(a, b); });
}

Tensor addbmm(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta,
              Scalar alpha, Destination into) {
  ScaledProductScope op(kAddbmm, input, left, right, beta, into);
  derive_batch_product(op, left, right, alpha);
  op.require_factor_ranks(3, 3);
  return op.add_product(alpha, [](const Tensor& a, const Tensor& b) {
    return sum(bmm(a, b), DimVector{0}, false, a.dtype());
  });
}

Tensor addr(const Tensor& input, const Tensor& left, const Tensor& right, Scalar beta, Scalar alpha,
            Destination into) {
  ScaledProductScope op(kAddr, input, left, right, beta, into);
  op.derive(1, {right}, [=](const Backward& b) { return times(mv(b.grad, b[0]), alpha); });
  op.derive(2, {left},
            [=](const Backward& b) { return times(mv(transpose_matrix(b.grad), b[0]), alpha); });
  op.require_factor_ranks(1, 1);
  const DimVector sizes = {left.size(0), right.size(0)};
  op.require_input_fits(sizes);
  const Tensor addend = expand(input, sizes);
  const Tensor column = unsqueeze(left, 1);
  const Result result = pointwise_result(std::array{&addend, &column, &right}, kAllDtypes);
  const Dtype dtype = result.dtype;
  const Scalar own_beta = checked_addr_factor("beta", beta, dtype);
  const Tensor product =
      times(as_dtype(column, dtype), checked_addr_factor("alpha", alpha, dtype)) *
      as_dtype(right, dtype);
  return op.store(own_beta.equals(0) ? product : times(as_dtype(addend, dtype), own_beta) + product,
                  result, op.write());
}

}  // namespace tsh
