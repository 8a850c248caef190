#include "interp/library/files/numpy_files.h"

#include <algorithm>

#include "interp/eval/interpreter.h"
#include "interp/library/files/placeholder.h"
#include "interp/library/numpy/array.h"
#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/numpy.h"
#include "interp/values/errors.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "runtime/io/errors.h"
#include "runtime/io/npy.h"

namespace tsh::interp::numpy {
namespace {

std::string path_in(const Value& file, std::string_view extension = "") {
  if (!file.is(Kind::kStr)) {
    throw MissingFeature<kTypeError>("tensorsh takes only a path for the file, not {}",
                                     describe_type(file));
  }
  const std::string& path = file.as<Str>().text();
  if (path.find('\0') != std::string::npos)
    throw ValueError("the path {} holds a null byte", in_quotes(path));
  return path.ends_with(extension) ? path : path + std::string(extension);
}

Value load(const Bound& args) {
  if (!args[1].is_none())
    throw MissingFeature<kValueError>("tensorsh leaves out mmap_mode\nhelp: load without it");
  const auto reader = std::make_shared<io::NpyReader>(io::Input::open(path_in(args[0])));
  if (reader->catalog().format == io::Format::kNpy) return owner_of(reader->load(0, Device::kCpu));

  std::vector<Value> names;
  for (const auto& entry : reader->catalog().entries) names.push_back(name_from_file(entry.name));
  const Value read = make_native("read", "position", [reader](const Bound& given) -> Value {
    const size_t entry = to_index(given[0]);
    if (entry >= reader->catalog().entries.size()) throw IndexError("the file has no such array");
    const io::StoredTensor& stored = reader->catalog().entries[entry].tensor;
    if (!stored.is_loadable()) return placeholder_for(stored);
    begin_operation("load");
    return owner_of(reader->load(entry, Device::kCpu));
  });
  return call(get_attribute(Interpreter::innermost().import_module("_npz"), Symbol("NpzFile")),
              {std::array{args[0], make_list(std::move(names)), read}});
}

Value save(const Bound& args) {
  const std::string path = path_in(args[0], ".npy");
  io::save_npy(values_to_save(*as_array(args[1])), path);
  return Value::none();
}

Value save_archive(const Bound& args) {
  const std::string path = path_in(args[0], ".npz");
  std::vector<io::NamedTensor> arrays;
  const auto add = [&](std::string name, const Value& item) {
    if (const auto* placeholder = item.try_as<Placeholder>()) {
      throw MissingFeature<kTypeError>(
          "cannot save {}, which is {} and was never loaded\nhelp: remove it from what you save",
          in_quotes(name), placeholder->stands_for);
    }
    arrays.push_back({std::move(name), values_to_save(*as_array(item))});
  };
  const std::span<const Symbol> keywords = args.rest.keyword_names;
  for (size_t i = 0; i < keywords.size(); ++i) {
    if (keywords[i].text() != "allow_pickle")
      add(std::string(keywords[i].text()), args.rest.keyword_values[i]);
  }
  for (size_t i = 0; i < args.rest.positional.size(); ++i) {
    const std::string name = fmt::format("arr_{}", i);
    if (std::ranges::count(keywords, Symbol(name)) > 0)
      throw ValueError("{} names both a keyword and the array at position {}", name, i);
    add(name, args.rest.positional[i]);
  }
  io::save_npz(arrays, path);
  return Value::none();
}

constexpr auto kFiles = std::to_array<Definition>({
    {Form::kFunction, "load", "file, mmap_mode=None, allow_pickle=False", load},
    {Form::kFunction, "save", "file, arr, allow_pickle=True", save},
    {Form::kFunction, "savez", "file, /, *args, **arrays", save_archive},
});

}  // namespace

void define_file_functions(Module& module) {
  for (const Definition& definition : kFiles)
    module.define(definition.name, make_callable(definition));
}

}  // namespace tsh::interp::numpy
