#include "interp/library/torch/tuples.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "runtime/geometry/dims.h"

namespace tsh::interp {
namespace {

std::vector<int64_t> numbers_in(const Value& iterable) {
  std::vector<int64_t> numbers;
  for (const Value& item : Each::to_keep(iterable)) numbers.push_back(to_index(item));
  return numbers;
}

struct SizeType final : TupleType {
  SizeType() : TupleType("torch.Size") {
    add_methods({{"numel", "self", [](const Bound& args) {
                    return Value::integer(element_count(numbers_in(args[0])));
                  }}});
  }

  Value call(const Arguments& arguments) const override {
    return make_size(numbers_in(TupleType::call(arguments)));
  }
  std::string repr(const Value& self) const override {
    return fmt::format("torch.Size([{}])", fmt::join(numbers_in(self), ", "));
  }
  Value get_item(const Value& self, const Value& key) const override {
    return key.is(Kind::kInt) ? TupleType::get_item(self, key)
                              : as_size_if_ints(TupleType::get_item(self, key));
  }
  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    return as_size_if_ints(TupleType::binary(op, left, right));
  }

  // A tuple of ints that is made from a Size is a Size.
  static Value as_size_if_ints(const Value& result) {
    const auto is_int = [](const Value& item) { return item.is(Kind::kInt); };
    const auto* tuple = result.try_as<Tuple>();
    return tuple != nullptr && std::ranges::all_of(tuple->items(), is_int)
               ? make_size(numbers_in(result))
               : result;
  }
};

struct NamedPairType final : TupleType {
  NamedPairType(std::string_view name, FieldNames field_names)
      : TupleType(name), fields(field_names) {}

  std::string repr(const Value& self) const override {
    const auto items = self.as<Tuple>().items();
    return fmt::format("{}(\n{}={},\n{}={})", qualified_name(), fields[0], interp::repr(items[0]),
                       fields[1], interp::repr(items[1]));
  }
  Value get_property(const Value& self, Symbol name) const override {
    if (name.text() == fields[0]) return self.as<Tuple>().items()[0];
    return name.text() == fields[1] ? self.as<Tuple>().items()[1] : Value();
  }
  std::vector<std::string_view> property_names(const Value& /*self*/) const override {
    return {fields.begin(), fields.end()};
  }

  FieldNames fields;
};

}  // namespace

const Type& size_type() { return the_type<SizeType>(); }

Value make_size(IntSpan sizes) {
  return interp::make_tuple(
      sizes.size(), [&](size_t i) { return Value::integer(sizes[i]); }, the_type<SizeType>());
}

Value make_named_pair(std::string_view operation, FieldNames fields, Value first, Value second) {
  static auto& types = *new std::map<std::string_view, const TupleType*>();
  const TupleType*& type = types[operation];
  if (type == nullptr) {
    type = &make_immortal<NamedPairType>(
        Symbol(fmt::format("torch.return_types.{}", operation)).text(), fields);
  }
  return make_tuple({std::move(first), std::move(second)}, *type);
}

}  // namespace tsh::interp
