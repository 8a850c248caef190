#include "runtime/io/model_folder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <map>

#include "runtime/io/errors.h"
#include "runtime/io/format.h"

namespace tsh::io {
namespace {

namespace fs = std::filesystem;

// In the order in which transformers looks for them. Reading the last one, which belongs to a
// distributed checkpoint, says what to do with it.
constexpr std::array<std::string_view, 5> kUsualNames = {
    "model.safetensors", "model.safetensors.index.json", "pytorch_model.bin",
    "pytorch_model.bin.index.json", ".metadata"};

// From the likeliest to hold the model's weights.
enum class Rank : uint8_t { kIndex, kSafetensors, kTorch, kNumpy, kUnreadable };

std::optional<Rank> rank_of(const fs::path& file) try {
  const Format format = identify(Input::open(file));
  if (format == Format::kShardIndex) return Rank::kIndex;
  if (format == Format::kSafetensors) return Rank::kSafetensors;
  return format == Format::kNpy || format == Format::kNpz ? Rank::kNumpy : Rank::kTorch;
} catch (const Error&) {
  // It is no checkpoint. If it is named like one, reading it will say what it is instead.
  if (file.extension() == ".safetensors") return Rank::kSafetensors;
  constexpr std::array kExtensions = {".bin", ".pt", ".pth", ".ckpt", ".gguf", ".h5"};
  return std::ranges::count(kExtensions, file.extension()) > 0 ? std::optional(Rank::kUnreadable)
                                                               : std::nullopt;
}

std::string names_of(std::span<const std::string> paths) {
  constexpr size_t kMostNamed = 6;
  std::vector<std::string> names;
  for (const std::string& path : paths.first(std::min(paths.size(), kMostNamed)))
    names.push_back(in_quotes(fs::path(path).filename().string()));
  return fmt::format("{}{}", fmt::join(names, ", "), paths.size() > kMostNamed ? " and more" : "");
}

// Without an index, only a name such as model-00001-of-00003 shows that a shard is missing.
void require_all_shards(std::span<const std::string> paths) {
  const std::string name = fs::path(paths[0]).filename();
  const size_t at = name.rfind("-of-");
  size_t count = paths.size();
  if (at != std::string::npos) std::from_chars(&name[at + 4], name.data() + name.size(), count);
  if (count == paths.size()) return;
  throw RuntimeError(
      "{} is one of {} shards, but the folder holds {} and no index\nhelp: download the rest, or "
      "name one file",
      in_quotes(name), count, paths.size());
}

ModelFiles choose_among(const fs::path& folder) {
  std::map<Rank, std::vector<std::string>> by_rank;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::error_code dangling;
    if (entry.is_directory(dangling)) continue;
    if (const std::optional<Rank> rank = rank_of(entry)) by_rank[*rank].push_back(entry.path());
  }
  if (error) {
    errno = error.value();
    throw_system_error("read", folder.string());
  }
  ModelFiles files;
  for (auto& [rank, paths] : by_rank) {
    std::ranges::sort(paths);
    if (rank != Rank::kUnreadable) std::ranges::copy(paths, std::back_inserter(files.others));
  }
  const auto* usual = std::ranges::find_if(
      kUsualNames, [&](std::string_view name) { return fs::exists(folder / name, error); });
  if (usual != kUsualNames.end()) {
    files.chosen = {folder / *usual};
  } else if (by_rank.empty()) {
    throw RuntimeError(
        "it is a folder without a checkpoint\nhelp: if the weights are in a folder inside it, name "
        "that one");
  } else {
    const auto& [rank, paths] = *by_rank.begin();
    if (rank != Rank::kSafetensors && paths.size() > 1)
      throw RuntimeError("it holds several checkpoints: {}\nhelp: name one", names_of(paths));
    if (rank != Rank::kIndex) require_all_shards(paths);
    files.chosen = paths;
  }
  for (const std::string& path : files.chosen) std::erase(files.others, path);
  return files;
}

}  // namespace

bool is_folder(const std::string& path) {
  std::error_code missing;
  return fs::is_directory(path, missing);
}

ModelFiles find_model_files(const std::string& folder) {
  return naming_file(folder, kRuntimeError, [&] { return choose_among(folder); });
}

}  // namespace tsh::io
