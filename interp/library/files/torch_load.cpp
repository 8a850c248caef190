#include <map>
#include <unordered_map>

#include "interp/eval/interpreter.h"
#include "interp/library/files/big_int.h"
#include "interp/library/files/checkpoint.h"
#include "interp/library/files/container_class.h"
#include "interp/library/files/default_factories.h"
#include "interp/library/files/placeholder.h"
#include "interp/library/numpy/array.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/scalar.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/torch.h"
#include "interp/values/attributes.h"
#include "interp/values/classes/instance.h"
#include "interp/values/complex.h"
#include "interp/values/errors.h"
#include "interp/values/left_out.h"
#include "interp/values/range.h"
#include "interp/values/unicode.h"
#include "runtime/io/pickled_calls.h"
#include "runtime/io/torch_reader.h"

namespace tsh::interp {
namespace {

using io::pickle::Node;
using NodeKind = io::pickle::Kind;
using io::pickle::Nodes;

enum class OldEncoding : uint8_t { kUtf8, kLatin1, kBytes };

OldEncoding old_encoding_named(std::string_view name) {
  std::string plain;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) plain += static_cast<char>(std::tolower(letter));
  }
  if (is_among(plain, "utf8 ascii usascii")) return OldEncoding::kUtf8;
  if (is_among(plain, "latin1 latin l1 iso88591")) return OldEncoding::kLatin1;
  if (plain == "bytes") return OldEncoding::kBytes;
  throw MissingFeature<kValueError>(
      "tensorsh leaves out the encoding {}\nhelp: pass 'utf-8', 'latin1' or 'bytes'", quote(name));
}

// A pickled str may hold a lone surrogate, which a Str cannot. It becomes a placeholder, as
// replacing the character could make two keys of a dict equal.
Value str_or_placeholder(const std::string& bytes, bool is_old_str = false) {
  Value text = decode(Bytes(bytes), {}, make_str("ignore"));
  if (text.as<Str>().text().size() == bytes.size()) return text;
  const Ref<Placeholder> invalid = make_ref<Placeholder>(
      fmt::format("a str that is not valid Unicode (b{})", quote_bytes(bytes)));
  if (is_old_str) invalid->help = "it is from Python 2, so pass encoding='latin1' to torch.load";
  invalid->pickled = PickledText{bytes, is_old_str};
  return invalid;
}

