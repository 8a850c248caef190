#include <unordered_map>

#include "interp/library/files/checkpoint.h"
#include "interp/library/files/default_factories.h"
#include "interp/library/files/placeholder.h"
#include "interp/library/numpy/scalar.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/torch.h"
#include "interp/values/attributes.h"
#include "interp/values/errors.h"
#include "interp/values/range.h"
#include "interp/values/unicode.h"
#include "runtime/io/pickled_calls.h"
#include "runtime/io/torch_reader.h"

namespace tsh::interp {
namespace {

using io::pickle::Node;
using NodeKind = io::pickle::Kind;
using io::pickle::Nodes;

// A pickled str may hold a lone surrogate, which a Str cannot. It becomes a placeholder, as
// replacing the character could make two keys of a dict equal.
Value str_or_placeholder(const std::string& bytes) {
  Value text = decode(Bytes(bytes), {}, make_str("ignore"));
  if (text.as<Str>().text().size() == bytes.size()) return text;
  return make_ref<Placeholder>(
      fmt::format("a str that is not valid Unicode (b{})", quote_bytes(bytes)));
}

Ref<Placeholder> placeholder_named(std::string_view name) {
  const std::string quoted = quote(name);
  return make_ref<Placeholder>(quoted.substr(1, quoted.size() - 2));
}

Value from_torch(std::string_view qualified_name) {
  constexpr std::string_view kPrefix = "torch.";
  if (!qualified_name.starts_with(kPrefix)) return {};
  return torch_module().find(Symbol(qualified_name.substr(kPrefix.size())));
}

const Type& class_of_dict(const Node& node) {
  for (const Type* type : {&ordered_dict_type(), &default_dict_type(), &counter_type()}) {
    if (node.is_call_of(type->qualified_name())) return *type;
  }
  return dict_type();
}

Value default_factory_in(Nodes arguments) {
  if (arguments.empty() || arguments[0]->is(NodeKind::kNone)) return Value::none();
  const Node& factory = *arguments[0];
  for (const auto& [module, name, type] : default_factories()) {
    if (factory.is_global(fmt::format("{}.{}", module, name))) return Value(type);
  }
  return placeholder_named(factory.is(NodeKind::kGlobal) ? std::string_view(factory.text)
                                                         : "a function");
}

// Builds each node's value once, so that a shared object is shared again. It makes only data: no
// function that a pickle names is ever called, and only default_factories() are handed out.
class ValueBuilder {
 public:
  ValueBuilder(io::TorchReader& reader, io::TorchReader::Placement placement)
      : reader_(reader), placement_(std::move(placement)), budget_(reader.budget()) {}

  Value build(const Node& node, int depth) {
    io::pickle::check_depth(depth);
    budget_.spend(1);
    if (const auto known = memo_.find(&node); known != memo_.end()) return known->second;
    return memoize(node, make(node, depth + 1));
  }

 private:
  // A mutable value is memoized before its contents are built, as they may lead back to it.
  Value memoize(const Node& node, Value value) {
    if (value.is_counted()) memo_.emplace(&node, value);
    return value;
  }

  Value make(const Node& node, int depth) {
    switch (node.kind) {
      case NodeKind::kNone:
        return Value::none();
      case NodeKind::kBool:
        return Value::boolean(node.integer != 0);
      case NodeKind::kInt:
        return Value::integer(node.integer);
      case NodeKind::kHugeInt:
        return make_ref<Placeholder>("an int of over 64 bits");
      case NodeKind::kFloat:
        return Value::real(node.real);
      case NodeKind::kStr:
        return str_or_placeholder(node.text);
      case NodeKind::kBytes:
      case NodeKind::kByteArray:
        return make_ref<Bytes>(node.text, node.is(NodeKind::kByteArray));
      case NodeKind::kTuple:
        return make_tuple(build_all(node.items, depth));
      case NodeKind::kList: {
        Value list = memoize(node, make_list({}));
        list.as<List>().items = build_all(node.items, depth);
        return list;
      }
      case NodeKind::kSet:
      case NodeKind::kFrozenSet:
        return make_set(node.items, node.is(NodeKind::kFrozenSet), depth);
      case NodeKind::kDict:
        return make_dict(node, node.items, depth);
      case NodeKind::kGlobal:
        if (Value member = from_torch(node.text); find_dtype(member)) return member;
        return placeholder_named(node.text);
      case NodeKind::kCall:
        return make_object(node, depth);
      case NodeKind::kPersistent:
        return make_storage(node);
    }
    return {};
  }

