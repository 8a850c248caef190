#include "runtime/gate/op_scope.h"

#include <algorithm>

#include "runtime/core/extended_backend.h"
#include "runtime/core/sparse_parts.h"
#include "runtime/gate/relayout.h"

namespace tsh {

void OpScope::open(TensorRefs inputs) {
  if (context.operation.call == 0) announcement_.emplace(info_.name);
  if (info_.if_sparse != IfSparse::kAccept) {
    for (const Tensor* input : tensors_) require_strided(*input, info_.if_sparse);
  }
  for (const Tensor* input : tensors_) {
    if (is_extended(input->dtype())) check_extended(input->dtype());
  }
  const bool is_tracked = std::ranges::any_of(tensors_, autograd::is_tracked) ||
                          (into_.is_out() && autograd::requires_grad(into_.tensor()));
  if (!is_tracked || !autograd::is_recording()) return;

  using Kind = autograd::Node::Kind;
  if (info_.gradient == Gradient::kNone ||
      (info_.gradient == Gradient::kOnlyInPlace && !into_.is_in_place())) {
    pause_.emplace();
  } else if (!into_.is_out()) {
    if (into_.is_in_place()) autograd::check_writable(into_.tensor());
    if (info_.gradient == Gradient::kInnerSteps) return;
    start(info_.backward,
          info_.gradient == Gradient::kForwarded ? Kind::kForwarding : Kind::kOrdinary, inputs,
          into_.is_in_place() ? inputs[0] : nullptr);
    pause_.emplace();
  } else if (info_.out_with_grad == OutWithGrad::kRecordWithoutDerivative) {
    autograd::check_writable(into_.tensor());
    std::vector<const Tensor*> all = {&into_.tensor()};
    all.insert(all.end(), inputs.begin(), inputs.end());
    start("", Kind::kNoDerivative, all, &into_.tensor());
    pause_.emplace();
  } else {
    throw RuntimeError(
        "{} cannot take out= while one of its tensors requires grad, as out= records no "
        "history\nhelp: use the result that it returns, or call it under `with torch.no_grad():`",
        context.operation.name);
  }
}

void OpScope::check_extended(Dtype dtype) const {
  if (info_.takes < (is_complex(dtype) ? Takes::kComplex : Takes::kAnyDtype))
    refuse_extended(dtype);
}

Tensor OpScope::store(const Tensor& values, const Result& result, const Write& write) {
  return produce(result, write, [&](const WriteGate& gate) {
    copy_elements(gate.backend(), gate.output(), gate.read(values));
  });
}

Tensor OpScope::store(const Tensor& values, const Write& write) {
  if (into_.is_fresh()) return finish(values);
  return store(values, {values.layout(), values.dtype(), values.device()}, write);
}

// A view operation in place changes no element, so unlike a write it does not rebase the tensor's
// base.
Tensor OpScope::relayout(Layout&& layout) {
  written_ = nullptr;
  return finish(change_layout(into_.tensor(), std::move(layout)));
}

void OpScope::hide_inner_steps(const Tensor& result) const {
  const auto hide = [&](const Tensor& made) {
    if (made.storage().id() <= newest_outer_storage_) return false;
    made.storage().forget_writes();
    if (!info_.counts_inner_writes) made.impl().counter->version = 0;
    made.impl().base = {};
    return true;
  };
  if (result.is_sparse()) {
    hide(sparse::parts_of(result).indices);
    hide(sparse::parts_of(result).values);
    if (!result.base()) hide(result);
  } else if (hide(result) && result.provenance().facts.kind == StepKind::kNew &&
             !tensors_.empty()) {
    // It began as zeros, but what it holds now comes from the inputs.
    record_step(result, StepKind::kComputed, tensors_[0]);
  }
}

void refuse_dtype(Dtype dtype, std::string_view advice, const ErrorClass& error) {
  throw Error(error, fmt::format("{} is not defined for {}\nhelp: {}", context.operation.name,
                                 name_of(dtype), advice));
}

}  // namespace tsh
