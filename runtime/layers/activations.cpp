#include "runtime/layers/activations.h"

#include <numbers>

#include "runtime/base/error.h"
#include "runtime/layers/layer_scope.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/bernoulli.h"
#include "runtime/ops/creation.h"

namespace tsh {
namespace {

namespace k = kernels;

constexpr WritePolicy kActivationWrite = {.effect = Effect::kPointwise};
constexpr OpInfo kLeakyRelu = {"leaky_relu", "LeakyReluBackward0", kActivationWrite};
constexpr OpInfo kElu = {"elu", "EluBackward0", kActivationWrite};
constexpr OpInfo kGelu = {"gelu", "GeluBackward0", kActivationWrite};
constexpr OpInfo kSilu = {"silu", "SiluBackward0", kActivationWrite};
constexpr OpInfo kSoftplus = {"softplus", "SoftplusBackward0", kActivationWrite};

// `function` gives the values, and `chain` the gradient from that of the result and `saved`.
template <typename Function, typename Chain>
Tensor activate(const OpInfo& info, const Tensor& input, const Destination& into, Function function,
                const ToSave& saved, Chain chain) {
  LayerScope op(info, {&input}, into);
  Result result = pointwise_result(std::array{&input}, kFloats);
  op.derive(0, {saved}, [chain](const Backward& b) { return chain(wide(b.grad), wide(b[0])); });
  return op.store_as(function(wide(input)), std::move(result.layout), result.dtype);
}

// In place, only the result is saved, so its sign has to tell that of the input.
void require_sign_kept(std::string_view parameter, double value) {
  if (!(value < 0)) return;
  throw RuntimeError(
      "backward cannot go through an activation in place with {}={}, as its result does not tell "
      "which inputs were negative\nhelp: use the form that is not in place",
      parameter, value);
}

// GELU is x * cdf(x), for the normal distribution or for one that is close to it.
struct Distribution {
  Tensor (*cdf)(const Tensor&);
  Tensor (*density)(const Tensor&);
};

constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluCubic = 0.044715;

Tensor gelu_tanh(const Tensor& x) {
  return unary<k::Tanh>(kRootOfTwoOverPi * (x + kGeluCubic * (x * x * x)));
}

constexpr Distribution kNormal = {
    [](const Tensor& x) { return 0.5 * (1 + unary<k::Erf>(x * (std::numbers::sqrt2 / 2))); },
    [](const Tensor& x) { return kRootOfTwoOverPi / 2 * unary<k::Exp>(x * x * -0.5); }};
constexpr Distribution kNearlyNormal = {[](const Tensor& x) { return 0.5 * (1 + gelu_tanh(x)); },
                                        [](const Tensor& x) {
                                          return kRootOfTwoOverPi / 2 * (1 - square(gelu_tanh(x))) *
                                                 (1 + 3 * kGeluCubic * (x * x));
                                        }};

}  // namespace

Tensor leaky_relu(const Tensor& input, double negative_slope, Destination into) {
  const bool in_place = into.is_in_place();
  return activate(
      in_place ? kLeakyRelu.with_backward("LeakyReluBackward1") : kLeakyRelu, input, into,
      [=](const Tensor& x) { return where(lt(0, x), x, x * negative_slope); },
      in_place ? kResult : input,
      [=](const Tensor& grad, const Tensor& saved) {
        if (in_place) require_sign_kept("negative_slope", negative_slope);
        return where(lt(0, saved), grad, grad * negative_slope);
      });
}

Tensor elu(const Tensor& input, double alpha, Destination into) {
  const bool in_place = into.is_in_place();
  return activate(
      in_place ? kElu.with_backward("EluBackward1") : kElu, input, into,
      [=](const Tensor& x) { return where(le(x, 0), unary<k::Expm1>(x) * alpha, x); },
      in_place ? kResult : input,
      [=](const Tensor& grad, const Tensor& saved) {
        if (in_place) require_sign_kept("alpha", alpha);
        const Tensor slope = in_place ? saved + alpha : unary<k::Exp>(saved) * alpha;
        return where(le(saved, 0), grad * slope, grad);
      });
}

Tensor gelu(const Tensor& input, std::string_view approximate) {
  if (approximate != "none" && approximate != "tanh")
    throw RuntimeError(R"(approximate must be "none" or "tanh", not "{}")", approximate);
  const Distribution normal = approximate == "none" ? kNormal : kNearlyNormal;
  return activate(
      kGelu, input, {}, [=](const Tensor& x) { return x * normal.cdf(x); }, input,
      [=](const Tensor& grad, const Tensor& x) {
        return grad * (normal.cdf(x) + x * normal.density(x));
      });
}

Tensor silu(const Tensor& input, Destination into) {
  return activate(
      kSilu, input, into, [](const Tensor& x) { return x / (1 + unary<k::Exp>(-x)); }, input,
      [](const Tensor& grad, const Tensor& x) {
        const Tensor gate = unary<k::Sigmoid>(x);
        return grad * gate * (1 + x * (1 - gate));
      });
}

Tensor softplus(const Tensor& input, double beta, double threshold) {
  return activate(
      kSoftplus, input, {},
      [=](const Tensor& x) {
        const Tensor scaled = x * beta;
        return where(lt(threshold, scaled), x, unary<k::Log1p>(unary<k::Exp>(scaled)) / beta);
      },
      input,
      [=](const Tensor& grad, const Tensor& x) {
        const Tensor scaled = x * beta;
        return where(lt(threshold, scaled), grad, grad * unary<k::Sigmoid>(scaled));
      });
}

Tensor dropout(const Tensor& input, double p, bool training, Destination into) {
  if (!(p >= 0 && p <= 1)) throw ValueError("dropout needs a probability p from 0 to 1, not {}", p);
  if (p == 0 || !training || input.numel() == 0) return input;
  require_strided(input);
  const Tensor mask =
      zeros(p == 1 ? Layout() : layout_like(input.layout()), TensorOptions().like(input));
  if (p < 1) {
    if (!is_floating(input.dtype()))
      refuse_dtype(input.dtype(), "convert with .float()", kRuntimeError);
    binary<k::Divide>(fill_bernoulli(mask, 1 - p), 1 - p, Destination::in_place(mask));
  }
  return binary<k::Multiply>(input, mask, into);
}

}  // namespace tsh
