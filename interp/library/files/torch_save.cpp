#include "interp/library/files/big_int.h"
#include "interp/library/files/checkpoint.h"
#include "interp/library/files/container_class.h"
#include "interp/library/files/default_factories.h"
#include "interp/library/files/placeholder.h"
#include "interp/library/numpy/array.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/scalar.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/tuples.h"
#include "interp/values/attributes.h"
#include "interp/values/classes/class.h"
#include "interp/values/complex.h"
#include "interp/values/errors.h"
#include "interp/values/left_out.h"
#include "interp/values/limits.h"
#include "interp/values/range.h"
#include "kernels/common/interrupt.h"
#include "runtime/io/torch_writer.h"

namespace tsh::interp {
namespace {

using io::pickle::Opcode;
using Unsaveable = MissingFeature<kPicklingError>;  // For what PyTorch would save.

void check_depth(int depth) {
  kernels::throw_if_interrupted();
  // A container takes up to three levels of a pickle.
  if (depth > io::pickle::kMaxDepth / 3) {
    throw Unsaveable("cannot save values that nest deeper than the limit of {} levels",
                     io::pickle::kMaxDepth / 3);
  }
}

bool has_items(const Ref<Dict>& attributes) { return attributes && attributes->size() > 0; }

// The contents of an instance of a subclass of dict, list or tuple.
Value built_in_copy(const Value& container) {
  if (container.is(Kind::kList)) return make_list(container.as<List>().items);
  if (container.is(Kind::kTuple)) {
    const std::span<const Value> items = container.as<Tuple>().items();
    return make_tuple({items.begin(), items.end()});
  }
  const Ref<Dict> copy = make_ref<Dict>();
  for (const auto& [key, item] : container.as<Dict>().items()) copy->set(key, item);
  return copy;
}

class Pickler {
 public:
  explicit Pickler(io::TorchWriter& out) : out_(out) {}

  // A refusal gains the place of the value, as its second line.
  void write_root(const Value& value) try { write(value, 0); } catch (const Error& error) {
    std::string message = error.what();
    message.insert(std::min(message.find('\n'), message.size()), path_text());
    throw Error(error.error_class(), message);
  }

 private:
  void write(const Value& value, int depth) {
    check_depth(depth);
    if (value.is_counted() && out_.put_if_memoized(value.counted())) return;
    if (is_class_instance(value)) return write_instance(value, depth + 1);
    if (const auto* placeholder = value.try_as<Placeholder>())
      return write_placeholder(*placeholder, depth + 1);
    switch (value.kind()) {
      case Kind::kNone:
        return out_.put(Opcode::kNone);
      case Kind::kBool:
        return out_.boolean(value.as_int() != 0);
      case Kind::kInt:
        return out_.integer(value.as_int());
      case Kind::kFloat:
        return out_.real(value.as_float());
      case Kind::kList:
        return write_list(value.as<List>(), depth + 1);
      case Kind::kDict:
        return write_dict(value.as<Dict>(), depth + 1);
      default:
        write_other(value, depth + 1);
        if (value.is_counted()) out_.memoize(value.counted());
    }
  }

  void write_at(const Value& key, const Value& value, int depth) {
    path_.push_back(key);
    write(value, depth);
    path_.pop_back();
  }

  void write_all(std::span<const Value> items, int depth) {
    for (const Value& item : items) write_at(Value::integer(&item - items.data()), item, depth);
  }

  // This and write_dict memoize the container before its items, which may lead back to it.
  void write_list(const List& list, int depth) {
    out_.put(Opcode::kEmptyList);
    out_.memoize(static_cast<const RefCounted*>(&list));
    append(list.items, depth);
  }

  void append(std::span<const Value> items, int depth) {
    out_.put(Opcode::kMark);
    write_all(items, depth);
    out_.put(Opcode::kAppends);
  }

  // The reader hashes all of a key, even the parts that are written as references.
  void count_hashing(const Value& key, int depth) {
    check_depth(depth);
    out_.count_hashing();
    if (!key.is(Kind::kTuple)) return;
    for (const Value& item : key.as<Tuple>().items()) count_hashing(item, depth + 1);
  }

  void write_dict(const Dict& dict, int depth) {
    const Type& type = dict.type();
    if (&type == &dict_type()) {
      out_.put(Opcode::kEmptyDict);
    } else {
      out_.call("collections", type.name(), [&] {
        if (&type == &default_dict_type())
          write_default_factory(find_in_attributes(dict.attributes, Symbol("default_factory")),
                                depth);
      });
    }
    out_.memoize(static_cast<const RefCounted*>(&dict));
    set_items(dict.items(), depth);
    if (&type == &ordered_dict_type()) build_attributes(dict.attributes, depth);
  }

  void set_items(std::span<const std::pair<Value, Value>> items, int depth) {
    out_.put(Opcode::kMark);
    for (const auto& [key, item] : items) {
      count_hashing(key, depth);
      write_at(key, key, depth);
      write_at(key, item, depth);
    }
    out_.put(Opcode::kSetItems);
  }

