#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "interp/syntax/symbol.h"

namespace tsh::interp {

// A hash table for attribute lookups, which take a few instructions in it and no division. An
// insertion invalidates pointers to the items.
template <typename T>
class SymbolMap {
 public:
  // Null if there is none.
  const T* find(Symbol name) const {
    if (slots_.empty()) return nullptr;
    const Slot& slot = slots_[position_of(name.id())];
    return slot.id == name.id() ? &slot.item : nullptr;
  }

  // Adds a default item if there is none.
  T& operator[](Symbol name) {
    if (2 * count_ >= slots_.size()) grow();
    Slot& slot = slots_[position_of(name.id())];
    if (std::exchange(slot.id, name.id()) == kFree) ++count_;
    return slot.item;
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  struct Slot {
    uint32_t id = kFree;
    T item{};
  };

  // The slot that has `id`, or else the free one where it belongs. Multiplying breaks up the runs
  // of consecutive ids.
  size_t position_of(uint32_t id) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    size_t position = id * kGoldenRatio >> shift_;
    while (slots_[position].id != id && slots_[position].id != kFree)
      position = (position + 1) & (slots_.size() - 1);
    return position;
  }

  void grow() {
    std::vector<Slot> old =
        std::exchange(slots_, std::vector<Slot>(std::max<size_t>(8, 2 * slots_.size())));
    shift_ = std::countl_zero(uint64_t{slots_.size() - 1});
    for (Slot& slot : old) {
      if (slot.id != kFree) slots_[position_of(slot.id)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_;  // A power of two many, at most half of them used.
  uint32_t count_ = 0;
  int shift_ = 0;
};

}  // namespace tsh::interp
