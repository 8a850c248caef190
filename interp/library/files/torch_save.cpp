#include "interp/library/files/torch_save.h"

#include "interp/library/files/placeholder.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/tuples.h"
#include "kernels/common/interrupt.h"
#include "runtime/io/errors.h"
#include "runtime/io/torch_writer.h"

namespace tsh::interp {
namespace {

using io::pickle::Opcode;

class Pickler {
 public:
  explicit Pickler(io::TorchWriter& out) : out_(out) {}

  void write(const Value& value, int depth) {
    kernels::throw_if_interrupted();
    // A container takes up to three levels of a pickle.
    if (depth > io::pickle::kMaxDepth / 3) {
      throw PicklingError("cannot save values that nest deeper than the limit of {} levels",
                          io::pickle::kMaxDepth / 3);
    }
    if (value.is_counted() && out_.recall(value.counted())) return;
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
        write_whole(value, depth + 1);
        out_.remember(value.counted());
    }
  }

 private:
  void write_all(std::span<const Value> items, int depth) {
    for (const Value& item : items) write(item, depth);
  }

  // This and write_dict remember the container before its items, which may lead back to it.
  void write_list(const List& list, int depth) {
    out_.put(Opcode::kEmptyList);
    out_.remember(static_cast<const RefCounted*>(&list));
    append(list.items, depth);
  }

  void append(std::span<const Value> items, int depth) {
    out_.put(Opcode::kMark);
    write_all(items, depth);
    out_.put(Opcode::kAppends);
  }

  void write_dict(const Dict& dict, int depth) {
    if (dict.is_ordered_dict()) {
      out_.call("collections", "OrderedDict", [] {});
    } else {
      out_.put(Opcode::kEmptyDict);
    }
    out_.remember(static_cast<const RefCounted*>(&dict));
    out_.put(Opcode::kMark);
    for (const auto& [key, item] : dict.items()) {
      write(key, depth);
      write(item, depth);
    }
    out_.put(Opcode::kSetItems);
  }

  void write_whole(const Value& value, int depth) {
    const Type& type = type_of(value);
    if (is_tensor(value)) return out_.tensor(as_tensor(value));
    if (value.is(Kind::kStr)) return out_.text(value.as<Str>().text());
    if (const auto* bytes = value.try_as<Bytes>()) return out_.bytes(bytes->bytes());
    if (&type == &size_type()) return out_.size(Parameter<IntSpan>::from({&value, 1}));
    if (&type == &the_type<TupleType>())
      return out_.tuple([&] { write_all(value.as<Tuple>().items(), depth); });
    if (&type == &set_type()) {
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

  [[noreturn]] static void refuse(const Value& value) {
    if (const auto* placeholder = value.try_as<Placeholder>()) {
      throw PicklingError("cannot save {}, which was never loaded\nremove it from what you save",
                          placeholder->stands_for);
    }
    throw PicklingError(
        "cannot save {}, which torch.load(weights_only=True) would refuse\nsave tensors, numbers "
        "and strings, in dicts, lists, sets or plain tuples",
        describe_type(value));
  }

  io::TorchWriter& out_;
};

}  // namespace

void save_checkpoint(const Value& object, const std::string& path) {
  io::TorchWriter writer;
  Pickler(writer).write(object, 0);
  std::move(writer).save(path);
}

}  // namespace tsh::interp
