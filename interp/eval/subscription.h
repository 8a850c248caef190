#pragma once

#include <span>

#include "interp/eval/frame.h"
#include "interp/values/aliasing_lints.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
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
      if (parts[i]->kind == ast::ExprKind::kSlice) {
        evaluate_slice(frame, parts[i]->as<ast::Slice>(), parts_[i]);
      } else {
        parts_[i].item.fill(frame.evaluate(*parts[i]));
      }
    }
  }

  static void evaluate_slice(Frame& frame, const ast::Slice& slice, Subscript& part) {
    const auto evaluate = [&](const ast::Expr* bound, int64_t omitted) {
      return bound != nullptr ? frame.evaluate(*bound) : Value::integer(omitted);
    };
    Value start = evaluate(slice.start, part.start);
    Value stop = evaluate(slice.stop, part.stop);
    Value step = evaluate(slice.step, part.step);
    if (start.is(Kind::kInt) && stop.is(Kind::kInt) && step.is(Kind::kInt)) {
      part.start = start.as_int();
      part.stop = stop.as_int();
      part.step = step.as_int();
    } else {
      part.item = make_ref<Slice>(std::move(start), std::move(stop), std::move(step));
    }
  }

  Site& site_;
  const Value& container_;
  Value key_;  // Absent if there are parts.
  ScratchStack<Subscript>::Window parts_;
};

}  // namespace tsh::interp
