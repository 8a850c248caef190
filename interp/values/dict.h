#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "interp/values/type.h"

namespace tsh::interp {

// Keeps insertion order.
class Dict final : public Object {
 public:
  static constexpr Kind kKind = Kind::kDict;
  Kind kind() const override { return kKind; }
  const Type& type() const override;

  int64_t size() const;
  Value find(const Value& key) const;  // Absent if there is none.
  void set(const Value& key, Value item);
  std::vector<std::pair<Value, Value>> items() const;
};

class Set final : public Object {
 public:
  static constexpr Kind kKind = Kind::kSet;
  Kind kind() const override { return kKind; }
  const Type& type() const override;

  void add(const Value& item);
};

}  // namespace tsh::interp
