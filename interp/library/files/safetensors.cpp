#include "interp/library/files/safetensors.h"

#include <algorithm>
#include <map>
#include <memory>

#include "interp/library/files/placeholder.h"
#include "interp/library/python/python.h"
#include "interp/library/torch/convert.h"
#include "interp/library/torch/torch.h"
#include "interp/values/exception.h"
#include "interp/values/left_out.h"
#include "runtime/io/safetensors.h"

namespace tsh::interp {
namespace {

std::vector<io::NamedTensor> named_tensors(const Value& tensors) {
  if (!tensors.is(Kind::kDict)) {
    throw ValueError(
        "safetensors saves a dict of tensors, not {}\nhelp: name each one, as in {{\"weight\": x}}",
        describe_type(tensors));
  }
  std::vector<io::NamedTensor> named;
  for (const auto& [key, item] : tensors.as<Dict>().items()) {
    if (const auto* placeholder = item.try_as<Placeholder>()) {
      throw MissingFeature<kValueError>(
          "cannot save {}, which is a placeholder for {}\nhelp: remove it from what you save",
          repr(key), placeholder->stands_for);
    }
    if (!is_tensor(item)) {
      throw ValueError("safetensors saves only tensors, but {} is {}\nhelp: {}", repr(key),
                       describe_type(item),
                       item.is(Kind::kDict) ? "save that dict itself, or join the keys with dots"
                                            : "make it a tensor, or pass it as text in metadata=");
    }
    named.push_back({text_argument(key, "a tensor's name"), as_tensor(item)});
  }
  return named;
}

std::optional<io::Metadata> metadata_from(const Value& given) {
  if (given.is_none()) return std::nullopt;
  if (!given.is(Kind::kDict))
    throw TypeError("metadata must be a dict of str to str, not {}", describe_type(given));
  io::Metadata metadata;
  for (const auto& [key, item] : given.as<Dict>().items()) {
    if (!key.is(Kind::kStr) || !item.is(Kind::kStr)) {
      throw TypeError("metadata maps str to str, but it maps {} to {}\nhelp: convert with str()",
                      repr(key), describe_type(item));
    }
    metadata[key.as<Str>().text()] = item.as<Str>().text();
  }
  return metadata;
}

// One tensor of an open file, which it keeps open.
struct Entry {
  const io::StoredTensor& stored() const { return reader->catalog().entries[position].tensor; }
  Value load() const {
    return stored().is_loadable() ? load(stored().layout) : placeholder_for(stored());
  }
  Value load(const Layout& part) const { return to_value(reader->load(position, part, device)); }

  std::shared_ptr<io::SafetensorsReader> reader;
  size_t position;
  Device device;
};

// What safe_open returns.
class Archive final : public Object {
 public:
  Archive(io::Input input, Device device)
      : reader_(std::make_shared<io::SafetensorsReader>(std::move(input))), device_(device) {
    for (const auto& entry : catalog().entries) positions_.emplace(entry.name, positions_.size());
  }
  const Type& type() const override;

  const io::Catalog& catalog() { return reader().catalog(); }
  void close() { reader_.reset(); }

  Entry find(const Value& key) {
    const std::string& path = catalog().files[0].path;
    const std::string& name = text_argument(key, "a tensor's name");
    if (const auto found = positions_.find(name); found != positions_.end())
      return {reader_, found->second, device_};
    std::vector<std::string_view> names;
    for (const auto& [known, position] : positions_) names.push_back(known);
    const std::string near = suggest(name, names);
    throw SafetensorError("{} has no tensor {}{}", in_quotes(path), in_quotes(name),
                          near.empty() ? "\nkeys() lists those that it has" : near);
  }

 private:
  io::SafetensorsReader& reader() {
    if (!reader_)
      throw SafetensorError("the file is closed\nhelp: read from it inside the `with` block");
    return *reader_;
  }

  std::shared_ptr<io::SafetensorsReader> reader_;
  Device device_;
  std::map<std::string, size_t> positions_;
};

// What get_slice returns. Indexing it reads only the stretch of the file that the result spans.
struct LazySlice final : Object {
  explicit LazySlice(Entry of) : entry(std::move(of)) {}
  const Type& type() const override;

