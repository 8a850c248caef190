#include "interp/library/torch/indexing.h"

#include <algorithm>

#include "interp/library/torch/convert.h"
#include "interp/library/torch/nested.h"
#include "interp/library/torch/numpy_values.h"
#include "interp/values/protocol.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/error.h"
#include "runtime/gate/write_gate.h"
#include "runtime/ops/subscript.h"

namespace tsh::interp {
namespace {

using subscript::Item;

std::optional<int64_t> bound_of(const Value& value) {
  if (value.is(Kind::kInt)) return value.as_int();
  return is_omitted(value) ? std::nullopt : std::optional(to_index(value));
}

Item slice_item(const Value& start, const Value& stop, const Value& step) {
  return subscript::Slice{bound_of(start), bound_of(stop), bound_of(step).value_or(1)};
}

Tensor index_from_list(const Value& list) {
  const Tensor natural = from_nested_lists(list, {std::nullopt, Device::kCpu});
  return kNumbers.contains(natural.dtype()) && natural.dtype() != Dtype::kUInt8 &&
                 natural.dtype() != Dtype::kInt64
             ? from_nested_lists(list, {Dtype::kInt64, Device::kCpu})
             : natural;
}

[[gnu::noinline]] Item rarer_item_of(const Value& value) {
  if (value.is_none()) return subscript::NewAxis();
  if (value.is(Kind::kEllipsis)) return subscript::Ellipsis();
  if (value.is(Kind::kBool)) return value.as_int() != 0;
  if (is_tensor(value)) return as_tensor(value);
  if (is_numpy_array(value)) return tensor_on_array(value);
  if (const auto* slice = value.try_as<Slice>())
    return slice_item(slice->start, slice->stop, slice->step);
  if (sequence_items(value) || is_range(value)) return index_from_list(value);
  if (const std::optional<int64_t> index = type_of(value).index(value)) return *index;
  throw IndexError(
      "a tensor cannot be indexed by {}\nhelp: use an int, a slice, None, ..., a list, or an "
      "integer or bool tensor",
      type_name(value));
}

Item item_of(const Value& value) {
  return value.is(Kind::kInt) ? value.as_int() : rarer_item_of(value);
}

Item item_of(const Subscript& part) {
  return part.item.present() ? item_of(part.item)
                             : subscript::Slice{part.start, part.stop, part.step};
}

// Calls `use` with the items for `parts`, on the stack if they are few.
template <typename Part, typename Use>
auto with_items(std::span<const Part> parts, Use use) {
  if (parts.size() == 1) return use(std::array{item_of(parts[0])});
  if (parts.size() == 2) return use(std::array{item_of(parts[0]), item_of(parts[1])});
  if (parts.size() == 3)
    return use(std::array{item_of(parts[0]), item_of(parts[1]), item_of(parts[2])});
  std::vector<Item> items;
  items.reserve(parts.size());
  for (const Part& part : parts) items.push_back(item_of(part));
  return use(items);
}

// PyTorch's treatSequenceAsTuple: a short list that holds more than numbers indexes as a tuple.
// `copy` then keeps its items, which an __index__ could take out of the list.
std::span<const Value> parts_of(const Value& key, std::vector<Value>&& copy = {}) {
  constexpr size_t kLongestTupleLikeList = 31;
  const auto is_plain = [](const Value& item) { return is_scalar(item); };
  const auto items = sequence_items(key);
  const bool like_tuple =
      items && (key.is(Kind::kTuple) ||
                (items->size() <= kLongestTupleLikeList && !std::ranges::all_of(*items, is_plain)));
  if (like_tuple && key.is(Kind::kList)) return copy = key.as<List>().items;
  return like_tuple ? *items : std::span(&key, 1);
}

template <typename Part>
Value read(const Value& tensor, std::span<const Part> parts) {
  return with_items(parts, [&](subscript::Items items) {
    begin_operation("indexing");
    return to_value(index(as_tensor(tensor), items));
  });
}

const Value* value_of(const Value& part) { return &part; }
const Value* value_of(const Subscript& part) { return &part.item; }

template <typename Part>
bool try_write_element(const Value& tensor, std::span<const Part> parts, const Value& value) {
  if (!value.is_number() || parts.empty() || parts.size() > kMaxRank) return false;
  DimVector index;
  for (const Part& part : parts) {
    if (!value_of(part)->is(Kind::kInt)) return false;
    index.push_back(value_of(part)->as_int());
  }
  return try_store_element(as_tensor(tensor), index, as_scalar(value));
}

template <typename Part>
[[gnu::noinline]] void write_items(const Value& tensor, std::span<const Part> parts,
                                   const Value& value) {
  if (!Parameter<Operand>::accepts(value)) {
    refuse_if_opaque(value);
    throw TypeError("only a tensor or a number can be assigned to elements, not {}{}",
                    type_name(value), sequence_items(value) ? "\nhelp: wrap it in tensor(…)" : "");
  }
  with_items(parts, [&](subscript::Items items) {
    begin_operation("assignment");
    assign(as_tensor(tensor), items, Parameter<Operand>::from({&value, 1}));
  });
}

template <typename Part>
void write(const Value& tensor, std::span<const Part> parts, const Value& value) {
  begin_operation("assignment");
  if (!try_write_element(tensor, parts, value)) write_items(tensor, parts, value);
}

}  // namespace

[[gnu::flatten]] Value index_tensor(const Value& tensor, std::span<const Subscript> subscripts) {
  return read(tensor, subscripts);
}

[[gnu::flatten]] void assign_to_tensor(const Value& tensor, std::span<const Subscript> subscripts,
                                       const Value& item) {
  write(tensor, subscripts, item);
}

[[gnu::flatten]] Value index_by_key(const Value& tensor, const Value& key) {
  return read(tensor, key.is(Kind::kInt) ? std::span(&key, 1) : parts_of(key));
}

std::vector<Item> index_items(const Value& key, std::span<const Subscript> subscripts) {
  const auto listed = [](subscript::Items items) {
    return std::vector(items.begin(), items.end());
  };
  return key.present() ? with_items(parts_of(key), listed) : with_items(subscripts, listed);
}

void assign_by_key(const Value& tensor, const Value& key, const Value& item) {
  write(tensor, key.is(Kind::kInt) ? std::span(&key, 1) : parts_of(key), item);
}

}  // namespace tsh::interp
