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
  const StepKind kind = shared ? StepKind::kAlias : StepKind::kUntrackedAlias;
  alias.impl().provenance = {kind, &of.provenance(), of.storage().nbytes()};
  if (alias.impl().provenance.needs_recording()) record_step(alias, kind, &of);
  return alias;
}

}  // namespace

TensorImpl::TensorImpl(const Layout& where, Dtype type, Device device, kernels::Contents contents,
                       StepKind kind, Step* source)
    : layout(where), dtype(type), counter(make_ref<VersionCounter>()) {
  measure();
  storage = make_ref<Storage>(bytes_needed, device, contents);
  provenance = {kind, source, bytes_needed};
}

[[gnu::flatten]] Tensor Tensor::allocate(const Layout& layout, Dtype dtype, Device device,
                                         kernels::Contents contents, StepKind kind,
                                         const Tensor* source) {
  Tensor tensor(make_ref<TensorImpl>(layout, dtype, device, contents, kind,
                                     source != nullptr ? &source->provenance() : nullptr));
  if (tensor.impl().provenance.needs_recording()) record_step(tensor, kind, source);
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

[[gnu::flatten]] Tensor make_view(const Tensor& of, const Layout& layout) {
  return make_view_by(of, [&](Layout& own) { own = layout; });
}

Tensor make_view(const Tensor& of, const Layout& layout, Dtype dtype, Signs signs) {
  require_strided(of);
  Tensor view(make_ref<TensorImpl>(of.impl(), of.provenance()));
  view.impl().layout = layout;
  view.impl().dtype = dtype;
  view.impl().signs = signs;
  view.impl().measure();
  view.require_in_bounds();
  record_step(view, StepKind::kView, &of);
  return view;
}

Tensor make_view(const Tensor& of, Tensor contents) {
  TensorImpl& view = contents.impl();
  view.counter = of.impl().counter;
  view.base = Ref(&of.impl().base_for_new_view());
  view.view_kind = of.impl().kind_for_new_view();
  view.view_version = static_cast<uint32_t>(of.version());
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
