#include <fmt/core.h>

#include "interp/library/torch/convert.h"
#include "interp/values/tensor_pitfalls.h"
#include "runtime/alias/advice.h"
#include "runtime/alias/touch.h"
#include "runtime/core/index_walk.h"
#include "runtime/core/transfer.h"
#include "runtime/core/warning.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/views.h"
#include "runtime/print/explain.h"

namespace tsh::interp {
namespace {

// Finding what an index tensor picks takes a table of the tensor's offsets, at 8 bytes each.
constexpr int64_t kMaxOffsetTable = int64_t{1} << 24;

// The step that made the storage, if nothing but `temporary` keeps that alive.
const Step* origin_if_last_holder(const Value& temporary) {
  const auto& impl = static_cast<const TensorImpl&>(*temporary.counted());
  const bool base_holds_it = impl.base && impl.base->storage == impl.storage;
  if (base_holds_it && impl.base->use_count() > 1) return nullptr;
  if (impl.storage->use_count() > (base_holds_it ? 2 : 1)) return nullptr;
  for (const Step* step = impl.history.get(); step != nullptr; step = step->parent.get()) {
    if (step->facts.storage_id != impl.storage->id()) break;
    if (makes_storage(step->facts.kind)) return step->facts.kind == StepKind::kNew ? nullptr : step;
  }
  return nullptr;
}

// `x.clone().add_(1)` and `(x + 1).mul_(2)` are ways to get a result while leaving x alone.
bool is_meant_as_copy(const Step& copy) {
  return copy.facts.kind == StepKind::kComputed || copy.facts.kind == StepKind::kClone;
}

// The statement that stores a changed copy, named `part`, in its original. Empty if there is none.
std::string code_to_store_back(const Step& copy) {
  if (copy.facts.kind != StepKind::kForcedCopy || !copy.parent) return "";
  if (copy.facts.operation.name == "indexing") return quote_site(copy.facts.site).text + " = part";
  const Layout& layout = copy.parent->facts.layout;
  const std::string original = code_of(*copy.parent, copy.facts.site);
  if (original.empty() || is_expanded(layout)) return "";
  return same(layout.sizes(), copy.facts.layout.sizes())
             ? fmt::format("{}.copy_(part)", original)
             : fmt::format("{0}.copy_(part.view_as({0}))", original);
}

std::string way_to_keep_write(const Step& copy) {
  const std::string naming = "part = " + quote_site(copy.facts.site).text;
  const std::string storing = code_to_store_back(copy);
  return storing.empty() ? fmt::format("to keep the result, name the copy first: {}", naming)
                         : fmt::format("write to {}, then store it back: {}", naming, storing);
}

void warn_of_lost_write(const Step& copy) {
  warn({"lost-write", [&] {
          const std::string reason = why_copied(copy);
          return fmt::format(
              "this writes into a temporary copy, which is then dropped\n{} makes a new "
              "tensor{}{}\nhelp: {}",
              quote_site(copy.facts.site).text, reason.empty() ? "" : ": ", reason,
              way_to_keep_write(copy));
        }});
}

// What `tensor[subscript] = …` would store to. `picked` is what reading it gives.
std::optional<WriteRecord> planned_write(const Tensor& tensor, const Tensor& picked,
                                         const std::function<Value(const Value&)>& pick) {
  if (picked.shares_storage(tensor)) return WriteRecord{picked.impl().history};
  const int64_t end = tensor.layout().end_offset();
  if (end - tensor.offset() > kMaxOffsetTable || tensor.device() == Device::kMeta)
    return std::nullopt;
  const Tensor table = arange(tensor.offset(), end, 1, {Dtype::kInt64, tensor.device()});
  const Tensor offsets = on_host(as_tensor(pick(to_value(make_view(table, {tensor.layout(), 0})))));
  WriteRecord write = {tensor.impl().history, {Coverage::Kind::kListed}};
  walk_indices(offsets.sizes(), [&](IntSpan index) {
    write.coverage.offsets.push_back(element_at(offsets, index).to_int());
    return true;
  });
  return write;
}

}  // namespace

void warn_if_assigning_to_copy(const Value& tensor) {
  if (const Step* copy = origin_if_last_holder(tensor)) warn_of_lost_write(*copy);
}

void warn_if_written_and_dropped(const Value& tensor, bool shown) {
  const Step* copy = origin_if_last_holder(tensor);
  const WriteLog* log = as_tensor(tensor).storage().write_log_if_any();
  if (copy == nullptr || log == nullptr || log->entries().empty()) return;
  if (!current_site.contains(log->entries().back().site))
    return warn_if_written_in_vain(tensor, current_site);
  if (!(shown && is_meant_as_copy(*copy))) warn_of_lost_write(*copy);
}

void warn_if_written_in_vain(const Value& variable, Site source) {
  if (!is_tensor(variable) || variable.counted()->use_count() > 1) return;
  Storage& storage = as_tensor(variable).storage();
  // In f(x.float().normal_()), the write makes the argument, whatever f then reads of it.
  if (!storage.has_unread_write || source.contains(storage.write_log().entries().back().site))
    return;
  const Step* copy = origin_if_last_holder(variable);
  if (copy == nullptr || !source.contains(copy->facts.site) || is_meant_as_copy(*copy)) return;
  current_site = source;
  warn_of_lost_write(*copy);
}

std::vector<Value> spoiled_by_store(const Value& tensor,
                                    const std::function<Value(const Value&)>& pick,
                                    const Value& item, std::span<const Value> waiting) {
  const Tensor owner = as_tensor(tensor);
  const auto is_alias = [&](const Value& value) {
    return is_tensor(value) && as_tensor(value).shares_storage(owner);
  };
  if (std::ranges::none_of(waiting, is_alias)) return {};
  const Tensor picked = as_tensor(pick(tensor));
  // Swapping an element with itself changes nothing.
  if (picked.numel() == 0 || (is_tensor(item) && as_tensor(item).coincides_with(picked))) return {};
  const std::optional<WriteRecord> write = planned_write(owner, picked, pick);
  if (!write) return {};
  std::vector<Value> spoiled;
  std::ranges::copy_if(waiting, std::back_inserter(spoiled), [&](const Value& value) {
    return is_alias(value) && touches(*write, as_tensor(value).footprint()) != Answer::kNo;
  });
  return spoiled;
}

void warn_of_swap(std::span<const Value> spoiled) {
  if (spoiled.empty()) return;
  warn({"swap", [&] {
          std::vector<const Step*> views;
          for (const Value& view : spoiled) views.push_back(&as_tensor(view).history());
          const std::string first = code_of(*views.front(), current_site);
          const std::string clones = clones_text(views, current_site);
          return fmt::format(
              "this assignment overwrites a view that it has yet to read\n"
              "{} on the right is no snapshot: by its turn, an earlier store has changed its "
              "elements\nhelp: {}",
              first.empty() ? "a view" : first,
              clones.empty() ? "clone each tensor on the right, as in [t.clone() for t in …]"
                             : "on the right, use clones" + clones);
        }});
}

}  // namespace tsh::interp
