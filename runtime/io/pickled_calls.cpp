#include "runtime/io/pickled_calls.h"

#include <algorithm>
#include <array>

#include "runtime/io/errors.h"

namespace tsh::io {

using pickle::Kind;
using pickle::Node;
using pickle::Nodes;

void refuse_pickle(std::string_view what) {
  throw UnpicklingError("its pickle has {}\nthe file is damaged, or not from torch.save", what);
}

const Node& argument(Nodes arguments, size_t position, Kind kind) {
  if (position >= arguments.size() || !arguments[position]->is(kind))
    refuse_pickle("a tensor or storage with a field that is missing or of the wrong type");
  return *arguments[position];
}

std::string_view last_name(const Node& global) {
  return std::string_view(global.text).substr(global.text.rfind('.') + 1);
}

DimVector dims_in(Nodes arguments, size_t position) {
  if (position < arguments.size() && arguments[position]->is_call_of("torch.Size")) {
    arguments = arguments[position]->arguments->items;
    position = 0;
  }
  const Nodes items = argument(arguments, position, Kind::kTuple).items;
  if (items.size() > kMaxRank) throw_too_many_dims(items.size());
  DimVector numbers;
  for (size_t i = 0; i < items.size(); ++i)
    numbers.push_back(argument(items, i, Kind::kInt).integer);
  return numbers;
}

const StoredDtype& dtype_named(std::string_view StoredDtype::* column, const Node& global) {
  const StoredDtype* dtype = find_stored_dtype(column, last_name(global));
  return dtype != nullptr ? *dtype : unknown_dtype();
}

std::optional<std::vector<const Node*>> dict_items(const Node& node) {
  if (node.is(Kind::kDict)) return node.items;
  if (!node.is_call_of("collections.OrderedDict") && !node.is_call_of("collections.defaultdict") &&
      !node.is_call_of("collections.Counter")) {
    return std::nullopt;
  }
  // A Counter is given a dict, and Python 2 gave an OrderedDict a list of pairs.
  std::vector<const Node*> items;
  if (const Nodes arguments = node.arguments->items; arguments.size() == 1) {
    if (arguments[0]->is(Kind::kDict)) items = arguments[0]->items;
    for (const Node* pair : arguments[0]->is(Kind::kList) ? Nodes(arguments[0]->items) : Nodes()) {
      if (pair->items.size() != 2) refuse_pickle("a dict made from something other than pairs");
      items.insert(items.end(), pair->items.begin(), pair->items.end());
    }
  }
  if (node.has_pairs) items.insert(items.end(), node.items.begin(), node.items.end());
  return items;
}

const Node* attributes_in(const Node& node) {
  const bool is_tensor = node.is_call_of("torch._tensor._rebuild_from_type") ||
                         node.is_call_of("torch._tensor._rebuild_from_type_v2") ||
                         node.is_call_of("torch._utils._rebuild_parameter_with_state");
  const Node* state =
      is_tensor && node.arguments->items.size() == 4 ? node.arguments->items[3] : node.state;
  return state != nullptr && state->is(Kind::kDict) ? state : nullptr;
}

bool mirrors_its_items(const Node& call) {
  if (!call.has_pairs || call.state == nullptr) return false;
  // Python's memo does not share numbers, nor always strs.
  return std::ranges::equal(call.items, call.state->items, [](const Node* a, const Node* b) {
    return a == b || (a->kind == b->kind && a->kind < Kind::kTuple && a->integer == b->integer &&
                      a->text == b->text);
  });
}

std::vector<const Node*> slot_dicts_in(const Node& call) {
  if (call.state == nullptr || !call.state->is(Kind::kTuple) || call.state->items.size() != 2)
    return {};
  const Node* own = call.state->items[0];
  const Node* slots = call.state->items[1];
  if (!slots->is(Kind::kDict)) return {};
  if (own->is(Kind::kDict)) return {own, slots};
  return own->is(Kind::kNone) ? std::vector{slots} : std::vector<const Node*>();
}

const Node* tensor_subclass_in(const Node& node) {
  if (!node.is(Kind::kCall) || !node.callee->text.starts_with("torch._tensor._rebuild_from_type") ||
      node.arguments->items.size() < 2)
    return nullptr;
  const Node& type = *node.arguments->items[1];
  return type.is(Kind::kGlobal) && type.text != "torch.Tensor" ? &type : nullptr;
}

std::optional<PlainCall> plain_call(const Node& node) {
  using enum PlainCall;
  static constexpr auto kCallees = std::to_array<std::pair<std::string_view, PlainCall>>({
      {"torch.Size", kSize},
      {"torch.device", kDevice},
      {"torch.serialization._get_layout", kLayout},
      {"builtins.set", kMutableSet},
      {"builtins.frozenset", kImmutableSet},
      {"builtins.bytes", kByteString},
      {"builtins.bytearray", kMutableBytes},
      {"_codecs.encode", kEncodedBytes},
      {"builtins.complex", kComplex},
      {"collections.deque", kDeque},
      {"builtins.slice", kSlice},
      {"builtins.range", kRange},
      {"builtins.xrange", kRange},
  });
  for (const auto& [callee, meaning] : kCallees) {
    if (node.is_call_of(callee)) return meaning;
  }
  return std::nullopt;
}

std::string_view class_name(const Node& call) {
  const Node* named = call.callee;
  const Nodes arguments = call.arguments->items;
  // A pre-1.6 file refers to a module as ("module", class, source file, source).
  if (named->is(Kind::kPersistent) && named->arguments->items.size() > 1)
    named = named->arguments->items[1];
  // These functions are given the class to make.
  if (named->is(Kind::kGlobal) && last_name(*named).starts_with("_reconstruct") &&
      !arguments.empty())
    named = arguments[0];
  return named->is(Kind::kGlobal) ? std::string_view(named->text) : "an unnamed class";
}

}  // namespace tsh::io
