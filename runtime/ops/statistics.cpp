#include "runtime/ops/statistics.h"

#include <cmath>
#include <limits>

#include "runtime/base/error.h"
#include "runtime/core/promotion.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/formula.h"
#include "runtime/ops/reduced_over.h"
#include "runtime/ops/two_results.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr OpInfo kVar = {"var", "VarBackward0", kReducingWrite};
constexpr OpInfo kStd = {"std", "StdBackward0", kReducingWrite};
constexpr OpInfo kNorm = {.name = "norm",
                          .backward = "LinalgVectorNormBackward0",
                          .write = kReducingWrite,
                          .if_sparse = IfSparse::kLeftOut};
constexpr OpInfo kVarMean = {"var_mean", "VarMeanBackward0"};
constexpr OpInfo kStdMean = {"std_mean", "StdMeanBackward0"};
constexpr OpInfo kDist = {
    .name = "dist", .backward = "DistBackward0", .if_sparse = IfSparse::kLeftOut};
constexpr OpInfo kRenorm = {"renorm",
                            "RenormBackward0",
                            {.may_be_output = MayBeOutput::kFirst, .uses_every_element = true}};
constexpr OpInfo kTrace = {"trace", "TraceBackward0"};

Tensor store_statistic(OpScope& op, const Tensor& values, Dtype dtype) {
  return op.store(values, {contiguous_layout(values.sizes()), dtype, values.device()}, op.write());
}

Tensor centered(const Tensor& input, const ReducedOver& over) {
  return input - mean(input, over.dims(), true);
}

// In two passes and in double, so that a large mean costs no accuracy.
Tensor exact_variance(const Tensor& input, const ReducedOver& over, double correction,
                      bool keepdim) {
  const Tensor squares = centered(as_dtype(input, Dtype::kFloat64), over);
  square(squares, Destination::in_place(squares));
  const double freedom = over.count() == 0 ? 0 : std::max(over.count() - correction, 0.0);
  return sum(squares, over.dims(), keepdim) / freedom;
}

Tensor through_variance(const Tensor& grad, const Tensor& input, const ReducedOver& over,
                        double correction) {
  const double freedom = over.count() - correction;
  // PyTorch has a rule of its own for a whole tensor without degrees of freedom.
  if (freedom > 0 || (over.are_named() && input.rank() > 0))
    return 2 / freedom * over.aligned(grad) * centered(input, over);
  using Limits = std::numeric_limits<double>;
  return over.aligned(grad) *
         where(eq(centered(input, over), 0), Limits::quiet_NaN(), Limits::infinity());
}

Dtype dtype_of_variance(const Tensor& input, const ReducedOver& over, const Destination& into) {
  if (into.is_fresh() || !is_floating(into.tensor().dtype())) return input.dtype();
  const Dtype wanted = into.tensor().dtype();
  // For a single wide result, PyTorch takes a kernel that lacks the 16-bit floats.
  const bool is_single = input.numel() > 0 && over.count() == static_cast<double>(input.numel());
  const bool lacks_kernel = is_single && !is_16_bit_float(wanted) && is_16_bit_float(input.dtype());
  return lacks_kernel ? input.dtype() : wanted;
}

// Reads the input, and if `takes_root` the result too.
auto var_or_std_derivative(bool takes_root, const ReducedOver& over, double correction) {
  return [=](const Backward& b) {
    const Tensor grad = takes_root ? where(eq(b[1], 0), 0, b.grad / (b[1] * 2)) : b.grad;
    return through_variance(grad, b[0], over, correction);
  };
}

Tensor var_or_std(bool takes_root, const Tensor& input, ReducedDims dims, double correction,
                  bool keepdim, const Destination& into) {
  OpScope op(takes_root ? kStd : kVar, {&input}, into);
  require_floats(input.dtype());
  const ReducedOver over(input, dims);
  const auto derivative = var_or_std_derivative(takes_root, over, correction);
  takes_root ? op.derive(0, {input, kResult}, derivative) : op.derive(0, {input}, derivative);
  const Tensor values = exact_variance(input, over, correction, keepdim);
  return store_statistic(op, takes_root ? unary<k::Sqrt>(values) : values,
                         dtype_of_variance(input, over, into));
}

std::vector<Tensor> var_or_std_and_mean(bool takes_root, const Tensor& input, ReducedDims dims,
                                        double correction, bool keepdim) {
  const ReducedOver over(input, dims);
  const auto compute = [&] {
    return std::array{var_or_std(takes_root, input, dims, correction, keepdim, {}),
                      mean(input, dims, keepdim)};
  };
  const auto through_mean = [=](const Backward& b) {
    return expand(over.aligned(b.grad), b.sizes) / over.count();
  };
  return two_results(
      takes_root ? kStdMean : kVarMean, input, compute,
      {{{var_or_std_derivative(takes_root, over, correction), takes_root}, {through_mean, false}}});
}

bool reduces_no_elements(const Tensor& input, ReducedDims dims) {
  if (input.numel() > 0) return false;
  return !dims || dims->empty() || std::ranges::any_of(*dims, [&](int64_t dim) {
    return input.size(wrap_dim(dim, input.rank())) == 0;
  });
}

Tensor norm_of(const Tensor& input, double p, const ReducedOver& over, bool keepdim) {
  if (p == 0) return sum(binary<k::NotEqual>(input, 0), over.dims(), keepdim);
  if (p == 2 && over.count() != 1) return unary<k::Sqrt>(sum(input * input, over.dims(), keepdim));
  const Tensor magnitudes = unary<k::Abs>(input);
  if (p == 1 || over.count() == 1) return sum(magnitudes, over.dims(), keepdim);
  if (std::isinf(p)) return (p > 0 ? amax : amin)(magnitudes, over.dims(), keepdim, {});
  return pow(sum(pow(magnitudes, p), over.dims(), keepdim), 1 / p);
}

