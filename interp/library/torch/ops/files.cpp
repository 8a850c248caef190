#include "interp/library/files/checkpoint.h"
#include "interp/library/files/safetensors.h"
#include "interp/library/torch/op_table.h"
#include "runtime/base/missing_feature.h"
#include "runtime/io/errors.h"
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

Value torch_load(const Value& file, const Value& map_location, const Value& /*pickle_module*/,
                 Flag /*weights_only*/, Flag mmap) {
  if (is_file_object(file, "read")) {
    const Value contents =
        bytes_type().call({std::array{call(get_attribute(file, Symbol("read")), {})}});
    begin_operation("load");
    return load_checkpoint(io::Input::of_bytes(contents.as<Bytes>().bytes()), map_location);
  }
  const Text path = file.as<Str>().text();
  io::Input input = open(path, mmap.value_or(false));
  // A name that ends in .safetensors does not settle it: torch.save writes a zip under any name.
  const auto is_safetensors = [&] {
    const io::Format format = io::identify(input);
    if (format != io::Format::kTorchZip) io::check_extension(path, format);
    return format != io::Format::kTorchZip;
  };
  if (!path.ends_with(".safetensors") || !naming_file(path, kSafetensorError, is_safetensors))
    return load_checkpoint(std::move(input), map_location);
  return load_file(std::move(input),
                   map_location.is_none() ? context.unprinted_device : usable_device(map_location));
}

void save_safetensors(const Value& tensors, Text path, const Value& metadata) {
  failing_as(kSafetensorError, [&] { save_file(tensors, path_from(path), metadata); });
}

Value load_safetensors(Text path, std::optional<Device> device, bool mmap) {
  return load_file(open(path, mmap), device.value_or(context.unprinted_device));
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
      {"load", "f, map_location=None, pickle_module=None, *, weights_only=None, mmap=None", kLoads,
       kFunction,
       "Reads what torch.save wrote, and runs no code: an unknown class becomes a placeholder.",
       R"(torch.save(eye(3)[0], "row.pt"); torch.load("row.pt", map_location="cpu"))"});
  table.add(save_safetensors,
            {"save_file", "tensors, filename, metadata=None", kSaves, kBare,
             "Writes a dict of contiguous tensors that share no byte, as safetensors.",
             R"(save_file({"w": eye(2)}, "w.safetensors", metadata={"step": "3"}))"});
  table.add(load_safetensors,
            {"load_file", "filename, device=None, *, mmap=False", kLoads, kBare,
             "Reads a safetensors file as a dict, each tensor in a storage of its own.",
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
        return io::NpyReader(open(path, mmap)).load(device.value_or(context.unprinted_device));
      },
      {"load_npy", "filename, device=None, *, mmap=False", kLoads, kBare,
       "Reads NumPy's .npy, in either byte order. Fortran order becomes strides.",
       R"(save_npy(eye(2, 3).t(), "f.npy"); load_npy("f.npy").stride())"});
}

}  // namespace tsh::interp
