#include "interp/values/aliasing_lints.h"

#include <fmt/core.h>

#include "interp/library/torch/convert.h"
#include "interp/library/torch/indexing.h"
#include "interp/syntax/source.h"
#include "runtime/core/advice.h"
#include "runtime/core/context.h"
#include "runtime/core/overwrites.h"
#include "runtime/core/transfer.h"
#include "runtime/geometry/index_walk.h"
#include "runtime/ops/creation.h"
#include "runtime/print/lost_write.h"

namespace tsh::interp {
namespace {

// Finding what an index tensor picks takes a table of the tensor's offsets, at 8 bytes each.
constexpr int64_t kMaxOffsetTable = int64_t{1} << 24;

// The step that copied or computed the tensor's storage, if only `temporary` keeps that alive.
const Step* origin_if_last_holder(const Value& temporary) {
  const auto& impl = static_cast<const TensorImpl&>(*temporary.counted());
  const bool base_holds_it = impl.base && impl.base->storage == impl.storage;
  if (base_holds_it && impl.base->use_count() > 1) return nullptr;
  if (impl.storage->use_count() > (base_holds_it ? 2 : 1)) return nullptr;
  const Step* origin = origin_of_storage(as_tensor(temporary));
  return origin != nullptr && origin->facts.kind != StepKind::kNew ? origin : nullptr;
}

// What `tensor[subscript] = …` would store to. `picked` is what reading it gives.
std::optional<WriteRecord> planned_write(
    const Tensor& tensor, const Tensor& picked,
    const std::function<Value(const Value&)>& apply_subscript) {
  if (picked.shares_storage(tensor)) return WriteRecord{Ref(&picked.provenance())};
  const int64_t end = tensor.layout().end_offset();
  if (end - tensor.offset() > kMaxOffsetTable || tensor.device() == Device::kMeta)
    return std::nullopt;
  const Tensor table = arange(tensor.offset(), end, 1, {Dtype::kInt64, tensor.device()});
  const Tensor offsets =
      on_host(as_tensor(apply_subscript(to_value(make_view(table, {tensor.layout(), 0})))));
  WriteRecord write = {Ref(&tensor.provenance()), {Coverage::Kind::kListed}};
  walk_indices(offsets.sizes(), [&](IntSpan index) {
    write.coverage.offsets.push_back(element_at(offsets, index).to_int());
    return true;
  });
  return write;
}

// `is_spelt_out` says that the index's own code gives `items`, one for each of its parts.
std::string way_to_accumulate(subscript::Items items, bool is_spelt_out,
                              const IndexedUpdate& update) {
  const auto is_index_tensor = [](const subscript::Item& item) {
    return std::holds_alternative<Tensor>(item);
  };
  if (!is_spelt_out || !std::ranges::all_of(items, is_index_tensor))
    return "use index_add_(dim, index, values) or index_put_(indices, values, accumulate=True), "
           "where values is a tensor with a slice for each entry of the index";
  const std::string indices =
      items.size() == 1 ? fmt::format("[torch.as_tensor({})]", text_of(update.index))
                        : fmt::format("[torch.as_tensor(i) for i in ({})]", text_of(update.index));
  return fmt::format(
      "to apply them all, write {0}.index_put_({1}, {2}torch.as_tensor({3}, dtype={0}.dtype), "
      "accumulate=True)",
      text_of(update.tensor), indices, update.subtracts ? "-" : "", text_of(update.value));
}

}  // namespace

void warn_if_index_repeats(const Value& tensor, const Value& picked, const Value& key,
                           std::span<const Subscript> subscripts, const IndexedUpdate& update) {
  const Tensor owner = as_tensor(tensor);
  if (as_tensor(picked).shares_storage(owner) || as_tensor(picked).numel() < 2) return;
  const std::vector<subscript::Item> items = index_items(key, subscripts);
  const std::optional<DimVector> position = repeated_position(owner, items);
  if (!position) return;
  warn({"repeated-index", [&] {
          const bool is_spelt_out = items.size() > 1 || !key.is(Kind::kTuple);
          return Diagnostic(
              {fmt::format(
                   "the index names position {} more than once, so updates are lost",
                   position->size() == 1 ? std::to_string((*position)[0]) : tuple_text(*position)),
               "each of them starts from the old value, and only one result is kept"},
              way_to_accumulate(items, is_spelt_out, update));
        }});
}

void warn_if_assigning_to_copy(const Value& tensor) {
  if (const Step* copy = origin_if_last_holder(tensor)) warn_of_lost_write(*copy);
}

void warn_if_written_and_dropped(const Value& tensor, bool shown) {
  const Step* copy = origin_if_last_holder(tensor);
  const WriteLog* log = as_tensor(tensor).storage().write_log_if_any();
  if (copy == nullptr || log == nullptr || log->entries().empty()) return;
  if (!context.site.contains(log->entries().back().site))
    return warn_if_write_is_unread(tensor, context.site);
  if (!(shown && is_meant_as_copy(*copy))) warn_of_lost_write(*copy);
}

void warn_if_write_is_unread(const Value& variable, Site source) {
  if (!is_tensor(variable) || variable.counted()->use_count() > 1) return;
  Storage& storage = as_tensor(variable).storage();
  // In f(x.float().normal_()), the write makes the argument, whatever f then reads of it.
  if (!storage.has_unread_write || source.contains(storage.write_log().entries().back().site))
    return;
  const Step* copy = origin_if_last_holder(variable);
  if (copy == nullptr || !source.contains(copy->facts.site) || is_meant_as_copy(*copy)) return;
  context.site = source;
  warn_of_lost_write(*copy);
}

std::vector<Value> overwritten_by_store(const Value& tensor,
                                        const std::function<Value(const Value&)>& apply_subscript,
                                        const Value& item, std::span<const Value> pending) {
  const Tensor owner = as_tensor(tensor);
  const auto is_alias = [&](const Value& value) {
    return is_tensor(value) && as_tensor(value).shares_storage(owner);
  };
  if (std::ranges::none_of(pending, is_alias)) return {};
  const Tensor picked = as_tensor(apply_subscript(tensor));
  // Swapping an element with itself changes nothing.
  if (picked.numel() == 0 || (is_tensor(item) && as_tensor(item).coincides_with(picked))) return {};
  const std::optional<WriteRecord> write = planned_write(owner, picked, apply_subscript);
  if (!write) return {};
  std::vector<Value> overwritten;
  std::ranges::copy_if(pending, std::back_inserter(overwritten), [&](const Value& value) {
    return is_alias(value) && overwrites(*write, as_tensor(value).footprint()) != Answer::kNo;
  });
  return overwritten;
}

void warn_of_swap(std::span<const Value> overwritten) {
  if (overwritten.empty()) return;
  warn({"swap", [&] {
          std::vector<const Step*> views;
          for (const Value& view : overwritten) views.push_back(&as_tensor(view).provenance());
          const std::string first = code_of(*views.front(), context.site);
          const std::string clones = clones_text(views, context.site);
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
