#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "interp/values/collector.h"
#include "interp/values/protocol.h"
#include "interp/values/type.h"

namespace tsh::interp {

const Type& list_type();
const Type& slice_type();

// What the classes `tuple` and `list` share. Neither derives from the other in Python.
class SequenceType : public Type {
 public:
  bool truthy(const Value& self) const override { return SequenceType::length(self) != 0; }
  Value binary(BinaryOp op, const Value& left, const Value& right) const override;
  Value compare(CompareOp op, const Value& left, const Value& right) const override;
  int64_t length(const Value& self) const override;
  Ref<Iterator> iterate(const Value& self) const override;
  Ref<Iterator> iterate_reversed(const Value& self) const override;
  Value get_item(const Value& self, const Value& key) const override;

 protected:
  using Type::Type;
};

// The class `tuple`. torch.Size and named results derive from it.
class TupleType : public SequenceType {
 public:
  TupleType();

  Value call(const Arguments& arguments) const override;
  std::string repr(const Value& self) const override;
  uint64_t hash(const Value& self) const override;
  Value deep_copy(const Value& self, const Value& memo) const override;

 protected:
  // For subclasses. Slicing, + and * on their instances give plain tuples.
  explicit TupleType(std::string_view qualified_name);
};

inline void traverse_items(std::span<const Value> items, const ReferenceVisitor& visit) {
  for (int64_t position = 0; const Value& item : items)
    visit({Reference::Via::kItem, item, Value::integer(position++)});
}

class Tuple : public Object {
 public:
  static constexpr Kind kKind = Kind::kTuple;
  Kind kind() const override { return kKind; }
  const Type& type() const override { return *type_; }
  void traverse(const ReferenceVisitor& visit) const override { traverse_items(items_, visit); }

  // Item i is `make(i)`.
  template <typename Make>
  Tuple(size_t count, const TupleType& type, Make make) : Tuple(count, type) {
    for (size_t i = 0; i < count; ++i) items_[i].fill(make(i));
  }
  Tuple(std::vector<Value> items, const TupleType& type)
      : Tuple(items.size(), type, [&](size_t i) { return std::move(items[i]); }) {}
  ~Tuple() override {
    std::destroy(items_.begin(), items_.end());
    if (!items_.empty()) pool::free(items_.data(), items_.size_bytes());
  }

  std::span<const Value> items() const { return items_; }

 private:
  Tuple(size_t count, const TupleType& type)
      : type_(&type),
        items_(count > 0 ? static_cast<Value*>(pool::allocate(count * sizeof(Value))) : nullptr,
               count) {
    std::uninitialized_default_construct(items_.begin(), items_.end());
  }

  const TupleType* type_;
  std::span<Value> items_;  // From the pool, as malloc would be most of making a tensor's shape.
};

class List : public Collectable {
 public:
  static constexpr Kind kKind = Kind::kList;
  Kind kind() const override { return kKind; }
  const Type& type() const override { return list_type(); }
  void traverse(const ReferenceVisitor& visit) const override { traverse_items(items, visit); }

  void drop_references() override { items.clear(); }

  explicit List(std::vector<Value> initial) : items(std::move(initial)) {}

  std::vector<Value> items;
};

class Slice final : public Object {
 public:
  static constexpr Kind kKind = Kind::kSlice;
  Kind kind() const override { return kKind; }
  const Type& type() const override { return slice_type(); }

  void traverse(const ReferenceVisitor& visit) const override {
    for (const Value* part : {&start, &stop, &step}) visit({Reference::Via::kUnnamed, *part});
  }

  Slice(Value from, Value to, Value by)
      : start(std::move(from)), stop(std::move(to)), step(std::move(by)) {}

  // None where omitted.
  const Value start;
  const Value stop;
  const Value step;
};

Value make_tuple(std::vector<Value> items, const TupleType& type = the_type<TupleType>());
// Item i is `make(i)`.
template <std::invocable<size_t> Make>
Value make_tuple(size_t count, Make make, const TupleType& type = the_type<TupleType>()) {
  return Value::adopt(Kind::kTuple, make_ref<Tuple>(count, type, make).leak());
}
Value make_list(std::vector<Value> items);

// The items of a tuple or list, valid until script code next runs.
inline std::optional<std::span<const Value>> sequence_items(const Value& value) {
  if (value.is(Kind::kTuple)) return value.as<Tuple>().items();
  if (value.is(Kind::kList)) return value.as<List>().items;
  return std::nullopt;
}

bool is_range(const Value& value);

// A stable sort. `key` is None or a function. If it fails, `items` are as they were.
void sort_values(std::vector<Value>& items, const Value& key, bool reverse);

}  // namespace tsh::interp
