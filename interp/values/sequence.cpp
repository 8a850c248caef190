#include "interp/values/sequence.h"

#include <algorithm>
#include <numeric>

#include "interp/values/container.h"
#include "interp/values/errors.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/tensor_protocol.h"
#include "kernels/common/interrupt.h"

namespace tsh::interp {
namespace {

// For a value that is known to be a tuple or a list.
std::span<const Value> items_of(const Value& sequence) {
  if (sequence.is(Kind::kTuple)) return sequence.as<Tuple>().items();
  return sequence.as<List>().items;
}

std::vector<Value>& list_items(const Value& list) { return list.as<List>().items; }

Value make_like(const Value& sequence, std::vector<Value> items) {
  return sequence.is(Kind::kList) ? make_list(std::move(items)) : make_tuple(std::move(items));
}

std::vector<Value> repeat(const Repetition& repetition) {
  const std::span<const Value> unit = items_of(repetition.sequence);
  check_item_count(unit.size(), repetition.times);
  const size_t total = unit.size() * repetition.times;
  std::vector<Value> items;
  items.reserve(total);
  while (items.size() < total) items.insert(items.end(), unit.begin(), unit.end());
  return items;
}

// Absent past the end. Comparing may change a list, so a loop takes each item afresh.
Value item_at(const Value& sequence, int64_t position) {
  const std::span<const Value> items = items_of(sequence);
  return position < std::ssize(items) ? items[position] : Value();
}

class SequenceIterator final : public Iterator {
 public:
  explicit SequenceIterator(Value sequence) : sequence_(std::move(sequence)) {}

  Value next() override {
    Value item = sequence_.present() ? item_at(sequence_, position_++) : Value();
    if (!item.present()) sequence_ = {};
    return item;
  }

  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kUnnamed, sequence_});
  }

 private:
  Value sequence_;  // Absent once exhausted.
  int64_t position_ = 0;
};

int64_t position_of(const Value& sequence, const Value& item, int64_t start, int64_t stop) {
  for (int64_t i = start; i < std::min(stop, std::ssize(items_of(sequence))); ++i) {
    if (equal(item_at(sequence, i), item)) return i;
  }
  throw ValueError("{} is not in the {}", repr(item), type_name(sequence));
}

Value sequence_index(const Bound& args) {
  const int64_t size = std::ssize(items_of(args[0]));
  return Value::integer(position_of(args[0], args[1], clamp_index(args[2], size),
                                    args[3].present() ? clamp_index(args[3], size) : size));
}

Value sequence_count(const Bound& args) {
  int64_t count = 0;
  for (int64_t i = 0; i < std::ssize(items_of(args[0])); ++i)
    count += equal(item_at(args[0], i), args[1]) ? 1 : 0;
  return Value::integer(count);
}

constexpr NativeDefinition kIndexMethod = {"index", "self, value, start=0, stop=, /",
                                           sequence_index};
constexpr NativeDefinition kCountMethod = {"count", "self, value, /", sequence_count};

std::vector<Value> deep_copy_items(const Value& sequence, const Value& memo) {
  std::vector<Value> copies;
  for (int64_t i = 0; i < std::ssize(items_of(sequence)); ++i)
    copies.push_back(deep_copy(item_at(sequence, i), memo));
  return copies;
}

Value construct_tuple(const Bound& args) {
  if (!args[0].present()) return make_tuple({});
  return &type_of(args[0]) == &the_type<TupleType>() ? args[0] : make_tuple(collect(args[0]));
}

void append(std::vector<Value>& items, const Value& item) {
  if (items.size() == items.capacity()) check_item_count(items.size() + 1);
  items.push_back(item);
}

void extend(const Value& list, const Value& iterable) {
  std::vector<Value>& items = list_items(list);
  if (sequence_items(iterable)) {
    splice(items, std::ssize(items), 0, collect(iterable));
  } else {
    // One by one, since a generator may look at what has been added so far.
    for (const Value& item : Each::to_keep(iterable)) append(items, item);
  }
}

Value list_insert(const Bound& args) {
  std::vector<Value>& items = list_items(args[0]);
  const Value index = plain_key(args[1]);
  splice(items, clamp_index(index, std::ssize(items)), 0, {args[2]});
  return Value::none();
}

Value list_pop(const Bound& args) {
  std::vector<Value>& items = list_items(args[0]);
  const Value index = plain_key(args[1]);
  if (items.empty()) throw IndexError("cannot pop from an empty list");
  const auto place = items.begin() + resolve_index(args[0], index, std::ssize(items));
  Value item = std::move(*place);
  items.erase(place);
  return item;
}