PickledName name_in(const Node& global) {
  return {global.text.substr(0, global.integer), global.text.substr(global.integer + 1)};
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

// Builds each node's value once, so that a shared object is shared again. It makes only data: no
// function that a pickle names is ever called, and only default_factories() are handed out.
class ValueBuilder {
 public:
  ValueBuilder(io::TorchReader& reader, io::TorchReader::Placement placement, OldEncoding encoding)
      : reader_(reader),
        placement_(std::move(placement)),
        old_encoding_(encoding),
        budget_(reader.budget()) {}

  Value build(const Node& node, int depth) {
    io::pickle::check_depth(depth);
    budget_.spend(1);
    if (const auto known = memo_.find(&node); known != memo_.end()) return known->second;
    return memoize(node, make(node, depth + 1));
  }

 private:
  static constexpr size_t kCostOfClass = 256;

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
        return make_ref<BigInt>(io::BigInteger(node.text));
      case NodeKind::kFloat:
        return Value::real(node.real);
      case NodeKind::kStr:
        return make_text(node);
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
        return make_global(node);
      case NodeKind::kCall:
        return make_object(node, depth);
      case NodeKind::kPersistent:
        return make_reference(node, depth);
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
    if (node.is(NodeKind::kHugeInt)) budget_.spend(node.text.size());
    if (node.is(NodeKind::kCall) && (io::plain_call(node) || container_form_of(node)))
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
                        build_default_factory(node.arguments->items, depth));
    }
    fill_dict(dict.as<Dict>(), items, depth);
    if (ordered_dict_type().is_instance(dict)) attributes = build_attributes(node, depth);
    return dict;
  }

  void fill_dict(Dict& dict, Nodes items, int depth) {
    for (size_t i = 0; i < items.size(); i += 2) {
      const Value key = build_key(*items[i], depth);
      dict.set(key, build(*items[i + 1], depth));
    }
  }

  Ref<Dict> build_attributes(const Node& owner, int depth) {
    const Node* attributes = io::attributes_in(owner);
    return attributes != nullptr ? Ref(&build(*attributes, depth).as<Dict>()) : Ref<Dict>();
  }

  Value make_text(const Node& node) const {
    if (!node.is_old_str() || old_encoding_ == OldEncoding::kUtf8)
      return str_or_placeholder(node.text, node.is_old_str());
    if (old_encoding_ == OldEncoding::kBytes) return make_bytes(node.text);
    std::string text;
    for (const unsigned char byte : node.text) append_code_point(text, byte);
    return make_str(std::move(text));
  }

  static Value make_global(const Node& node) {
    if (Value member = from_torch(node.text); find_dtype(member) && member.is(Kind::kOther))
      return member;
    const Ref<Placeholder> named = make_ref<Placeholder>(printable(node.text));
    named->pickled = name_in(node);
    return named;
  }

  Value build_default_factory(Nodes arguments, int depth) {
    if (arguments.empty()) return Value::none();
    for (const auto& [module, name, type] : default_factories()) {
      if (arguments[0]->is_global(fmt::format("{}.{}", module, name))) return Value(type);
    }
    return build(*arguments[0], depth);
  }

  Value make_reference(const Node& reference, int depth) {
    const Nodes fields = reference.arguments->items;
    const std::optional<size_t> position = reader_.storage_in(reference);
    // A pre-1.6 file refers to the class of a module as ("module", class, source file, source).
    if (!position && fields.size() > 1 && fields[0]->text == "module")
      return build(*fields[1], depth);
    if (!position) return make_ref<Placeholder>("a reference to something outside the file");
    Storage& storage = reader_.load_storage(*position, placement_);
    if (io::is_untyped(*fields[1])) return storage_object(storage, std::nullopt);
    if (const auto dtype = reader_.storages()[*position].dtype->computable)
      return storage_object(storage, dtype);
    const Ref<Placeholder> foreign = make_ref<Placeholder>("a " + printable(fields[1]->text));
    foreign->pickled = PickledStorage{Ref(&storage), name_in(*fields[1]), fields[4]->integer};
    return foreign;
  }

  Value make_object(const Node& call, int depth) {
    if (const std::optional<io::StoredTensor> tensor = reader_.tensor_in(call))
      return make_tensor(call, *tensor, depth);
    if (const auto scalar = io::numpy_scalar_in(call)) return make_ref<numpy::ArrayScalar>(*scalar);
    if (const auto dtype = io::numpy_dtype_in(call)) return numpy::dtype_object(*dtype);
    if (const auto items = io::dict_items(call)) return make_dict(call, *items, depth);
    if (const std::optional<io::PlainCall> kind = io::plain_call(call)) {
      if (Value plain = make_plain(*kind, call, depth); plain.present()) return plain;
    }
    if (const std::optional<ContainerForm> form = container_form_of(call))
      return make_container(call, *form, depth);
    return keep_inert(call, make_ref<Placeholder>(printable(io::class_name(call))), depth);
  }

  Value make_tensor(const Node& call, const io::StoredTensor& stored, int depth) {
    if (!stored.is_loadable()) return keep_inert(call, placeholder_for(stored), depth);
    const Tensor tensor = reader_.load(stored, placement_);
    if (stored.is_array) return numpy::owner_of(tensor);
    Value loaded = memoize(call, to_value(tensor));
    Ref<Dict> attributes = build_attributes(call, depth);
    if (const Node* subclass = io::tensor_subclass_in(call)) {
      const Ref<Dict> plain =
          std::exchange(attributes, make_ref<SubclassAttributes>(name_in(*subclass)));
      if (plain) {
        budget_.spend(plain->size());
        for (const auto& [name, item] : plain->items()) attributes->set(name, item);
      }
    }
    tensor.impl().attributes = attributes;
    return loaded;
  }

  Value keep_inert(const Node& call, const Ref<Placeholder>& object, int depth) {
    memoize(call, object);
    PickledCall pickled = {call.opcode, build(*call.callee, depth), build(*call.arguments, depth)};
    if (call.keywords != nullptr) pickled.keywords = build(*call.keywords, depth);
    if (!call.items.empty()) pickled.items = make_list(build_all(call.items, depth));
    pickled.has_pairs = call.has_pairs;
    if (call.state != nullptr) pickled.state = build(*call.state, depth);
    if (pickled.state.is(Kind::kDict) && !object->attributes) {
      object->attributes = Ref(&std::exchange(pickled.state, {}).as<Dict>());
      pickled.has_attributes_for_state = true;
    }
    for (const Node* slots : io::slot_dicts_in(call)) {
      if (!object->attributes) object->attributes = make_ref<Dict>();
      budget_.spend(slots->items.size());
      fill_dict(*object->attributes, slots->items, depth);
    }
    object->pickled = std::move(pickled);
    return object;
  }

  Value class_of_container(const Node& call, ContainerForm form, int depth) {
    const Nodes arguments = call.arguments->items;
    const bool is_plain = arguments.empty() || form.contents == Contents::kAsArguments;
    if (Value own = script_class_for(call, form); own.present()) return own;
    // Instances share a class unless their calls have arguments besides the contents.
    const std::tuple key(call.callee, call.opcode, form.base, is_plain ? nullptr : &call);
    if (const auto known = stand_ins_.find(key); known != stand_ins_.end()) return known->second;
    std::vector<Value> kept;
    for (size_t i = 0; !is_plain && i < arguments.size(); ++i)
      kept.push_back(i == position_of(form.contents) ? Value::none() : build(*arguments[i], depth));
    budget_.spend(kCostOfClass);
    return stand_ins_[key] = make_stand_in(
               io::class_name(call), form,
               {call.opcode, build(*call.callee, depth), make_tuple(std::move(kept))});
  }

  Value make_container(const Node& call, ContainerForm form, int depth) {
    const Value type = class_of_container(call, form, depth);
    const std::optional<size_t> position = position_of(form.contents);
    const Nodes items = position ? call.arguments->items[*position]->items
                        : form.contents == Contents::kAsArguments ? call.arguments->items
                                                                  : call.items;
    Value container;
    if (form.base == &the_type<TupleType>()) {
      container = new_instance(type, {std::array{make_tuple(build_all(items, depth))}});
    } else {
      container = memoize(call, new_instance(type, {}));
      if (container.is(Kind::kDict)) fill_dict(container.as<Dict>(), items, depth);
      if (container.is(Kind::kList)) container.as<List>().items = build_all(items, depth);
    }
    const bool is_mirrored = container.is(Kind::kDict) && io::mirrors_its_items(call);
    *instance_dict_of(memoize(call, container)) =
        is_mirrored ? Ref(&container.as<Dict>()) : build_attributes(call, depth);
    return container;
  }

  // deque(items, maxlen), and then more items.
  Value make_deque(const Node& node, int depth) {
    const Value type =
        get_attribute(Interpreter::innermost().import_module("collections"), Symbol("deque"));
    const std::vector<Value> arguments = build_all(node.arguments->items, depth);
    if (!arguments.empty()) budget_.spend(node.arguments->items[0]->items.size());
    Value deque = memoize(node, call(type, {arguments}));
    call(get_attribute(deque, Symbol("extend")),
         {std::array{make_list(build_all(node.items, depth))}});
    return deque;
  }

  // Absent if the arguments are not what Python would have written.
  Value make_plain(io::PlainCall kind, const Node& node, int depth) {
    const Nodes arguments = node.arguments->items;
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
      case kComplex:
        return are({kFloat, kFloat}) ? make_complex({arguments[0]->real, arguments[1]->real})
                                     : Value();
      case kDeque:
        if (node.has_pairs || node.state != nullptr ||
            !(are({}) || are({kTuple, kInt}) || are({kList}) || are({kList, kInt})))
          return {};
        return make_deque(node, depth);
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
  OldEncoding old_encoding_;
  io::pickle::Budget budget_;
  std::map<std::tuple<const Node*, io::pickle::Opcode, const Type*, const Node*>, Value> stand_ins_;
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

Value load_checkpoint(io::Input input, const Value& map_location, std::string_view encoding) {
  const OldEncoding old_encoding = old_encoding_named(encoding);
  const std::string name = input.name();
  // The class that torch.load raises for a damaged file depends on which of its readers it chose.
  const bool is_zip = input.size() >= 2 && input.read(0, 2, "the start") == "PK";
  const ErrorClass& damage = input.size() == 0 ? kEOFError
                             : is_zip          ? kRuntimeError
                                               : kUnpicklingError;
  std::optional<io::TorchReader> reader;
  naming_file(name, damage, [&] { reader.emplace(std::move(input)); });
  return naming_file(name, kRuntimeError, [&] {
    ValueBuilder builder(
        *reader,
        [&](const std::string& saved_on) { return restore_location(saved_on, map_location); },
        old_encoding);
    return builder.build(reader->root(), 0);
  });
}

}  // namespace tsh::interp