  void build_attributes(const Ref<Dict>& attributes, int depth) {
    if (!has_items(attributes)) return;
    write_attributes(attributes, depth);
    out_.put(Opcode::kBuild);
  }

  void write_default_factory(const Value& factory, int depth) {
    if (factory.is_none()) return;
    for (const auto& [module, name, type] : default_factories()) {
      if (identical(factory, Value(type))) return out_.global(module, name);
    }
    if (factory.try_as<Placeholder>() != nullptr) return write(factory, depth);
    throw Unsaveable(
        "cannot save a defaultdict whose default_factory is {}\nhelp: save dict(d), or use a "
        "built-in class such as list or int",
        repr(factory));
  }

  // False if the arguments led back to the object, which is then complete already.
  bool write_call(const RefCounted& object, const PickledCall& call, int depth) {
    write(call.callee, depth);
    write(call.arguments, depth);
    if (call.keywords.present()) write(call.keywords, depth);
    out_.put(call.opcode);
    if (!out_.is_memoized(&object)) {
      out_.memoize(&object);
      return true;
    }
    out_.put(Opcode::kPop);
    return !out_.put_if_memoized(&object);
  }

  void write_placeholder(const Placeholder& object, int depth) {
    if (const auto* call = std::get_if<PickledCall>(&object.pickled))
      return write_inert(object, *call, depth);
    if (const auto* name = std::get_if<PickledName>(&object.pickled)) {
      out_.global(name->module, name->name);
    } else if (const auto* text = std::get_if<PickledText>(&object.pickled)) {
      text->is_old_str ? out_.old_str(text->bytes) : out_.text(text->bytes);
    } else if (const auto* bytes = std::get_if<PickledStorage>(&object.pickled)) {
      out_.foreign_storage(*bytes->storage, bytes->storage_class.module, bytes->storage_class.name,
                           bytes->count);
    } else {
      throw Unsaveable("cannot save {}, which was never loaded\nhelp: remove it from what you save",
                       object.stands_for);
    }
    out_.memoize(static_cast<const RefCounted*>(&object));
  }

  void write_inert(const Placeholder& object, const PickledCall& call, int depth) {
    if (!write_call(object, call, depth)) return;
    if (call.items.present()) {
      out_.put(Opcode::kMark);
      write_all(call.items.as<List>().items, depth);
      out_.put(call.has_pairs ? Opcode::kSetItems : Opcode::kAppends);
    }
    if (!call.state.present() && !call.has_attributes_for_state) return;
    write_at({}, call.state.present() ? call.state : Value(object.attributes), depth);
    out_.put(Opcode::kBuild);
  }

  void write_instance(const Value& value, int depth) {
    const auto& type = static_cast<const Class&>(type_of(value));
    if (type.qualified_name() == "collections.deque") return write_deque(value, depth);
    std::optional<ContainerRecipe> recipe = recipe_for(type);
    if (!recipe) refuse(value);
    PickledCall& call = recipe->call;
    if (recipe->contents == Contents::kAsArguments) call.arguments = built_in_copy(value);
    if (const std::optional<size_t> position = position_of(recipe->contents)) {
      std::vector<Value> arguments = collect(call.arguments);
      arguments[*position] = built_in_copy(value);
      call.arguments = make_tuple(std::move(arguments));
    }
    temporaries_.insert(temporaries_.end(), {call.callee, call.arguments});
    if (!write_call(*value.counted(), call, depth)) return;
    if (recipe->contents == Contents::kAddedAfter) {
      if (value.is(Kind::kDict)) set_items(value.as<Dict>().items(), depth);
      if (value.is(Kind::kList)) append(value.as<List>().items, depth);
    }
    Ref<Dict> attributes = *instance_dict_of(value);
    // A __setstate__ may clear the dict before it reads its state, so that must be another.
    if (value.is(Kind::kDict) && attributes.get() == &value.as<Dict>())
      attributes = Ref(&temporaries_.emplace_back(built_in_copy(value)).as<Dict>());
    build_attributes(attributes, depth);
  }

  void write_deque(const Value& deque, int depth) {
    const Value limit = get_attribute(deque, Symbol("maxlen"));
    out_.call("collections", "deque", [&] {
      if (limit.is_none()) return;
      out_.put(Opcode::kEmptyTuple);
      out_.integer(to_index(limit));
    });
    out_.memoize(deque.counted());
    append(collect(deque), depth);
  }

  void write_attributes(const Ref<Dict>& attributes, int depth) {
    for (const auto& [name, item] : attributes->items()) {
      if (name.is(Kind::kStr)) continue;
      throw Unsaveable("cannot save an attribute named {}\nan attribute's name must be a str",
                       repr(name));
    }
    write_at({}, attributes, depth);
  }