Value list_remove(const Bound& args) {
  std::vector<Value>& items = list_items(args[0]);
  const int64_t position = position_of(args[0], args[1], 0, INT64_MAX);
  if (position < std::ssize(items)) items.erase(items.begin() + position);
  return Value::none();
}

// As in CPython's list_sort_impl, the list is empty while the key function runs, so that function
// cannot disturb the sort.
Value list_sort(const Bound& args) {
  std::vector<Value>& items = list_items(args[0]);
  std::vector<Value> held = std::exchange(items, {});
  try {
    sort_values(held, args[1], truthy(args[2]));
  } catch (...) {
    items = std::move(held);
    throw;
  }
  const bool was_modified = items.capacity() != 0;
  items = std::move(held);
  if (was_modified) throw ValueError("the list was changed while it was being sorted");
  return Value::none();
}

class ListType final : public SequenceType {
 public:
  ListType() : SequenceType("list") {
    set_constructor("iterable=, /", [](const Bound& args) {
      return make_list(args[0].present() ? collect(args[0]) : std::vector<Value>());
    });
    add_methods({
        kIndexMethod,
        kCountMethod,
        {"insert", "self, index, item, /", list_insert},
        {"pop", "self, index=-1, /", list_pop},
        {"remove", "self, value, /", list_remove},
        {"sort", "self, *, key=None, reverse=False", list_sort},
        {"copy", "self", [](const Bound& args) { return make_list(list_items(args[0])); }},
        {"append", "self, item, /",
         [](const Bound& args) {
           append(list_items(args[0]), args[1]);
           return Value::none();
         }},
        {"extend", "self, iterable, /",
         [](const Bound& args) {
           extend(args[0], args[1]);
           return Value::none();
         }},
        {"clear", "self",
         [](const Bound& args) {
           list_items(args[0]).clear();
           return Value::none();
         }},
        {"reverse", "self",
         [](const Bound& args) {
           std::reverse(list_items(args[0]).begin(), list_items(args[0]).end());
           return Value::none();
         }},
    });
  }

  std::string repr(const Value& self) const override {
    const ReprGuard guard(self);
    return fmt::format("[{}]",
                       guard.is_cycle() ? "..." : join_reprs(std::vector(list_items(self))));
  }

  uint64_t hash(const Value& self) const override { refuse_to_hash(self); }
  Value shallow_copy(const Value& self) const override { return make_list(list_items(self)); }

  Value binary_in_place(BinaryOp op, const Value& self, const Value& right) const override {
    if (op == BinaryOp::kAdd) {
      extend(self, right);
      return self;
    }
    const Value result = binary(op, self, right);
    if (!result.present()) return {};
    list_items(self) = std::move(list_items(result));
    return self;
  }

  void set_item(const Value& self, const Value& key, const Value& item) const override {
    std::vector<Value>& items = list_items(self);
    const Value index = plain_key(key);
    if (index.is(Kind::kSlice)) return assign_slice(items, index.as<Slice>(), collect(item));
    items[resolve_index(self, index, std::ssize(items))] = item;
  }

  void delete_item(const Value& self, const Value& key) const override {
    erase_subscript(self, list_items(self), plain_key(key));
  }

  std::string explain_missing(const Value&, Symbol name) const override {
    if (name.text() != "shape" && tensor_type().find_method(name) == nullptr) return {};
    return fmt::format(
        "{} belongs to tensors\nhelp: make one from the list with tensor() or stack()",
        name.text());
  }

  Value deep_copy(const Value& self, const Value& memo) const override {
    Value copy = make_list({});
    remember_copy(memo, self, copy);
    list_items(copy) = deep_copy_items(self, memo);
    return copy;
  }
};

}  // namespace

Value SequenceType::binary(BinaryOp op, const Value& left, const Value& right) const {
  if (op == BinaryOp::kAdd && left.kind() == right.kind()) {
    const std::span<const Value> tail = items_of(right);
    check_item_count(items_of(left).size() + tail.size());
    std::vector<Value> items(items_of(left).begin(), items_of(left).end());
    items.insert(items.end(), tail.begin(), tail.end());
    return make_like(left, std::move(items));
  }
  const Type& plain = this == &list_type() ? list_type() : the_type<TupleType>();
  const auto repetition = as_repetition(plain, op, left, right);
  return repetition ? make_like(repetition->sequence, repeat(*repetition)) : Value();
}

