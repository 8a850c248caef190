#include "runtime/core/tensor.h"

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/missing_feature.h"
#include "runtime/core/facts.h"
#include "runtime/core/write_log.h"

namespace tsh {
namespace {

int64_t bytes_needed(const Layout& layout, Dtype dtype) {
  return checked_mul(layout.end_offset(), element_size(dtype));
}

// The latest change of size that took away some of the first `needed` bytes, or null.
const WriteLog::Move* shrinking_below(const Storage& storage, int64_t needed) {
  const WriteLog* log = storage.write_log_if_any();
  if (log == nullptr) return nullptr;
  const auto found =
      std::find_if(log->moves().rbegin(), log->moves().rend(),
                   [&](const WriteLog::Move& move) { return move.old_nbytes >= needed; });
  return found != log->moves().rend() ? &*found : nullptr;
}

// As record_step, for a tensor that has just been made.
void record_first_step(const Tensor& tensor, StepKind kind, const Tensor* source) {
  Step* parent = source != nullptr ? &source->provenance() : nullptr;
  if (parent != nullptr && (parent->depth >= Step::kMaxDepth || parent->is_of_current_call()))
    return record_step(tensor, kind, source);
  tensor.impl().provenance.defer(kind, parent, tensor.storage().nbytes());
}

Tensor alias_of(const Tensor& of, Counter counter, Layout layout, Dtype dtype) {
  const bool shared = counter == Counter::kShared && !of.is_inference();
  Tensor alias(make_ref<TensorImpl>(of.impl().storage, std::move(layout), dtype,
                                    shared ? of.impl().counter : make_ref<VersionCounter>()));
  if (dtype == of.dtype()) alias.impl().signs = of.signs();
  if (!shared) {
    alias.impl().counter->window = of.impl().counter->window;
    alias.impl().counter->inference = !of.is_inference()       ? Inference::kNo
                                      : context.inference_mode ? Inference::kYes
                                                               : Inference::kDetached;
  }
  record_first_step(alias, shared ? StepKind::kAlias : StepKind::kUntrackedAlias, &of);
  return alias;
}

void link_to_base(TensorImpl& view, TensorImpl& parent) {
  view.base = parent.base ? parent.base : Ref(&parent);
  const ViewKind inherited = parent.base ? parent.view_kind : ViewKind::kPlain;
  view.view_kind = context.grad_enabled ? inherited : ViewKind::kUnderNoGrad;
  view.view_version = static_cast<uint32_t>(view.counter->version);
}

Tensor view_reading(const Tensor& of, Layout&& layout, Dtype dtype, Signs signs) {
  require_strided(of);
  TensorImpl& parent = of.impl();
  Tensor view(make_ref<TensorImpl>(parent.storage, std::move(layout), dtype, parent.counter));
  view.impl().signs = signs;
  view.require_in_bounds();
  link_to_base(view.impl(), parent);
  record_first_step(view, StepKind::kView, &of);
  return view;
}

}  // namespace

[[gnu::flatten]] Tensor Tensor::allocate(Layout layout, Dtype dtype, Device device,
                                         kernels::Contents contents, StepKind kind,
                                         const Tensor* source) {
  Tensor tensor(
      make_ref<TensorImpl>(Ref<Storage>(), std::move(layout), dtype, make_ref<VersionCounter>()));
  tensor.impl().storage = make_ref<Storage>(tensor.impl().bytes_needed, device, contents);
  record_first_step(tensor, kind, source);
  return tensor;
}

Tensor Tensor::on(Storage& storage, Layout layout, Dtype dtype) {
  Tensor tensor(
      make_ref<TensorImpl>(Ref(&storage), std::move(layout), dtype, make_ref<VersionCounter>()));
  record_step(tensor, StepKind::kNew, nullptr);
  return tensor;
}

std::optional<Tensor> Tensor::base() const {
  if (!impl_->base) return std::nullopt;
  return Tensor(impl_->base);
}

uint64_t Tensor::shown_address() const {
  return numel() == 0 ? 0 : storage().shown_address() + offset() * element_size();
}

[[gnu::noinline]] void refuse_sparse(IfSparse how) {
  constexpr std::string_view kHelp =
      "help: convert with .to_dense(), or work on its ._indices() and ._values()";
  const std::string_view name = context.operation.name;
  if (how == IfSparse::kLeftOut) {
    throw MissingFeature<>("tensorsh leaves out this use of {} on a sparse tensor\n{}", name,
                           kHelp);
  }
  throw Error(how == IfSparse::kChecked ? kRuntimeError : kNotImplementedError,
              fmt::format("{} cannot take a sparse tensor here\n{}", name, kHelp));
}

[[gnu::noinline]] void refuse_inference_tensor(const Tensor& tensor, std::string_view what) {
  const Step* origin = origin_of_storage(tensor);
  throw RuntimeError(Diagnostic(
      {fmt::format("a tensor that was made under inference_mode cannot {} outside it", what),
       fact_on("it was made", "made",
               (origin != nullptr ? *origin : tensor.provenance()).facts.site)},
      "use a .clone() of it, or make it under no_grad instead"));
}

Diagnostic out_of_bounds(const Layout& layout, Dtype dtype, const Storage& storage) {
  const int64_t needed = bytes_needed(layout, dtype);
  const Fact fault = fmt::format(
      "sizes {}, strides {} and offset {} need {} bytes of {}, but the storage holds {}",
      tuple_text(layout.sizes()), tuple_text(layout.strides()), layout.offset, needed,
      name_of(dtype), storage.nbytes());
  const WriteLog::Move* move = shrinking_below(storage, needed);
  if (move == nullptr) {
    return {{fault, fmt::format("the last element would be number {}", layout.end_offset() - 1)},
            fmt::format(
                "use a layout that fits, or grow the storage with untyped_storage().resize_({})",
                needed)};
  }
  return {{fault, fact_on(fmt::format("it held {} bytes until it was {}", move->old_nbytes,
                                      move->new_nbytes == 0 ? "freed" : "shrunk"),
                          "freed", move->site)},
          fmt::format("grow the storage with untyped_storage().resize_({}), then refill it with "
                      ".data.copy_(values), as growing does not bring the values back",
                      move->old_nbytes)};
}

[[gnu::noinline]] void check_bounds(const Layout& layout, Dtype dtype, const Storage& storage) {
  if (bytes_needed(layout, dtype) > storage.nbytes())
    throw RuntimeError(out_of_bounds(layout, dtype, storage));
}

[[gnu::flatten]] Tensor make_view(const Tensor& of, Layout&& layout) {
  return view_reading(of, std::move(layout), of.dtype(), of.signs());
}

Tensor make_view(const Tensor& of, Layout layout, Dtype dtype, Signs signs) {
  return view_reading(of, std::move(layout), dtype, signs);
}

Tensor make_view(const Tensor& of, Tensor contents) {
  contents.impl().counter = of.impl().counter;
  link_to_base(contents.impl(), of.impl());
  return contents;
}

Tensor shallow_copy(const Tensor& of, Counter counter) {
  Tensor alias = alias_of(of, counter, of.layout(), of.dtype());
  alias.impl().sparse = of.impl().sparse;
  return alias;
}

Tensor shallow_copy(const Tensor& of, Counter counter, Layout layout, Dtype dtype) {
  require_strided(of);
  return alias_of(of, counter, std::move(layout), dtype);
}

}  // namespace tsh
