#include "interp/library/files/checkpoint.h"
#include "interp/library/files/placeholder.h"
#include "interp/library/files/safetensors.h"
#include "interp/library/torch/op_table.h"
#include "runtime/base/missing_feature.h"
#include "runtime/io/catalog.h"
#include "runtime/io/errors.h"
#include "runtime/io/model_folder.h"
#include "runtime/io/npy.h"

namespace tsh::interp {
namespace {

using enum OpKind;
using Flag = std::optional<bool>;
using Text = std::string_view;

std::string path_from(Text text) {
  if (text.find('\0') != Text::npos)
    throw ValueError("the path {} holds a null byte", in_quotes(text));
  return std::string(text);
}

io::Input open(Text path, bool mmap) {
  return io::Input::open(path_from(path), mmap ? io::Access::kMap : io::Access::kCopy);
}

// PyTorch and safetensors each report a failed write in their own class, not as an OSError.
template <typename Save>
void failing_as(const ErrorClass& error_class, Save save) {
  try {
    save();
  } catch (const Error& error) {
    if (!is_system_error(error)) throw;
    throw Error(error_class, error.what());
  }
}

// A path, or a file object such as io.BytesIO, which has `method`.
bool is_file_object(const Value& file, const char* method) {
  if (file.is(Kind::kStr)) return false;
  if (find_attribute(file, Symbol(method)).present()) return true;
  throw TypeError("the file must be a path or have a method {}, unlike {}", method,
                  describe_type(file));
}

void torch_save(const Value& object, const Value& file, const Value& /*pickle_module*/,
                int64_t /*pickle_protocol*/, bool /*use_zip*/) {
  if (is_file_object(file, "write")) {
    call(get_attribute(file, Symbol("write")), {std::array{make_bytes(checkpoint_bytes(object))}});
  } else {
    failing_as(kRuntimeError, [&] { save_checkpoint(object, path_from(file.as<Str>().text())); });
  }
}

// Nothing for a file of no known format, so that the reader that was asked for can refuse it.
std::optional<io::Format> format_of(const io::Input& input) try {
  return io::identify(input);
} catch (const RuntimeError&) {
  return std::nullopt;
}

Value load_by_content(io::Input input, const Value& map_location, Text encoding = "utf-8") {
  const std::optional<io::Format> format = format_of(input);
  if (format ? format != io::Format::kSafetensors : !input.name().ends_with(".safetensors"))
    return load_checkpoint(std::move(input), map_location, encoding);
  return load_file(std::move(input),
                   map_location.is_none() ? context.unprinted_device : usable_device(map_location));
}

Value torch_load(const Value& file, const Value& map_location, const Value& /*pickle_module*/,
                 Flag /*weights_only*/, Flag mmap, Text encoding) {
  if (!is_file_object(file, "read")) {
    return load_by_content(open(file.as<Str>().text(), mmap.value_or(false)), map_location,
                           encoding);
  }
  const Value contents =
      bytes_type().call({std::array{call(get_attribute(file, Symbol("read")), {})}});
  begin_operation("load");
  return load_by_content(io::Input::of_bytes(contents.as<Bytes>().bytes()), map_location, encoding);
}

Value load_arrays(io::Input input, Device device) {
  const io::NpyReader reader(std::move(input));
  if (reader.catalog().format == io::Format::kNpy) return to_value(reader.load(0, device));
  if (device == Device::kCpu) reader.require_memory_for_all();
  const Ref<Dict> tensors = make_ref<Dict>();
  for (size_t i = 0; i < reader.catalog().entries.size(); ++i) {
    const auto& [name, stored] = reader.catalog().entries[i];
    tensors->set(name_from_file(name),
                 stored.is_loadable() ? to_value(reader.load(i, device)) : placeholder_for(stored));
  }
  return tensors;
}

// The weights of a folder or of an index, as one dict.
Value load_model(const std::string& path, Device device, bool mmap) {
  const io::Catalog catalog = io::read_catalog(path);
  int64_t total = 0;
  for (const io::Catalog::File& file : catalog.files) total += file.nbytes;
  if (device == Device::kCpu && !catalog.files.empty())
    naming_file(path, kRuntimeError,
                [&] { open(catalog.files[0].path, mmap).require_memory(total); });
  const Ref<Dict> tensors = make_ref<Dict>();
  for (const io::Catalog::File& file : catalog.files) {
    const bool is_numpy = file.format == io::Format::kNpy || file.format == io::Format::kNpz;
    const Value part = is_numpy ? load_arrays(open(file.path, mmap), device)
                                : load_by_content(open(file.path, mmap), to_value(device));
    if (!part.is(Kind::kDict)) {
      throw ValueError("{} holds {}, not a dict of tensors\nhelp: read it with {}",
                       in_quotes(file.path), describe_type(part),
                       is_numpy ? "load_npy" : "torch.load");
    }
    for (const auto& [name, item] : part.as<Dict>().items()) tensors->set(name, item);
  }
  return tensors;
}

void save_safetensors(const Value& tensors, Text path, const Value& metadata) {
  failing_as(kSafetensorError, [&] { save_file(tensors, path_from(path), metadata); });
}

Value load_safetensors(Text path, std::optional<Device> device, bool mmap) {
  const Device target = device.value_or(context.unprinted_device);
  if (io::is_folder(path_from(path))) return load_model(path_from(path), target, mmap);
  io::Input input = open(path, mmap);
  if (format_of(input) == io::Format::kShardIndex) return load_model(input.name(), target, mmap);
  return load_file(std::move(input), target);
}

Value open_safetensors(Text path, Text framework, std::optional<Device> device) {
  if (framework != "pt" && framework != "torch" && framework != "pytorch") {
    throw MissingFeature<kSafetensorError>(
        "tensorsh has only PyTorch's tensors, not those of {}\nhelp: pass framework=\"pt\"",
        in_quotes(framework));
  }
  return safe_open(open(path, false), device.value_or(context.unprinted_device));
}

}  // namespace

void declare_file_ops(OpTable& table) {
  table.start_family("Files");
  table.add(
      torch_save,
      {"save", "obj, f, pickle_module=None, pickle_protocol=2, _use_new_zipfile_serialization=True",
       kSaves, kFunction,
       "Writes PyTorch's zip format, with each storage whole and its sharing kept.",
       R"(torch.save({"row": eye(3)[0]}, "row.pt"))"});
  table.add(
      torch_load,
      {"load",
       "f, map_location=None, pickle_module=None, *, weights_only=None, mmap=None, "
       "encoding='utf-8'",
       kLoads, kFunction,
       "Reads what torch.save wrote, and runs no code: an unknown class becomes a placeholder.",
       R"(torch.save(eye(3)[0], "row.pt"); torch.load("row.pt", map_location="cpu"))"});
  table.add(save_safetensors,
            {"save_file", "tensors, filename, metadata=None", kSaves, kBare,
             "Writes a dict of contiguous tensors that share no byte, as safetensors.",
             R"(save_file({"w": eye(2)}, "w.safetensors", metadata={"step": "3"}))"});
  table.add(load_safetensors,
            {"load_file", "filename, device=None, *, mmap=False", kLoads, kBare,
             "Reads a safetensors file, a model's folder or an index of shards as one dict.",
             R"(save_file({"w": eye(2)}, "w.safetensors"); load_file("w.safetensors"))"});
  table.add(
      open_safetensors,
      {"safe_open", "filename, framework, device=None", kLoads, kBare,
       "Opens a safetensors file, for keys(), metadata(), get_tensor(name) and get_slice(name).",
       R"(save_file({"w": eye(2)}, "w.safetensors"); safe_open("w.safetensors", "pt").keys())"});
  table
      .add([](const Tensor& tensor, Text path) { io::save_npy(tensor, path_from(path)); },
           {"save_npy", "tensor, filename", kSaves, kBare,
            "Writes NumPy's .npy, in Fortran order if the tensor lies so. The arguments may be "
            "swapped.",
            R"(save_npy(eye(2), "eye.npy"))"})
      .overload([](Text path, const Tensor& tensor) { io::save_npy(tensor, path_from(path)); },
                "filename, tensor");
  table.add(
      [](Text path, std::optional<Device> device, bool mmap) {
        return load_arrays(open(path, mmap), device.value_or(context.unprinted_device));
      },
      {"load_npy", "filename, device=None, *, mmap=False", kLoads, kBare,
       "Reads NumPy's .npy as a tensor, or an .npz as a dict. Fortran order becomes strides.",
       R"(save_npy(eye(2, 3).t(), "f.npy"); load_npy("f.npy").stride())"});
}

}  // namespace tsh::interp
