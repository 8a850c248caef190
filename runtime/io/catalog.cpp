#include "runtime/io/catalog.h"

#include <filesystem>
#include <set>

#include "runtime/io/errors.h"
#include "runtime/io/model_folder.h"
#include "runtime/io/npy.h"
#include "runtime/io/safetensors.h"
#include "runtime/io/torch_reader.h"

namespace tsh::io {
namespace {

Format named_format(const Input& input) {
  return naming_file(input.name(), kRuntimeError, [&] { return identify(input); });
}

Catalog read_whole_file(Input input) {
  const Format format = named_format(input);
  if (format == Format::kSafetensors) return SafetensorsReader(std::move(input)).catalog();
  if (format == Format::kNpy || format == Format::kNpz)
    return NpyReader(std::move(input)).catalog();
  const std::string name = input.name();
  return naming_file(name, kRuntimeError, [&] { return TorchReader(std::move(input)).catalog(); });
}

void shift_storages(StoredTensor& tensor, size_t by) {
  if (tensor.storage) *tensor.storage += by;
  for (StoredTensor& part : tensor.parts) shift_storages(part, by);
}

// Joins the files of one model.
class Shards {
 public:
  explicit Shards(std::string source) : source_(std::move(source)) {}

  [[noreturn]] void refuse(const std::string& cause) const {
    throw RuntimeError("cannot read {}: {}", in_quotes(source_), cause);
  }

  void add(const std::string& path) {
    Catalog part = read_whole_file(Input::open(path));
    for (Catalog::Entry& entry : part.entries) {
      const auto [holder, is_new] = holders_.emplace(entry.name, path);
      if (!is_new && holder->second != path) {
        refuse(
            fmt::format("both {} and {} hold {}\nthey may be from different saves\nhelp: name "
                        "one file, or move the other away",
                        in_quotes(holder->second), in_quotes(path), in_quotes(entry.name)));
      }
      shift_storages(entry.tensor, all.storages.size());
      all.entries.push_back(std::move(entry));
    }
    for (Catalog::Storage& storage : part.storages) {
      storage.file = all.files.size();
      all.storages.push_back(std::move(storage));
    }
    all.files.push_back(std::move(part.files[0]));
    std::ranges::move(part.unknown_classes, std::back_inserter(all.unknown_classes));
    all.is_flat &= part.is_flat;
    if (!all.metadata) all.metadata = std::move(part.metadata);
  }

  bool holds(const std::string& path, const std::string& name) const {
    const auto holder = holders_.find(name);
    return holder != holders_.end() && holder->second == path;
  }

  Catalog all = {.format = Format::kShardIndex};

 private:
  std::string source_;
  std::map<std::string, std::string> holders_;
};

Catalog read_shards(const Input& index) {
  Shards shards(index.name());
  if (index.size() > kMaxHeaderBytes) {
    shards.refuse(
        fmt::format("it is JSON of {} bytes, over the limit of {}", index.size(), kMaxHeaderBytes));
  }
  const auto listed = naming_file(index.name(), kRuntimeError, [&] {
    return parse_shard_index(index.read(0, index.size(), "the index"));
  });
  const auto path_of = [&](const std::string& shard) -> std::string {
    const std::filesystem::path relative = std::filesystem::path(shard).lexically_normal();
    if (relative.empty() || relative.is_absolute() || *relative.begin() == "..")
      shards.refuse(fmt::format("the shard {} lies outside the index's folder", in_quotes(shard)));
    return std::filesystem::path(index.name()).parent_path() / relative;
  };
  std::set<std::string> paths;
  for (const auto& [name, shard] : listed) paths.insert(path_of(shard));
  for (const std::string& path : paths) shards.add(path);

  for (const auto& [name, shard] : listed) {
    if (shards.holds(path_of(shard), name)) continue;
    shards.refuse(fmt::format(
        "it puts {} in {}, which does not hold it\nthe files may be from different saves",
        in_quotes(name), in_quotes(shard)));
  }
  for (const Catalog::Entry& entry : shards.all.entries) {
    if (!listed.contains(entry.name)) shards.all.unlisted.push_back(entry.name);
  }
  return std::move(shards.all);
}

}  // namespace

Catalog read_catalog(Input input) {
  return named_format(input) == Format::kShardIndex ? read_shards(input)
                                                    : read_whole_file(std::move(input));
}

Catalog read_catalog(const std::string& file_or_folder) {
  if (!is_folder(file_or_folder)) return read_catalog(Input::open(file_or_folder));
  ModelFiles files = find_model_files(file_or_folder);
  Shards shards(file_or_folder);
  if (files.chosen.size() == 1) {
    shards.all = read_catalog(Input::open(files.chosen[0]));
  } else {
    for (const std::string& path : files.chosen) shards.add(path);
  }
  for (const Catalog::File& file : shards.all.files) std::erase(files.others, file.path);
  shards.all.passed_over = std::move(files.others);
  return std::move(shards.all);
}

}  // namespace tsh::io