  void write_tensor(const Tensor& tensor, int depth) {
    const Ref<Dict> attributes = attributes_of(tensor);
    const auto write_state = [&] { write_attributes(attributes, depth); };
    if (const auto* kept = dynamic_cast<const SubclassAttributes*>(attributes.get()))
      return out_.tensor(tensor, write_state, kept->subclass.module, kept->subclass.name);
    if (!has_items(attributes)) return out_.tensor(tensor, nullptr);
    out_.tensor(tensor, write_state);
  }

  void write_bytes(const Bytes& bytes) {
    if (!bytes.is_array()) return out_.bytes(bytes.bytes());
    out_.call("builtins", "bytearray", [&] { out_.bytes(bytes.bytes()); });
  }

  void write_other(const Value& value, int depth) {
    const Type& type = type_of(value);
    if (is_tensor(value)) return write_tensor(as_tensor(value), depth);
    if (value.is(Kind::kStr)) return out_.text(value.as<Str>().text());
    if (const auto* bytes = value.try_as<Bytes>()) return write_bytes(*bytes);
    if (const auto* number = value.try_as<numpy::ArrayScalar>())
      return io::write_numpy_scalar(out_, number->stored);
    if (&type == &size_type()) return out_.size(Parameter<IntSpan>::from({&value, 1}));
    if (&type == &the_type<TupleType>())
      return out_.tuple([&] { write_all(value.as<Tuple>().items(), depth); });
    if (&type == &set_type() || &type == &frozenset_type()) {
      for (const Value& item : value.as<Set>().items()) count_hashing(item, depth);
      return out_.call("builtins", type.name(), [&] {
        out_.put(Opcode::kEmptyList);
        append(value.as<Set>().items(), depth);
      });
    }
    if (&type == &range_type() || &type == &slice_type()) {
      return out_.call("builtins", type.name(), [&] {
        for (const char* bound : {"start", "stop", "step"})
          write(get_attribute(value, Symbol(bound)), depth);
      });
    }
    if (const auto* big = value.try_as<BigInt>()) return out_.integer(big->value);
    if (const auto* number = value.try_as<Complex>()) {
      return out_.call("builtins", "complex", [&] {
        out_.real(number->value.real());
        out_.real(number->value.imag());
      });
    }
    if (const auto* array = value.try_as<numpy::Array>())
      return io::write_numpy_array(out_, numpy::values_to_save(*array));
    if (&type == &numpy::dtype_type()) return io::write_numpy_dtype(out_, numpy::to_dtype(value));
    if (Storage* storage = find_storage(value))
      return out_.storage(*storage, dtype_of_storage(value));
    if (const auto dtype = find_dtype(value); dtype && value.is(Kind::kOther))
      return out_.global("torch", name_of(*dtype));
    if (names_device(value)) return out_.call("torch", "device", [&] { out_.text(str(value)); });
    if (identical(value, strided_layout())) return out_.layout("strided");
    if (identical(value, sparse_coo_layout())) return out_.layout("sparse_coo");
    refuse(value);
  }

  // The subscripts that lead to what is being written, as a line of a message.
  std::string path_text() const {
    constexpr size_t kMostKeys = 12;
    std::string text = path_.empty() ? "" : "\nit is at ";
    for (const Value& key : std::span(path_).first(std::min(path_.size(), kMostKeys)))
      text += key.present() ? fmt::format("[{}]", key_text(key)) : ".__dict__";
    return path_.size() > kMostKeys ? text + "…" : text;
  }

  [[noreturn]] static void refuse(const Value& value) {
    // Python's pickle refuses these too, so a script may catch the error.
    const bool is_mistake =
        is_among(type_name(value), "generator module dict_* odict_*") ||
        (value.is(Kind::kCallable) && value.as<Callable>().name() == "<lambda>");
    const auto* type = dynamic_cast<const Class*>(&type_of(value));
    const bool has_state_dict = type != nullptr && type->lookup(Symbol("state_dict")).present();
    throw Error(
        is_mistake ? kPicklingError : kMissingFeatureShownAs<kPicklingError>,
        fmt::format(
            "cannot save {}, which torch.load(weights_only=True) would refuse\nhelp: {}",
            describe_type(value),
            has_state_dict
                ? "save its state_dict(), and restore that with load_state_dict()"
                : "save tensors, numbers and strings, in dicts, lists, sets or plain tuples"));
  }

  io::TorchWriter& out_;
  std::vector<Value> path_;  // Keys and indices. An absent one stands for __dict__.
  std::vector<Value>
      temporaries_;  // The memo goes by address, so what it has seen must stay alive.
};

}  // namespace

void save_checkpoint(const Value& object, const std::string& path) {
  io::TorchWriter writer;
  Pickler(writer).write_root(object);
  std::move(writer).save(path);
}

std::string checkpoint_bytes(const Value& object) {
  io::TorchWriter writer;
  Pickler(writer).write_root(object);
  std::string whole;
  std::move(writer).save("a buffer", [&](std::string_view bytes) {
    check_text_size(whole.size() + bytes.size());
    whole += bytes;
  });
  return whole;
}

}  // namespace tsh::interp
