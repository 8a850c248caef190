#include "runtime/ops/complex_views.h"

#include <optional>
#include <string>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/core/facts.h"
#include "runtime/core/promotion.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kViewAsReal = for_any_dtype({"view_as_real", "ViewAsRealBackward0"});
constexpr OpInfo kViewAsComplex = for_any_dtype({"view_as_complex", "ViewAsComplexBackward0"});
constexpr OpInfo kConjView = for_complex({"conj", "ConjBackward0"});

constexpr Signs kConjugated = {.conjugated = true};
constexpr Signs kNegatedSigns = {.negated = true};

void require_complex(const Tensor& input) {
  if (is_complex(input.dtype())) return;
  throw RuntimeError("{} needs a complex tensor, not one of {}\nhelp: convert with .cfloat()",
                     context.operation.name, name_of(input.dtype()));
}

// The oldest step of the latest run of steps, on the tensor's storage, that all pass `test`.
template <typename Test>
Fact since_when(const Tensor& tensor, std::string what, Test test) {
  const Step* step = &tensor.provenance();
  while (step->parent && step->parent->facts.storage_id == step->facts.storage_id &&
         test(step->parent->facts))
    step = step->parent.get();
  return fact_on(std::move(what), "made", step->facts.site);
}

// Why the floats of `layout` cannot be taken two at a time, or nothing if they can.
std::optional<std::string> why_unpaired(const Layout& layout) {
  const int last = layout.rank() - 1;
  if (last < 0 || layout.size(last) != 2)
    return fmt::format("the last size must be 2, but the sizes are {}", tuple_text(layout.sizes()));
  if (layout.stride(last) != 1) {
    return fmt::format("the two parts must be neighbours in memory, but the last stride is {}",
                       layout.stride(last));
  }
  for (int d = 0; d < last; ++d) {
    if (layout.size(d) != 1 && layout.stride(d) % 2 != 0)
      return fmt::format("stride[{}] is {}, which is no whole number of pairs", d,
                         layout.stride(d));
  }
  if (layout.offset % 2 == 0) return std::nullopt;
  return fmt::format("the storage offset is {}, which is no whole number of pairs", layout.offset);
}

[[noreturn]] void refuse_unpaired(const Tensor& input, std::string why) {
  std::vector<Fact> facts = {"view_as_complex takes two floats for each complex element",
                             std::move(why)};
  if (input.rank() == 0 || input.sizes().back() != 2)
    throw RuntimeError(
        Diagnostic(std::move(facts), "split the last dimension: x.unflatten(-1, (-1, 2))"));
  facts.push_back(since_when(input, "it got such a layout", [](const Step::Facts& earlier) {
    return earlier.layout.rank() > 0 && earlier.layout.sizes().back() == 2 &&
           why_unpaired(earlier.layout);
  }));
  // With an odd offset or sizes of 1, the tensor may count as contiguous already.
  throw RuntimeError(Diagnostic(std::move(facts),
                                is_contiguous(input.layout())
                                    ? "take a .clone(memory_format=torch.contiguous_format) first"
                                    : "call .contiguous() first"));
}

Tensor reread(OpScope& op, const Tensor& input, const Layout& layout, Dtype dtype, Signs signs) {
  op.mark_replayed();
  return op.finish(make_view(input, layout, dtype, signs));
}

Tensor resolved_if(bool is_set, const Tensor& input) {
  if (!is_set) return unchanged(input, NoOp::kResolved);
  return copy_as(input, layout_like(input.layout()), input.dtype(), StepKind::kForcedCopy);
}

}  // namespace

Layout layout_of_parts(const Layout& complex) {
  if (complex.rank() == kMaxRank) throw_too_many_dims(kMaxRank + 1);
  Layout parts(complex, checked_mul(complex.offset, 2));
  for (int64_t& stride : parts.strides()) stride = checked_mul(stride, 2);
  parts.push_back(2, 1);
  return parts;
}

Tensor view_as_real(const Tensor& input) {
  OpScope op(kViewAsReal, {&input});
  require_complex(input);
  if (input.signs().conjugated) require_resolved(input);
  op.derive(0, {}, [](const Backward& b) {
    const Tensor packed = contiguous(b.grad);
    return view_as_complex(why_unpaired(packed.layout()) ? clone(packed, MemoryFormat::kContiguous)
                                                         : packed);
  });
  return reread(op, input, layout_of_parts(input.layout()), real_dtype(input.dtype()),
                input.signs());
}

Tensor view_as_complex(const Tensor& input) {
  OpScope op(kViewAsComplex, {&input});
  if (!kFloats.contains(input.dtype()) || input.dtype() == Dtype::kBFloat16)
    refuse_dtype(input.dtype(), "convert with .float()", kRuntimeError);
  if (std::optional<std::string> why = why_unpaired(input.layout()))
    refuse_unpaired(input, *std::move(why));
  Layout pairs(input.layout(), input.offset() / 2);
  pairs.erase(input.rank() - 1);
  for (int64_t& stride : pairs.strides()) stride /= 2;
  op.derive(0, {}, [](const Backward& b) { return view_as_real(resolve_conj(b.grad)); });
  return reread(op, input, pairs, complex_of(input.dtype()), input.signs());
}

Tensor flip_signs(const Tensor& input, Signs signs) {
  signs.conjugated &= is_complex(input.dtype());
  if (!signs.any()) return input;
  OpScope op(kConjView, {&input});
  if (signs.negated) op.rename("NegViewBackward0");
  op.derive(0, {}, [=](const Backward& b) { return flip_signs(b.grad, signs); });
  return reread(op, input, input.layout(), input.dtype(), input.signs() ^ signs);
}

Tensor conj(const Tensor& input) { return flip_signs(input, kConjugated); }

Tensor real(const Tensor& input) {
  if (!is_complex(input.dtype())) return input;
  return select(view_as_real(input.signs().conjugated ? conj(input) : input), -1, 0);
}

Tensor imag(const Tensor& input) {
  require_complex(input);
  return select(input.signs().conjugated ? flip_signs(view_as_real(conj(input)), kNegatedSigns)
                                         : view_as_real(input),
                -1, 1);
}

Tensor conjugate_transpose(const Tensor& input) {
  if (input.rank() != 0 && input.rank() != 2) {
    throw RuntimeError("H needs a matrix, but got sizes {}\nhelp: use .mH for a batch, or .conj()",
                       tuple_text(input.sizes()));
  }
  return adjoint(input);
}

Tensor adjoint(const Tensor& input) { return conj(transpose_last_two(input)); }

Tensor resolve_conj(const Tensor& input) { return resolved_if(input.signs().conjugated, input); }
Tensor resolve_neg(const Tensor& input) { return resolved_if(input.signs().negated, input); }
Tensor resolve_signs(const Tensor& input) {
  return input.signs().any() ? resolved_if(true, input) : input;
}

void require_resolved(const Tensor& tensor) {
  if (!tensor.signs().any()) return;
  const bool is_conjugate = tensor.signs().conjugated;
  throw RuntimeError(Diagnostic(
      {fmt::format(
           "{} cannot take a lazy {}, as the storage holds other signs than the tensor shows",
           context.operation.name, is_conjugate ? "conjugate" : "negation"),
       since_when(tensor, "the signs were changed without a copy",
                  [](const Step::Facts& earlier) { return earlier.signs.any(); })},
      fmt::format("call .resolve_{}() first, which copies", is_conjugate ? "conj" : "neg")));
}

}  // namespace tsh