// Where the norm has a kink at 0, the gradient is 0; equal extremes share it.
Tensor through_norm(const Tensor& grad, const Tensor& input, const Tensor& result, double p,
                    const ReducedOver& over) {
  const Tensor signs = unary<k::Sign>(input);
  if (p == 1) return signs * grad;
  if (p == 2) return grad * where(eq(result, 0), 0, input / result);
  const Tensor magnitudes = unary<k::Abs>(input);
  if (std::isinf(p)) {
    const Tensor chosen = either(eq(magnitudes, result), unary<k::IsNan>(input));
    return signs * (grad / sum(chosen, over.dims(), true) * chosen);
  }
  return where(eq(input, 0), 0, signs * pow(magnitudes, p - 1)) *
         where(eq(result, 0), 0, grad * pow(result, 1 - p));
}

}  // namespace

Tensor variance(const Tensor& input, ReducedDims dims, double correction, bool keepdim,
                Destination into) {
  return var_or_std(false, input, dims, correction, keepdim, into);
}

Tensor standard_deviation(const Tensor& input, ReducedDims dims, double correction, bool keepdim,
                          Destination into) {
  return var_or_std(true, input, dims, correction, keepdim, into);
}

std::vector<Tensor> var_mean(const Tensor& input, ReducedDims dims, double correction,
                             bool keepdim) {
  return var_or_std_and_mean(false, input, dims, correction, keepdim);
}

std::vector<Tensor> std_mean(const Tensor& input, ReducedDims dims, double correction,
                             bool keepdim) {
  return var_or_std_and_mean(true, input, dims, correction, keepdim);
}

Tensor norm(const Tensor& input, double p, ReducedDims dims, bool keepdim,
            std::optional<Dtype> wanted, Destination into) {
  const Dtype dtype = wanted.value_or(input.dtype());
  require_floats(input.dtype());
  if (promote_types(input.dtype(), dtype) != dtype) {
    throw RuntimeError(
        "norm may widen {} but not turn it into {}\nhelp: convert the result instead",
        name_of(input.dtype()), name_of(dtype));
  }
  if ((p < 0 || std::isinf(p)) && reduces_no_elements(input, dims)) {
    throw RuntimeError("the {}-norm of no elements is undefined, and sizes {} leave it none", p,
                       tuple_text(input.sizes()));
  }
  const ReducedOver over(input, dims);
  OpScope op(kNorm, {&input}, into);
  op.derive(0, {input, kResult}, [=](const Backward& b) {
    return p == 0 ? std::nullopt
                  : std::optional(
                        through_norm(over.aligned(b.grad), b[0], over.aligned(b[1]), p, over));
  });
  return store_statistic(op, norm_of(widened(input, dtype), p, over, keepdim), dtype);
}

Tensor dist(const Tensor& input, const Tensor& other, double p) {
  OpScope op(kDist, {&input, &other});
  op.check_in_order({&other, &input});
  for (const size_t side : {0, 1}) {
    op.derive(side, {input, other, kResult}, [=](const Backward& b) -> std::optional<Tensor> {
      if (p == 0) return std::nullopt;
      const Tensor difference = b[0] - b[1];
      return through_norm(side == 0 ? b.grad : -b.grad, difference, b[2], p, {difference, {}});
    });
  }
  return op.finish(norm(sub(input, other), p, {}, false));
}

Tensor renorm(const Tensor& input, double p, int64_t dim, double limit, Destination into) {
  constexpr double kMargin = 1e-7;  // PyTorch adds it to each norm that it divides by.
  OpScope op(kRenorm, {&input}, into);
  if (!(p > 0 && limit >= 0) || input.rank() < 2) {
    throw RuntimeError(
        "renorm needs p > 0, maxnorm >= 0 and 2 or more dimensions, but got {}, {} and sizes "
        "{}\nhelp: for a vector, use x[None].renorm(p, 0, maxnorm)",
        p, limit, tuple_text(input.sizes()));
  }
  DimVector others;
  for (int d = 0; d < input.rank(); ++d) {
    if (d != wrap_dim(dim, input.rank())) others.push_back(d);
  }
  const ReducedOver over(input, others);
  op.derive(0, {input}, [=](const Backward& b) {
    const Tensor norms = norm(b[0], p, over.dims(), true);
    const Tensor inverse = 1 / (norms + kMargin);
    const Tensor by_norm =
        through_norm(sum(b[0] * b.grad, over.dims(), true), b[0], norms, p, over);
    return where(lt(limit, norms), limit * inverse * (b.grad - inverse * by_norm), b.grad);
  });
  const Tensor norms = norm(input, p, others, true, arithmetic_dtype(input.dtype()));
  const Tensor factors = where(lt(limit, norms), limit / (norms + kMargin), 1);
  return store_statistic(op, input * as_dtype(factors, input.dtype()), input.dtype());
}

Tensor trace(const Tensor& matrix) {
  if (matrix.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool, "convert with .int()");
  if (matrix.rank() != 2) {
    throw RuntimeError(
        "trace needs a matrix, but got sizes {}\nhelp: for a batch, use x.diagonal(0, -2, "
        "-1).sum(-1)",
        tuple_text(matrix.sizes()));
  }
  OpScope op(kTrace, {&matrix});
  op.derive(0, {}, [](const Backward& b) {
    return where(eye(b.sizes[0], b.sizes[1], {Dtype::kBool, b.grad.device()}), b.grad, 0);
  });
  return op.finish(sum(diagonal(matrix, 0, 0, 1), {}, false));
}

}  // namespace tsh
