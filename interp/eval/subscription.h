#pragma once

#include <span>

#include "interp/eval/frame.h"
#include "interp/values/aliasing_lints.h"
#include "interp/values/protocol.h"
#include "runtime/core/context.h"

namespace tsh::interp {

// The evaluated index of `container[index]`, ready to be read and written. A tensor gets its slices
// and commas as they are spelt, so that indexing one allocates neither a slice nor a tuple.
class Frame::Subscription {
 public:
  Subscription(Frame& frame, const Value& container, const ast::Suffix& suffix)
      : Subscription(frame, container, *suffix.index, parts_of(container, suffix)) {}

  static bool has_parts(const Value& container, const ast::Suffix& suffix) {
    return !parts_of(container, suffix).empty();
  }

  Value get(SourceRange range) const {
    site_ = range;
    return index_into(container_);
  }

  // Which of the `pending` values storing `item` here would change.
  std::vector<Value> spoiled_by(const Value& item, std::span<const Value> pending,
                                SourceRange range) const {
    if (!container_.is(Kind::kTensor)) return {};
    site_ = range;
    return overwritten_by_store(
        container_, [this](const Value& from) { return index_into(from); }, item, pending);
  }

  // `picked` is what get() gave.
  void check_for_repeats(const Value& picked, const IndexedUpdate& update) const {
    if (container_.is(Kind::kTensor))
      warn_if_index_repeats(container_, picked, key_, parts_.items(), update);
  }

  void set(const Value& item, SourceRange range) const {
    site_ = range;
    if (key_.present()) return set_item(container_, key_, item);
    assign_to_tensor(container_, parts_.items(), item);
  }

 private:
  using Parts = std::span<ast::Expr* const>;

  Value index_into(const Value& container) const {
    return key_.present() ? get_item(container, key_) : index_tensor(container, parts_.items());
  }

  // The comma-separated parts of a tensor's index. Empty if the index is evaluated as one value.
  static Parts parts_of(const Value& container, const ast::Suffix& suffix) {
    if (!container.is(Kind::kTensor)) return {};
    if (suffix.index->kind == ast::ExprKind::kSlice) return {&suffix.index, 1};
    if (suffix.index->kind != ast::ExprKind::kDisplay) return {};
    const auto& display = suffix.index->as<ast::Display>();
    if (display.container != ast::Container::kTuple || display.first_star) return {};
    return display.items;
  }

  Subscription(Frame& frame, const Value& container, const ast::Expr& index, Parts parts)
      : site_(frame.site), container_(container), parts_(frame.machine_.subscripts, parts.size()) {
    if (parts.empty()) key_.fill(frame.evaluate(index));
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i]->kind != ast::ExprKind::kSlice) {
        parts_[i].item.fill(frame.evaluate(*parts[i]));
        continue;
      }
      const auto& slice = parts[i]->as<ast::Slice>();
      if (slice.start != nullptr) parts_[i].start.fill(frame.evaluate(*slice.start));
      if (slice.stop != nullptr) parts_[i].stop.fill(frame.evaluate(*slice.stop));
      if (slice.step != nullptr) parts_[i].step.fill(frame.evaluate(*slice.step));
    }
  }

  Site& site_;
  const Value& container_;
  Value key_;  // Absent if there are parts.
  ScratchStack<Subscript>::Window parts_;
};

}  // namespace tsh::interp
