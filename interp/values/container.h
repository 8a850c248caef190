#pragma once

// What the builtin containers share: indices, slices, repetition, printing and iteration.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "interp/values/errors.h"
#include "interp/values/limits.h"
#include "interp/values/sequence.h"

namespace tsh::interp {

// The positions that a slice picks from a sequence.
struct SlicePositions {
  int64_t operator[](int64_t i) const { return start + i * step; }

  int64_t start;
  int64_t stop;
  int64_t step;
  int64_t count;
};

SlicePositions resolve_slice(const Slice& slice, int64_t length);
// The position that `key` names in `sequence`, or the TypeError or IndexError of indexing it.
int64_t resolve_index(const Value& sequence, const Value& key, int64_t length);
// `key`, with each object that has __index__ replaced by its int. That method may resize the list
// or bytearray that is being indexed, so call this before taking the length.
Value plain_key(const Value& key);
// Like a slice's bound: negative counts from the end, and the result is from 0 to `length`.
int64_t clamp_index(const Value& index, int64_t length);

// The items that `slice` picks, as a container of the same kind.
template <typename Result, typename Items>
Result take_slice(const Items& items, const Slice& slice) {
  const SlicePositions positions = resolve_slice(slice, std::ssize(items));
  Result taken;
  taken.reserve(positions.count);
  for (int64_t i = 0; i < positions.count; ++i) taken.push_back(items[positions[i]]);
  return taken;
}

// Replaces `count` items from `start` on. Here and below, `Items` is a list's vector or a
// bytearray's string.
template <typename Items>
void splice(Items& items, int64_t start, int64_t count, std::type_identity_t<Items>&& added) {
  if constexpr (std::is_same_v<Items, std::string>) {
    check_text_size(items.size() - count + added.size());
    items.replace(start, count, added);
  } else {
    check_item_count(items.size() - count + added.size());
    const auto gap = items.erase(items.begin() + start, items.begin() + start + count);
    items.insert(gap, std::move_iterator(added.begin()), std::move_iterator(added.end()));
  }
}

// `items[slice] = added`. The caller collects `added` first, as a generator may resize `items`.
template <typename Items>
void assign_slice(Items& items, const Slice& slice, Items added) {
  const SlicePositions positions = resolve_slice(slice, std::ssize(items));
  if (positions.step == 1) return splice(items, positions.start, positions.count, std::move(added));
  if (std::ssize(added) != positions.count) {
    throw ValueError("a slice with step {} holds {} {} and cannot be given {}", positions.step,
                     positions.count, std::is_same_v<Items, std::string> ? "bytes" : "items",
                     added.size());
  }
  for (int64_t i = 0; i < positions.count; ++i) items[positions[i]] = std::move(added[i]);
}

// `del sequence[key]`, where `sequence` holds `items`.
template <typename Items>
void erase_subscript(const Value& sequence, Items& items, const Value& key) {
  if (!key.is(Kind::kSlice)) {
    items.erase(items.begin() + resolve_index(sequence, key, std::ssize(items)));
    return;
  }
  const SlicePositions positions = resolve_slice(key.as<Slice>(), std::ssize(items));
  std::vector<bool> is_erased(items.size());
  for (int64_t i = 0; i < positions.count; ++i) is_erased[positions[i]] = true;
  std::erase_if(items, [&](const auto& item) -> bool { return is_erased[&item - items.data()]; });
}

// `left * right`, where one operand is a sequence of the given `type` and the other is a count.
struct Repetition {
  const Value& sequence;
  uint64_t times;
};
std::optional<Repetition> as_repetition(const Type& type, BinaryOp op, const Value& left,
                                        const Value& right);
std::string repeat_bytes(const std::string& unit, uint64_t times);

std::string join_reprs(std::span<const Value> items);

// CPython's tuplehash, so that a set of tuples of numbers iterates in CPython's order.
uint64_t hash_items(std::span<const Value> items);
[[noreturn]] void refuse_to_hash(const Value& value);

// Walks a sequence backwards through its type's length and get_item.
Ref<Iterator> iterate_backwards(const Value& sequence);

// An iterator whose state is in a function that gives the next item, or absent.
template <typename Next>
Ref<Iterator> make_iterator(Next next) {
  struct Adapter final : Iterator {
    explicit Adapter(Next&& function) : advance(std::move(function)) {}
    Value next() override { return advance(); }

    Next advance;
  };
  return make_ref<Adapter>(std::move(next));
}

}  // namespace tsh::interp
