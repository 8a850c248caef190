#include "runtime/gate/op_scope.h"

#include "runtime/base/error.h"
#include "runtime/core/write_log.h"
#include "runtime/engine/backward.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/composite.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/views.h"
#include "tests/unit/catch.h"

namespace tsh {
namespace {

constexpr OpInfo kSquarePlus = {"square_plus", "SquarePlusBackward0", {Effect::kPointwise}};

// x * x + y, by way of a write to a view of a temporary.
Tensor square_plus(const Tensor& x, const Tensor& y, Destination into = {}) {
  return composite(kSquarePlus, {&x, &y}, into, [&](const Tensor& first) {
    const Tensor squares = alias(first * first);
    return add(squares, y, 1, Destination::in_place(squares));
  });
}

Tensor counting_leaf() {
  Tensor leaf = arange(1.0, 4.0, 1);
  autograd::set_requires_grad(leaf, true);
  return leaf;
}

Tensor gradient_of_sum(const Tensor& output, const Tensor& leaf) {
  const std::array<autograd::Seed, 1> seeds = {{{sum(output, {}, false)}}};
  return autograd::gradients(seeds, {&leaf, 1}, false, false)[0].value();
}

TEST_CASE("a composite hides its inner steps", "[op_scope]") {
  const Tensor x = arange(1.0, 4.0, 1);
  const Tensor result = square_plus(x, x);
  CHECK(item(sum(result, {}, false)).equals(20));
  CHECK(result.version() == 0);
  CHECK_FALSE(result.base().has_value());
  CHECK(result.storage().write_log_if_any() == nullptr);
  CHECK(result.provenance().facts.operation.name == "square_plus");
  CHECK(result.provenance().parent.get() == &x.provenance());
}

TEST_CASE("a composite has the derivative of its steps, also in place", "[op_scope]") {
  const Tensor leaf = counting_leaf();
  const Tensor wanted = arange(3.0, 8.0, 2);  // 2x + 1
  const Tensor fresh = square_plus(leaf, leaf);
  CHECK(autograd::grad_fn(fresh)->name == "SquarePlusBackward0");
  CHECK(equal(gradient_of_sum(fresh, leaf), wanted));

  const Tensor target = clone(leaf);
  CHECK(square_plus(target, leaf, Destination::in_place(target)).is(target));
  CHECK(target.version() == 1);
  CHECK(equal(target, fresh));
  CHECK(equal(gradient_of_sum(target, leaf), wanted));
}

TEST_CASE("a composite's destination passes the gate", "[op_scope]") {
  const Tensor x = arange(1.0, 4.0, 1);
  const Tensor out = zeros(contiguous_layout(DimVector{0}));
  CHECK(equal(square_plus(x, x, Destination::out(out)), square_plus(x, x)));
  CHECK(out.version() == 1);

  const auto refusal = [](const Tensor& a, const Tensor& b, const Destination& into) {
    try {
      square_plus(a, b, into);
    } catch (const RuntimeError& error) {
      return std::string(error.what());
    }
    return std::string("none");
  };
  const Tensor leaf = counting_leaf();
  const Tensor head = narrow(x, 0, 0, 2);
  const Tensor integers = arange(0, 3, 1);
  CHECK(refusal(leaf, x, Destination::out(out)).starts_with("square_plus cannot take out="));
  CHECK(refusal(leaf, x, Destination::in_place(leaf)).find("a leaf") != std::string::npos);
  CHECK(refusal(x, x, Destination::out(integers)).starts_with("the result of square_plus is"));
  CHECK(refusal(head, narrow(x, 0, 1, 2), Destination::in_place(head))
            .starts_with("square_plus would write"));
  CHECK(x.version() == 0);
}

}  // namespace
}  // namespace tsh