  const Entry entry;
};

bool gives_view(const Value& key) {
  const auto is_basic = [](const Value& index) {
    return index.is(Kind::kInt) || index.is(Kind::kSlice) || index.is(Kind::kEllipsis) ||
           index.is_none();
  };
  return key.is(Kind::kTuple) ? std::ranges::all_of(key.as<Tuple>().items(), is_basic)
                              : is_basic(key);
}

struct LazySliceType final : Type {
  LazySliceType() : Type("PySafeSlice") {
    add_methods({
        {"get_shape", "self",
         [](const Bound& args) {
           return make_list(
               collect(to_value(args[0].as<LazySlice>().entry.stored().layout.sizes())));
         }},
        {"get_dtype", "self",
         [](const Bound& args) {
           return make_str(std::string(args[0].as<LazySlice>().entry.stored().dtype->safetensors));
         }},
    });
  }
  Value get_item(const Value& self, const Value& key) const override {
    const Entry& entry = self.as<LazySlice>().entry;
    const io::StoredTensor& stored = entry.stored();
    begin_operation("get_slice");
    if (!stored.is_loadable() || !gives_view(key)) return interp::get_item(entry.load(), key);
    const Value whole = to_value(Tensor::allocate(stored.layout, *stored.dtype->computable,
                                                  Device::kMeta, kernels::Contents::kAnything));
    const Value part = interp::get_item(whole, key);
    begin_operation("get_slice");
    return entry.load(as_tensor(part).layout());
  }
};

const Type& LazySlice::type() const { return the_type<LazySliceType>(); }

Value names_by_offset(const Bound& args) {
  std::vector<Value> names;
  for (const auto& entry : args[0].as<Archive>().catalog().entries)
    names.push_back(make_str(entry.name));
  return make_list(std::move(names));
}

Value sorted_names(const Bound& args) {
  Value names = names_by_offset(args);
  sort_values(names.as<List>().items, Value::none(), false);
  return names;
}

Value metadata_of(const Bound& args) {
  const std::optional<io::Metadata>& metadata = args[0].as<Archive>().catalog().metadata;
  if (!metadata) return Value::none();
  const Ref<Dict> dict = make_ref<Dict>();
  for (const auto& [key, text] : *metadata) dict->set(make_str(key), make_str(text));
  return dict;
}

Value get_tensor(const Bound& args) {
  begin_operation("get_tensor");
  return args[0].as<Archive>().find(args[1]).load();
}

Value get_slice(const Bound& args) {
  return make_ref<LazySlice>(args[0].as<Archive>().find(args[1]));
}

struct ArchiveType final : Type {
  ArchiveType() : Type("safe_open") {
    add_methods({{"keys", "self", sorted_names},
                 {"offset_keys", "self", names_by_offset},
                 {"metadata", "self", metadata_of},
                 {"get_tensor", "self, name", get_tensor},
                 {"get_slice", "self, name", get_slice}});
  }
  Value enter(const Value& self) const override { return self; }
  bool exit(const Value& self, const Exception* /*exception*/) const override {
    self.as<Archive>().close();
    return false;
  }
};

const Type& Archive::type() const { return the_type<ArchiveType>(); }

Value save_to_bytes(const Bound& args) {
  begin_operation("save");
  const std::vector<io::NamedTensor> tensors = named_tensors(args[0]);
  return make_bytes(io::safetensors_bytes(tensors, metadata_from(args[1])));
}

Value load_from_bytes(const Bound& args) {
  const auto* data = args[0].try_as<Bytes>();
  if (data == nullptr)
    throw TypeError("load takes bytes, not {}\nhelp: for a path, use load_file",
                    describe_type(args[0]));
  begin_operation("load");
  return load_file(io::Input::of_bytes(data->bytes()), context.unprinted_device);
}

}  // namespace

void save_file(const Value& tensors, const std::string& path, const Value& metadata) {
  const std::vector<io::NamedTensor> named = named_tensors(tensors);
  io::save_safetensors(named, metadata_from(metadata), path);
}

Value load_file(io::Input input, Device device) {
  io::SafetensorsReader reader(std::move(input));
  const Ref<Dict> tensors = make_ref<Dict>();
  const auto& entries = reader.catalog().entries;
  const std::vector<std::optional<Tensor>> loaded = reader.load_all(device);
  for (size_t i = 0; i < entries.size(); ++i) {
    tensors->set(make_str(entries[i].name),
                 loaded[i] ? to_value(loaded[i]) : placeholder_for(entries[i].tensor));
  }
  return tensors;
}

Value safe_open(io::Input input, Device device) {
  return make_ref<Archive>(std::move(input), device);
}

Ref<Module> make_safetensors_module() {
  const auto take = [](Module& module, std::string_view name) {
    module.define(name, file_functions().find(Symbol(name)));
  };
  const Ref<Module> for_torch = make_ref<Module>("safetensors.torch");
  take(*for_torch, "save_file");
  take(*for_torch, "load_file");
  take(*for_torch, "safe_open");
  for_torch->define_functions(
      {{"save", "tensors, metadata=None", save_to_bytes}, {"load", "data", load_from_bytes}});
  for_torch->why_left_out = [](std::string_view name) {
    return is_among(name, "storage_ptr storage_size _*") ? "tensorsh leaves out this helper" : "";
  };

  Ref<Module> module = make_ref<Module>("safetensors");
  leave_out(*module, "deserialize serialize serialize_file flax mlx numpy paddle tensorflow");
  take(*module, "safe_open");
  module->define("torch", for_torch);
  module->define("SafetensorError", Value(exception_type(kSafetensorError)));
  return module;
}

}  // namespace tsh::interp