  std::vector<Value> build_all(Nodes nodes, int depth) {
    std::vector<Value> values;
    for (const Node* node : nodes) values.push_back(build(*node, depth));
    return values;
  }

  // Hashing a tuple visits a shared item each time that it occurs, so each visit is charged.
  void pay_for_hashing(const Node& node, int depth) {
    io::pickle::check_depth(depth);
    budget_.spend(1);
    if (node.is(NodeKind::kCall) && io::plain_call(node))
      pay_for_hashing(*node.arguments, depth + 1);
    if (node.is(NodeKind::kCall)) return;
    for (const Node* item : node.items) pay_for_hashing(*item, depth + 1);
  }

  Value build_key(const Node& node, int depth) {
    pay_for_hashing(node, depth);
    return build(node, depth);
  }

  Value make_set(Nodes items, bool frozen, int depth) {
    const Ref<Set> set = make_ref<Set>(frozen);
    for (const Node* item : items) set->add(build_key(*item, depth));
    return set;
  }

  Value make_dict(const Node& node, Nodes items, int depth) {
    Value dict = memoize(node, make_ref<Dict>(class_of_dict(node)));
    Ref<Dict>& attributes = dict.as<Dict>().attributes;
    if (default_dict_type().is_instance(dict)) {
      set_in_attributes(attributes, Symbol("default_factory"),
                        default_factory_in(node.arguments->items));
    }
    for (size_t i = 0; i < items.size(); i += 2) {
      const Value key = build_key(*items[i], depth);
      dict.as<Dict>().set(key, build(*items[i + 1], depth));
    }
    if (ordered_dict_type().is_instance(dict)) attributes = build_attributes(node, depth);
    return dict;
  }

  Ref<Dict> build_attributes(const Node& owner, int depth) {
    const Node* attributes = io::attributes_in(owner);
    return attributes != nullptr ? Ref(&build(*attributes, depth).as<Dict>()) : Ref<Dict>();
  }

  Value make_storage(const Node& reference) {
    const std::optional<size_t> position = reader_.storage_in(reference);
    if (!position) return make_ref<Placeholder>("a reference to something outside the file");
    const bool is_untyped = reference.arguments->items[1]->text.ends_with("UntypedStorage");
    return storage_object(
        reader_.load_storage(*position, placement_),
        is_untyped ? std::nullopt : reader_.storages()[*position].dtype->computable);
  }

  Value make_object(const Node& call, int depth) {
    if (const std::optional<io::StoredTensor> tensor = reader_.tensor_in(call)) {
      if (!tensor->is_loadable()) return placeholder_for(*tensor);
      Value loaded = memoize(call, to_value(reader_.load(*tensor, placement_)));
      as_tensor(loaded).impl().attributes = build_attributes(call, depth);
      return loaded;
    }
    if (const auto scalar = io::numpy_scalar_in(call)) return make_ref<numpy::ArrayScalar>(*scalar);
    if (const auto items = io::dict_items(call)) return make_dict(call, *items, depth);
    if (const std::optional<io::PlainCall> kind = io::plain_call(call)) {
      if (Value plain = make_plain(*kind, call.arguments->items, depth); plain.present())
        return plain;
    }
    Value object = memoize(call, placeholder_named(io::class_name(call)));
    if (call.state != nullptr)
      object.as<Placeholder>().attributes = Ref(build(*call.state, depth).try_as<Dict>());
    return object;
  }