Value SequenceType::compare(CompareOp op, const Value& left, const Value& right) const {
  if (left.kind() != right.kind()) return {};
  const auto by_size = [&] { return items_of(left).size() <=> items_of(right).size(); };
  if (left.is(Kind::kList) && is_equality(op) && std::is_neq(by_size()))
    return equality_result(op, false);
  const NestingGuard guard;
  for (int64_t i = 0;; ++i) {
    const Value a = item_at(left, i);
    const Value b = item_at(right, i);
    if (!a.present() || !b.present()) return Value::boolean(satisfies(op, by_size()));
    if (!equal(a, b))
      return is_equality(op) ? equality_result(op, false) : interp::compare(op, a, b);
  }
}

int64_t SequenceType::length(const Value& self) const { return std::ssize(items_of(self)); }

Ref<Iterator> SequenceType::iterate(const Value& self) const {
  return make_ref<SequenceIterator>(self);
}

Ref<Iterator> SequenceType::iterate_reversed(const Value& self) const {
  return iterate_backwards(self);
}

Value SequenceType::get_item(const Value& self, const Value& key) const {
  if (key.is(Kind::kInt) && static_cast<size_t>(key.as_int()) < items_of(self).size())
    return items_of(self)[key.as_int()];
  const Value index = key.is_object() ? plain_key(key) : key;
  const std::span<const Value> items = items_of(self);
  if (index.is(Kind::kSlice))
    return make_like(self, take_slice<std::vector<Value>>(items, index.as<Slice>()));
  return items[resolve_index(self, index, std::ssize(items))];
}

TupleType::TupleType() : SequenceType("tuple") {
  set_constructor("iterable=, /", construct_tuple);
  add_methods({kIndexMethod, kCountMethod});
}

TupleType::TupleType(std::string_view qualified_name)
    : SequenceType(qualified_name, &the_type<TupleType>()) {}

Value TupleType::call(const Arguments& arguments) const {
  const TupleType& plain = the_type<TupleType>();
  const Value tuple = plain.Type::call(arguments);
  return this == &plain ? tuple : make_tuple(collect(tuple), *this);
}

std::string TupleType::repr(const Value& self) const {
  const ReprGuard guard(self);
  if (guard.is_cycle()) return "(...)";
  return fmt::format("({}{})", join_reprs(items_of(self)), items_of(self).size() == 1 ? "," : "");
}

uint64_t TupleType::hash(const Value& self) const { return hash_items(items_of(self)); }

Value TupleType::deep_copy(const Value& self, const Value& memo) const {
  std::vector<Value> copies = deep_copy_items(self, memo);
  const bool unchanged =
      std::equal(copies.begin(), copies.end(), items_of(self).begin(), identical);
  return unchanged ? self : make_tuple(std::move(copies), *this);
}

const Type& list_type() { return the_type<ListType>(); }

Value make_tuple(std::vector<Value> items, const TupleType& type) {
  return make_ref<Tuple>(std::move(items), type);
}

Value make_list(std::vector<Value> items) { return make_ref<List>(std::move(items)); }

void sort_values(std::vector<Value>& items, const Value& key, bool reverse) {
  std::vector<Value> computed;
  if (!key.is_none()) {
    for (const Value& item : items) computed.push_back(call(key, {.positional = {&item, 1}}));
  }
  const std::vector<Value>& keys = key.is_none() ? items : computed;

  const auto precedes = [&](size_t a, size_t b) {
    kernels::throw_if_interrupted();
    return truthy(compare(CompareOp::kLess, keys[reverse ? b : a], keys[reverse ? a : b]));
  };

  // A merge sort, because the standard sorts may read out of bounds if the order is not total, as
  // with nan or sets.
  std::vector<size_t> order(items.size());
  std::vector<size_t> merged(items.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t run = 1; run < order.size(); run *= 2) {
    const auto at = [&](size_t position) {
      return order.data() + std::min(position, order.size());
    };
    for (size_t i = 0; i < order.size(); i += 2 * run) {
      std::merge(at(i), at(i + run), at(i + run), at(i + 2 * run), &merged[i], precedes);
    }
    order.swap(merged);
  }

  std::vector<Value> sorted;
  sorted.reserve(items.size());
  for (const size_t position : order) sorted.push_back(std::move(items[position]));
  items = std::move(sorted);
}

}  // namespace tsh::interp
