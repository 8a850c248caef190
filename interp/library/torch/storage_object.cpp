#include "interp/library/torch/storage_object.h"

#include <unordered_map>

#include "interp/library/torch/indexing.h"
#include "interp/library/torch/nested.h"
#include "interp/values/dict.h"
#include "interp/values/errors.h"
#include "interp/values/proxy.h"
#include "runtime/base/missing_feature.h"
#include "runtime/gate/relayout.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/views.h"

namespace tsh::interp {
namespace {

constexpr int64_t kEdgeElements = 3;

std::optional<int64_t> element_lines_left;  // Set by BriefStorages.

class StorageObject;

// A storage has at most one untyped object at a time, so `is` tells whether two tensors share it.
std::unordered_map<const Storage*, StorageObject*>& untyped_objects() {
  static auto& objects = *new std::unordered_map<const Storage*, StorageObject*>();
  return objects;
}

Tensor elements_of(Storage& storage, Dtype dtype) {
  Tensor all = Tensor::on(
      storage, contiguous_layout(DimVector{storage.nbytes() / element_size(dtype)}), dtype);
  record_step(all, StepKind::kRebound, nullptr);  // Reports call this "the storage itself".
  return all;
}

class StorageObject final : public Proxy {
 public:
  StorageObject(Storage& of, std::optional<Dtype> elements) : storage(&of), dtype(elements) {}
  ~StorageObject() override {
    if (!dtype) untyped_objects().erase(storage.get());
  }
  const Type& type() const override;
  std::optional<Subject> subject() const override {
    if (dtype) return std::nullopt;
    return Subject{storage.get(), storage->id()};
  }

  Dtype element_dtype() const { return dtype.value_or(Dtype::kUInt8); }
  int64_t element_size() const { return tsh::element_size(element_dtype()); }
  int64_t size() const { return storage->nbytes() / element_size(); }
  Tensor elements() const { return elements_of(*storage, element_dtype()); }
  Tensor bytes() const { return elements_of(*storage, Dtype::kUInt8); }

  const Ref<Storage> storage;
  const std::optional<Dtype> dtype;
};

const StorageObject& object(const Value& value) { return value.as<StorageObject>(); }

Storage& storage_for(const Value& value, Dtype dtype) {
  const StorageObject& given = object(value);
  if (given.dtype.value_or(dtype) == dtype) return *given.storage;
  throw RuntimeError(
      "a tensor of {} cannot lie on a storage of {}\nhelp: to reread its bytes, pass its "
      ".untyped()",
      name_of(dtype), name_of(given.element_dtype()));
}

Scalar number_argument(const Value& value) { return as_scalar(to_number(value)); }

Value resize(const Bound& args) {
  begin_operation("untyped_storage().resize_");
  resize_storage(*object(args[0]).storage,
                 checked_mul(to_index(args[1]), object(args[0]).element_size()));
  return object(args[0]).dtype ? Value::none() : args[0];
}

Value fill_with(const Bound& args) {
  begin_operation("fill_");
  fill(object(args[0]).elements(), number_argument(args[1]));
  return args[0];
}

Value copy_from(const Bound& args) {
  const Storage* source = find_storage(args[1]);
  if (source == nullptr || object(args[1]).size() != object(args[0]).size()) {
    throw RuntimeError("copy_ needs another storage of size {}", object(args[0]).size());
  }
  begin_operation("copy_");
  copy_into(object(args[0]).elements(), object(args[1]).elements());
  return args[0];
}

Value cloned(std::string_view operation, const Value& storage) {
  begin_operation(operation);
  return storage_object(clone(object(storage).bytes()).storage(), object(storage).dtype);
}

std::string element_lines(const Tensor& elements) {
  std::string text;
  for (const Value& element : Each(to_nested_lists(elements)))
    text += fmt::format(" {}\n", repr(element));
  return text;
}

std::string elements_text(const StorageObject& shown) {
  if (element_lines_left == 0) return "";
  const int64_t size = shown.size();
  const bool fits = size <= element_lines_left.value_or(size);
  if (element_lines_left)
    *element_lines_left -= fits ? std::max<int64_t>(size, 1) : *element_lines_left;
  if (shown.storage->device() == Device::kMeta) return "...\n";
  const Tensor elements = shown.elements();
  if (size == 0) return " \n";
  if (fits || size <= 2 * kEdgeElements) return element_lines(elements);
  return element_lines(narrow(elements, 0, 0, kEdgeElements)) + " ...\n" +
         element_lines(narrow(elements, 0, size - kEdgeElements, kEdgeElements));
}

class StorageType : public Type {
 public:
  explicit StorageType(std::string_view name) : Type(name) {
    add_methods({
        {"data_ptr", "self",
         [](const Bound& args) {
           return Value::integer(static_cast<int64_t>(object(args[0]).storage->shown_address()));
         }},
        {"nbytes", "self",
         [](const Bound& args) { return Value::integer(object(args[0]).storage->nbytes()); }},
        {"size", "self", [](const Bound& args) { return Value::integer(object(args[0]).size()); }},
        {"element_size", "self",
         [](const Bound& args) { return Value::integer(object(args[0]).element_size()); }},
        {"resizable", "self",
         [](const Bound& args) { return Value::boolean(object(args[0]).storage->resizable); }},
        {"tolist", "self",
         [](const Bound& args) { return to_nested_lists(object(args[0]).elements()); }},
        {"untyped", "self",
         [](const Bound& args) { return storage_object(*object(args[0]).storage, std::nullopt); }},
        {"clone", "self", [](const Bound& args) { return cloned("clone", args[0]); }},
        {"resize_", "self, size", resize},
        {"fill_", "self, value", fill_with},
        {"copy_", "self, source", copy_from},
    });
  }