  // Absent if the arguments are not what Python would have written.
  Value make_plain(io::PlainCall kind, Nodes arguments, int depth) {
    const auto are = [&](std::initializer_list<NodeKind> kinds) {
      return std::ranges::equal(arguments, kinds, {}, &Node::kind);
    };
    if (!arguments.empty()) budget_.spend(arguments[0]->text.size() + arguments[0]->items.size());
    using enum io::PlainCall;
    using enum NodeKind;
    switch (kind) {
      case kSize:
      case kDevice: {
        const std::vector<Value> values = build_all(arguments, depth);
        return call(from_torch(kind == kSize ? "torch.Size" : "torch.device"), {values});
      }
      case kLayout:
        if (!are({kStr})) return {};
        if (arguments[0]->text == "torch.strided") return strided_layout();
        return arguments[0]->text == "torch.sparse_coo" ? sparse_coo_layout() : Value();
      case kMutableSet:
      case kImmutableSet:
        return are({kList}) ? make_set(arguments[0]->items, kind == kImmutableSet, depth) : Value();
      case kByteString:
      case kMutableBytes: {
        const Value source = arguments.empty() ? make_bytes("") : build(*arguments[0], depth);
        const auto* bytes = source.try_as<Bytes>();
        if (bytes == nullptr || arguments.size() > 1) return {};
        budget_.spend(bytes->bytes().size());
        return make_ref<Bytes>(bytes->bytes(), kind == kMutableBytes);
      }
      case kEncodedBytes: {
        if (!are({kStr, kStr})) return {};
        const std::u32string latin1 = code_points(arguments[0]->text);
        return make_bytes({latin1.begin(), latin1.end()});
      }
      case kSlice: {
        if (arguments.size() != 3) return {};
        const std::vector<Value> bounds = build_all(arguments, depth);
        return make_ref<Slice>(bounds[0], bounds[1], bounds[2]);
      }
      case kRange:
        if (!are({kInt, kInt, kInt}) || arguments[2]->integer == 0) return {};
        return make_ref<Range>(arguments[0]->integer, arguments[1]->integer, arguments[2]->integer);
    }
    return {};
  }

  io::TorchReader& reader_;
  io::TorchReader::Placement placement_;
  io::pickle::Budget budget_;
  std::unordered_map<const Node*, Value> memo_;
};

// A device, or None to leave the storage where it was.
Value relocate(const Value& location, const Value& map_location) {
  if (map_location.is(Kind::kDict)) {
    const Value mapped = map_location.as<Dict>().find(location);
    return mapped.present() ? mapped : Value::none();
  }
  if (!map_location.is(Kind::kCallable)) return map_location;
  // Only the device of the function's result is used, so an empty storage will do as its argument.
  const Ref<Storage> sample = make_ref<Storage>(0, Device::kCpu, kernels::Contents::kZeros);
  const std::array arguments = {storage_object(*sample, std::nullopt), location};
  const auto before = std::pair(context.site, context.operation.name);
  const Value result = call(map_location, {arguments});
  std::tie(context.site, context.operation.name) = before;
  return find_storage(result) != nullptr ? to_value(find_storage(result)->device()) : Value::none();
}

Device restore_location(const std::string& saved_on, const Value& map_location) {
  const Value location = str_or_placeholder(saved_on);
  if (const Value wanted = relocate(location, map_location); !wanted.is_none())
    return usable_device(wanted);
  if (saved_on == "cpu") return context.unprinted_device;
  try {
    return usable_device(location);
  } catch (const std::runtime_error& error) {
    const std::string_view cause = error.what();
    throw RuntimeError("it was saved from {}, and {}\nhelp: pass map_location=\"cpu\"",
                       repr(location), cause.substr(0, cause.find('\n')));
  }
}

}  // namespace

Value load_checkpoint(io::Input input, const Value& map_location) {
  const std::string name = input.name();
  // The class that torch.load raises for a damaged file depends on which of its readers it chose.
  const bool is_zip = input.size() >= 2 && input.read(0, 2, "the start") == "PK";
  const ErrorClass& damage = input.size() == 0 ? kEOFError
                             : is_zip          ? kRuntimeError
                                               : kUnpicklingError;
  std::optional<io::TorchReader> reader;
  naming_file(name, damage, [&] { reader.emplace(std::move(input)); });
  return naming_file(name, kRuntimeError, [&] {
    ValueBuilder builder(*reader, [&](const std::string& saved_on) {
      return restore_location(saved_on, map_location);
    });
    return builder.build(reader->root(), 0);
  });
}

}  // namespace tsh::interp
