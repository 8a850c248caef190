#include "interp/library/torch/storage_object.h"

#include <unordered_map>

#include "interp/library/torch/indexing.h"
#include "interp/library/torch/nested.h"
#include "interp/values/errors.h"
#include "interp/values/limits.h"
#include "runtime/core/missing_feature.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/views.h"

namespace tsh::interp {
namespace {

class StorageObject;

// As in PyTorch, `is` holds between two results of untyped_storage() while both live.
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

class StorageObject final : public Object {
 public:
  StorageObject(Storage& of, std::optional<Dtype> elements) : storage(&of), dtype(elements) {}
  ~StorageObject() override {
    if (!dtype) untyped_objects().erase(storage.get());
  }
  const Type& type() const override;

  Dtype element_dtype() const { return dtype.value_or(Dtype::kUInt8); }
  int64_t element_size() const { return tsh::element_size(element_dtype()); }
  int64_t size() const { return storage->nbytes() / element_size(); }
  Tensor elements() const { return elements_of(*storage, element_dtype()); }

  const Ref<Storage> storage;
  const std::optional<Dtype> dtype;
};

const StorageObject& object(const Value& value) { return value.as<StorageObject>(); }

Storage& storage_for(const Value& value, Dtype dtype) {
  const StorageObject& given = object(value);
  if (given.dtype.value_or(dtype) == dtype) return *given.storage;
  throw RuntimeError(
      "a tensor of {} cannot lie on a storage of {}\nto reread its bytes, pass its .untyped()",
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
        {"clone", "self",
         [](const Bound& args) {
           return storage_object(clone(object(args[0]).elements()).storage(),
                                 object(args[0]).dtype);
         }},
        {"resize_", "self, size", resize},
        {"fill_", "self, value", fill_with},
        {"copy_", "self, source", copy_from},
    });
  }

  std::string repr(const Value& self) const override {
    const StorageObject& shown = object(self);
    std::string text;
    if (shown.storage->device() == Device::kMeta) {
      text = "...\n";
    } else {
      for (const Value& element : Each(self)) text += fmt::format(" {}\n", interp::repr(element));
      if (text.empty()) text = " \n";
    }
    return text +
           fmt::format("[{}({}device={}) of size {}]", qualified_name(),
                       shown.dtype ? fmt::format("dtype=torch.{}, ", name_of(*shown.dtype)) : "",
                       name_of(shown.storage->device()), shown.size());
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
                  "tensorsh leaves out slices of a storage\nslice its .tolist(), or "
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
    // Scripts compare it to tell whether two storages are one, even empty ones.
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
      const Tensor holder = sequence_items(args[0])
                                ? from_nested_lists(args[0], bytes)
                                : zeros(contiguous_layout(DimVector{to_index(args[0])}), bytes);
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
  const Dtype chosen = dtype.value_or(object(storage).dtype ? default_float_dtype : Dtype::kInt64);
  return elements_of(storage_for(storage, chosen), chosen);
}

Storage& StorageArgument::for_tensor(const Tensor& tensor) const {
  return storage_for(value, tensor.dtype());
}

}  // namespace tsh::interp