  std::string repr(const Value& self) const override {
    const StorageObject& shown = object(self);
    return elements_text(shown) +
           fmt::format("[{}({}device={}) of size {}]", qualified_name(),
                       shown.dtype ? fmt::format("dtype=torch.{}, ", name_of(*shown.dtype)) : "",
                       name_of(shown.storage->device()), shown.size());
  }

  uint64_t hash(const Value& self) const override {
    const auto subject = object(self).subject();
    return subject ? subject->serial : Type::hash(self);
  }

  Value shallow_copy(const Value& self) const override { return cloned("copy.copy", self); }
  Value deep_copy(const Value& self, const Value& memo) const override {
    begin_operation("copy.deepcopy");
    return storage_object(copy_storage_once(object(self).bytes(), memo).storage(),
                          object(self).dtype);
  }

  bool truthy(const Value& self) const override { return length(self) > 0; }
  int64_t length(const Value& self) const override { return object(self).size(); }
  Ref<Iterator> iterate(const Value& self) const override {
    return interp::iterate(to_nested_lists(object(self).elements()));
  }
  Value get_item(const Value& self, const Value& key) const override {
    if (key.try_as<Slice>() != nullptr) {
      // PyTorch slices only an untyped storage.
      throw Error(object(self).dtype ? kRuntimeError : kMissingFeatureShownAs<kNotImplementedError>,
                  "tensorsh leaves out slices of a storage\nhelp: slice its .tolist(), or "
                  "torch.tensor(storage), which shares its memory");
    }
    return to_value(item(select(object(self).elements(), 0, to_index(key))));
  }
  void set_item(const Value& self, const Value& key, const Value& element) const override {
    assign_by_key(to_value(object(self).elements()),
                  key.try_as<Slice>() != nullptr ? key : Value::integer(to_index(key)),
                  to_number(element));
  }
  Value get_property(const Value& self, Symbol name) const override {
    if (name.text() == "device") return to_value(object(self).storage->device());
    if (name.text() == "is_cuda") return to_value(object(self).storage->device() == Device::kCuda);
    // Scripts compare _cdata to tell whether two storages are one, even empty ones.
    if (name.text() == "_cdata")
      return Value::integer(static_cast<int64_t>(object(self).storage->id()));
    return name.text() == "dtype" && object(self).dtype ? to_value(object(self).dtype) : Value();
  }
  std::vector<std::string_view> property_names(const Value& self) const override {
    if (!object(self).dtype) return {"device", "is_cuda"};
    return {"device", "is_cuda", "dtype"};
  }
};

struct UntypedStorageType final : StorageType {
  UntypedStorageType() : StorageType("torch.storage.UntypedStorage") {
    set_constructor("size=0", [](const Bound& args) {
      const TensorOptions bytes = {Dtype::kUInt8};
      const Tensor holder =
          sequence_items(args[0])
              ? from_nested_lists(args[0], bytes)
              : uninitialized(contiguous_layout(DimVector{to_index(args[0])}), bytes);
      return storage_object(holder.storage(), std::nullopt);
    });
  }
};

struct TypedStorageType final : StorageType {
  TypedStorageType() : StorageType("torch.storage.TypedStorage") {}
};

const Type& StorageObject::type() const {
  return dtype ? the_type<TypedStorageType>() : untyped_storage_type();
}

}  // namespace

const Type& untyped_storage_type() { return the_type<UntypedStorageType>(); }

Value storage_object(Storage& storage, std::optional<Dtype> dtype) {
  if (dtype) return make_ref<StorageObject>(storage, dtype);
  StorageObject*& known = untyped_objects()[&storage];
  if (known == nullptr) known = new StorageObject(storage, dtype);
  return Value(*known);
}

Storage* find_storage(const Value& value) {
  const auto* found = value.try_as<StorageObject>();
  return found != nullptr ? found->storage.get() : nullptr;
}

std::optional<Dtype> dtype_of_storage(const Value& storage) { return object(storage).dtype; }

Tensor tensor_on_storage(const Value& storage, std::optional<Dtype> dtype) {
  const Dtype chosen =
      dtype.value_or(object(storage).dtype ? context.default_float_dtype : Dtype::kInt64);
  return elements_of(storage_for(storage, chosen), chosen);
}

Tensor copy_storage_once(const Tensor& tensor, const Value& memo) {
  const Value key = storage_object(tensor.storage(), std::nullopt);
  if (const Value known = memo.as<Dict>().find(key); known.present()) return as_tensor(known);
  const Layout whole = contiguous_layout(DimVector{tensor.storage().nbytes()});
  Tensor bytes = clone(shallow_copy(tensor, Counter::kOwn, whole, Dtype::kUInt8));
  memo.as<Dict>().set(key, to_value(bytes));
  return bytes;
}

BriefStorages::BriefStorages(int64_t lines)
    : outer_lines_(std::exchange(element_lines_left, lines)) {}

BriefStorages::~BriefStorages() { element_lines_left = outer_lines_; }

Storage& StorageArgument::for_tensor(const Tensor& tensor) const {
  return storage_for(value, tensor.dtype());
}

}  // namespace tsh::interp
