#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "interp/values/value.h"

namespace tsh::interp {

// The arguments of a call that has few, on the C++ stack. Unlike an array, it constructs and
// destroys only the slots that are in use.
class FewValues {
 public:
  static constexpr size_t kCapacity = 6;

  FewValues() {}  // NOLINT(modernize-use-equals-default): the default would be deleted.
  FewValues(const FewValues&) = delete;
  FewValues& operator=(const FewValues&) = delete;
  [[gnu::always_inline]] ~FewValues() {
    for (Value* value = items_; value != end_; ++value) value->~Value();
  }

  // Appends what `make()` gives, with no copy.
  template <typename Make>
  [[gnu::always_inline]] void emplace_back(const Make& make) {
    ::new (end_) Value(make());
    ++end_;
  }

  std::span<Value> items() { return {items_, end_}; }

 private:
  union {
    Value items_[kCapacity];  // NOLINT(*-avoid-c-arrays, readability-identifier-naming)
  };
  Value* end_ = items_;
};

}  // namespace tsh::interp
