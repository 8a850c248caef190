#include "interp/library/files/checkpoint.h"
#include "interp/library/files/default_factories.h"
#include "interp/library/files/placeholder.h"
#include "interp/library/numpy/scalar.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/tuples.h"
#include "interp/values/attributes.h"
#include "interp/values/classes/class.h"
#include "interp/values/errors.h"
#include "interp/values/left_out.h"
#include "interp/values/limits.h"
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

class Pickler {
 public:
  explicit Pickler(io::TorchWriter& out) : out_(out) {}

  void write(const Value& value, int depth) {
    check_depth(depth);
    if (value.is_counted() && out_.put_if_memoized(value.counted())) return;
    if (is_class_instance(value)) refuse(value);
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
        out_.memoize(value.counted());
    }
  }

 private:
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
          write_default_factory(find_in_attributes(dict.attributes, Symbol("default_factory")));
      });
    }
    out_.memoize(static_cast<const RefCounted*>(&dict));
    out_.put(Opcode::kMark);
    for (const auto& [key, item] : dict.items()) {
      count_hashing(key, depth);
      write_at(key, key, depth);
      write_at(key, item, depth);
    }
    out_.put(Opcode::kSetItems);
    if (&type == &ordered_dict_type() && has_items(dict.attributes)) {
      write_attributes(dict.attributes, depth);
      out_.put(Opcode::kBuild);
    }
  }

  void write_default_factory(const Value& factory) {
    if (factory.is_none()) return;
    for (const auto& [module, name, type] : default_factories()) {
      if (identical(factory, Value(type))) return out_.global(module, name);
    }
    throw Unsaveable(
        "cannot save a defaultdict whose default_factory is {}{}\nhelp: save dict(d), or use a "
        "built-in class such as list or int",
        repr(factory), path_text());
  }

  void write_attributes(const Ref<Dict>& attributes, int depth) {
    for (const auto& [name, item] : attributes->items()) {
      if (name.is(Kind::kStr)) continue;
      throw Unsaveable("cannot save an attribute named {}{}\nan attribute's name must be a str",
                       repr(name), path_text());
    }
    write_at({}, attributes, depth);
  }

  void write_tensor(const Tensor& tensor, int depth) {
    const Ref<Dict> attributes = attributes_of(tensor);
    if (!has_items(attributes)) return out_.tensor(tensor, nullptr);
    out_.tensor(tensor, [&] { write_attributes(attributes, depth); });
  }

  void write_bytes(const Bytes& bytes) {
    if (!bytes.is_array()) return out_.bytes(bytes.bytes());
    out_.call("__builtin__", "bytearray", [&] { out_.bytes(bytes.bytes()); });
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
    if (&type == &set_type()) {
      for (const Value& item : value.as<Set>().items()) count_hashing(item, depth);
      return out_.call("__builtin__", "set", [&] {
        out_.put(Opcode::kEmptyList);
        append(value.as<Set>().items(), depth);
      });
    }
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
    std::string text = path_.empty() ? "" : "\nit is at ";
    for (const Value& key : path_)
      text += key.present() ? fmt::format("[{}]", key_text(key)) : ".__dict__";
    return text;
  }

  [[noreturn]] void refuse(const Value& value) const {
    if (const auto* placeholder = value.try_as<Placeholder>()) {
      throw Unsaveable(
          "cannot save {}, which was never loaded{}\nhelp: remove it from what you save",
          placeholder->stands_for, path_text());
    }
    // Python's pickle refuses these too, so a script may catch the error.
    const bool is_mistake =
        is_among(type_name(value), "generator module dict_* odict_*") ||
        (value.is(Kind::kCallable) && value.as<Callable>().name() == "<lambda>");
    throw Error(is_mistake ? kPicklingError : kMissingFeatureShownAs<kPicklingError>,
                fmt::format("cannot save {}, which torch.load(weights_only=True) would "
                            "refuse{}\nhelp: save tensors, "
                            "numbers and strings, in dicts, lists, sets or plain tuples",
                            describe_type(value), path_text()));
  }

  io::TorchWriter& out_;
  std::vector<Value> path_;  // Keys and indices. An absent one stands for __dict__.
};

}  // namespace

void save_checkpoint(const Value& object, const std::string& path) {
  io::TorchWriter writer;
  Pickler(writer).write(object, 0);
  std::move(writer).save(path);
}

std::string checkpoint_bytes(const Value& object) {
  io::TorchWriter writer;
  Pickler(writer).write(object, 0);
  std::string whole;
  std::move(writer).save("a buffer", [&](std::string_view bytes) {
    check_text_size(whole.size() + bytes.size());
    whole += bytes;
  });
  return whole;
}

}  // namespace tsh::interp
