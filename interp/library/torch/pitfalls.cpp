#include <fmt/core.h>

#include "interp/library/torch/convert.h"
#include "interp/values/tensor_pitfalls.h"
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

std::string_view way_to_write_through(const Step& copy) {
  const std::string_view operation = copy.facts.operation.name;
  if (operation == "indexing")
    return "to change the original, assign through one subscript, as in x[mask, 0] = 1 or x[rows] "
           "+= 1";
  if (operation == "reshape" || operation == "flatten" || operation == "ravel") {
    return "to change the original, index it in its own shape; view raises an error where reshape "
           "copies";
  }
  return "to keep the result, give the copy a name; to change the original, write to it or to a "
         "view of it";
}

void warn_of_lost_write(const Step& copy) {
  warn({"lost-write", [&] {
          const std::string reason = why_copied(copy);
          return fmt::format(
              "this writes into a temporary copy, which is then dropped\n{} makes a new "
              "tensor{}{}\n{}",
              quote_site(copy.facts.site).text, reason.empty() ? "" : ": ", reason,
              way_to_write_through(copy));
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

void warn_of_swap(const Tensor& view) {
  warn({"swap", [&] {
          const Site site = view.history().facts.site;
          const bool spelt_here = site != current_site && current_site.contains(site);
          const std::string text = spelt_here       ? quote_site(site).text
                                   : describe_route ? describe_route(view.history(), current_site)
                                                    : "a later value";
          return fmt::format(
              "this assignment overwrites a view that it has yet to read\n"
              "{} on the right is no snapshot: by its turn, an earlier store has "
              "changed its elements\n"
              "clone it first{}, or swap in one assignment, with an index list on each side",
              text, spelt_here ? fmt::format(": {}.clone()", text) : "");
        }});
}

}  // namespace

void warn_if_assigning_to_copy(const Value& tensor) {
  if (const Step* copy = origin_if_last_holder(tensor)) warn_of_lost_write(*copy);
}

void warn_if_written_and_dropped(const Value& tensor, bool shown) {
  const Step* copy = origin_if_last_holder(tensor);
  const WriteLog* log = as_tensor(tensor).storage().write_log_if_any();
  if (copy == nullptr || log == nullptr || log->entries().empty()) return;
  if (!current_site.contains(log->entries().back().site)) return;
  // `x.clone().add_(1)` at the prompt is a way to see a result while leaving x alone.
  const bool meant_to_copy =
      copy->facts.kind == StepKind::kComputed || copy->facts.operation.name == "clone";
  if (!(shown && meant_to_copy)) warn_of_lost_write(*copy);
}

void warn_if_store_spoils(const Value& tensor, const std::function<Value(const Value&)>& pick,
                          const Value& item, std::span<const Value> waiting) {
  const Tensor owner = as_tensor(tensor);
  const auto is_alias = [&](const Value& value) {
    return is_tensor(value) && as_tensor(value).shares_storage(owner);
  };
  if (std::ranges::none_of(waiting, is_alias)) return;
  const Tensor picked = as_tensor(pick(tensor));
  // Swapping an element with itself changes nothing.
  if (picked.numel() == 0 || (is_tensor(item) && as_tensor(item).coincides_with(picked))) return;
  const std::optional<WriteRecord> write = planned_write(owner, picked, pick);
  if (!write) return;
  for (const Value& value : waiting) {
    if (is_alias(value) && touches(*write, as_tensor(value).footprint()) != Answer::kNo)
      return warn_of_swap(as_tensor(value));
  }
}

}  // namespace tsh::interp
