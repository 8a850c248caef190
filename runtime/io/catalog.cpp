#include <filesystem>
#include <set>
#include <unordered_set>

#include "runtime/io/errors.h"
#include "runtime/io/npy.h"
#include "runtime/io/numpy_scalar.h"
#include "runtime/io/pickled_calls.h"
#include "runtime/io/safetensors.h"
#include "runtime/io/stored.h"
#include "runtime/io/torch_reader.h"

namespace tsh::io {
namespace {

using pickle::Kind;
using pickle::Node;

// Names each tensor by the keys that lead to it, joined as in a state dict.
class TensorFinder {
 public:
  explicit TensorFinder(const TorchReader& reader) : reader_(reader), budget_(reader.budget()) {}

  Catalog run() && {
    const Input& input = reader_.input();
    catalog_ = {.format = reader_.format(), .files = {{input.name(), input.size()}}};
    for (const auto& storage : reader_.storages()) catalog_.storages.push_back({storage.nbytes});
    const auto items = dict_items(reader_.root());
    catalog_.is_flat = items.has_value();
    for (size_t i = 0; catalog_.is_flat && i < items->size(); i += 2)
      catalog_.is_flat = (*items)[i]->is(Kind::kStr) && reader_.tensor_in(*(*items)[i + 1]);
    visit(reader_.root(), "", 0);
    catalog_.unknown_classes.assign(classes_.begin(), classes_.end());
    return std::move(catalog_);
  }

 private:
  void visit(const Node& node, const std::string& name, int depth) {
    pickle::check_depth(depth);
    budget_.spend(name.size() + 1);
    if (std::optional<StoredTensor> tensor = reader_.tensor_in(node)) {
      catalog_.entries.push_back(
          {name.empty() && depth == 0 ? "tensor" : name, *std::move(tensor)});
      return;
    }
    if (without_tensors_.contains(&node) || numpy_scalar_in(node)) return;
    // A module that is used twice has its weights under both names, so only a cycle stops us.
    if (!ancestors_.insert(&node).second) {
      ++cycles_;
      return;
    }
    const size_t finds = catalog_.entries.size() + cycles_;
    if (const auto items = dict_items(node)) {
      visit_items(*items, true, name, depth);
    } else {
      if (node.is(Kind::kCall)) {
        if (!plain_call(node)) classes_.emplace(class_name(node));
        visit(*node.arguments, name, depth + 1);
        if (node.state != nullptr) visit(*node.state, name, depth + 1);
      }
      visit_items(node.items, node.has_pairs, name, depth);
    }
    ancestors_.erase(&node);
    if (catalog_.entries.size() + cycles_ == finds) without_tensors_.insert(&node);
  }

  void visit_items(pickle::Nodes items, bool are_pairs, const std::string& name, int depth) {
    const size_t step = are_pairs ? 2 : 1;
    budget_.spend(items.size());
    for (size_t i = 0; i < items.size(); i += step) {
      const Node& item = *items[i + step - 1];
      if (item.kind < Kind::kTuple) continue;
      std::string key =
          std::to_string(are_pairs && items[i]->is(Kind::kInt) ? items[i]->integer : i / step);
      if (are_pairs && items[i]->is(Kind::kStr)) key = items[i]->text;
      const bool is_module_slot = key == "_modules" || key == "_parameters" || key == "_buffers";
      visit(item, is_module_slot ? name : name.empty() ? key : name + '.' + key, depth + 1);
    }
  }

  const TorchReader& reader_;
  pickle::Budget budget_;
  Catalog catalog_;
  std::unordered_set<const Node*> ancestors_;
  size_t cycles_ = 0;
  // Nodes known to hold no tensor, so that a shared one, as in [[0] * n] * n, is walked only once.
  std::unordered_set<const Node*> without_tensors_;
  std::set<std::string> classes_;
};

Catalog read_whole_file(Input input, Format format) {
  if (format == Format::kSafetensors) return SafetensorsReader(std::move(input)).catalog();
  if (format == Format::kNpy) return NpyReader(std::move(input)).catalog();
  const std::string name = input.name();
  return naming_file(name, kRuntimeError,
                     [&] { return TensorFinder(TorchReader(std::move(input))).run(); });
}

Format checked_format(const Input& input) {
  return naming_file(input.name(), kRuntimeError, [&] {
    const Format format = identify(input);
    if (format != Format::kShardIndex) check_extension(input.name(), format);
    return format;
  });
}

void shift_storages(StoredTensor& tensor, size_t by) {
  if (tensor.storage) *tensor.storage += by;
  for (StoredTensor& part : tensor.parts) shift_storages(part, by);
}

Catalog read_shards(const Input& index) {
  const auto refuse = [&](const std::string& cause) {
    return RuntimeError("cannot read {}: {}", in_quotes(index.name()), cause);
  };
  if (index.size() > kMaxHeaderBytes)
    throw refuse(
        fmt::format("it is JSON of {} bytes, over the limit of {}", index.size(), kMaxHeaderBytes));
  auto missing = naming_file(index.name(), kRuntimeError, [&] {
    return parse_shard_index(index.read(0, index.size(), "the index"));
  });
  std::set<std::string> shards;
  for (const auto& [name, shard] : missing) shards.insert(shard);

  Catalog all = {.format = Format::kShardIndex};
  for (const std::string& shard : shards) {
    const std::filesystem::path relative = std::filesystem::path(shard).lexically_normal();
    if (relative.empty() || relative.is_absolute() || *relative.begin() == "..")
      throw refuse(fmt::format("the shard {} lies outside the index's folder", in_quotes(shard)));
    Input input = Input::open(std::filesystem::path(index.name()).parent_path() / relative);
    const Format format = checked_format(input);
    if (format == Format::kShardIndex)
      throw refuse(fmt::format("the shard {} is JSON", in_quotes(shard)));
    Catalog part = read_whole_file(std::move(input), format);

    for (Catalog::Entry& entry : part.entries) {
      const auto listed = missing.find(entry.name);
      if (listed == missing.end() || listed->second != shard) {
        throw refuse(
            fmt::format("{} holds {}, which the index does not put there\nthe files may be from "
                        "different saves",
                        in_quotes(shard), in_quotes(entry.name)));
      }
      missing.erase(listed);
      shift_storages(entry.tensor, all.storages.size());
      all.entries.push_back(std::move(entry));
    }
    for (const Catalog::Storage& storage : part.storages)
      all.storages.push_back({storage.nbytes, all.files.size()});
    all.files.push_back(std::move(part.files[0]));
    all.is_flat &= part.is_flat;
    if (!all.metadata) all.metadata = std::move(part.metadata);
  }
  if (!missing.empty()) {
    throw refuse(fmt::format(
        "it puts {} in {}, which does not hold it\nthe files may be from different saves",
        in_quotes(missing.begin()->first), in_quotes(missing.begin()->second)));
  }
  return all;
}

}  // namespace

Catalog read_catalog(Input input) {
  const Format format = checked_format(input);
  return format == Format::kShardIndex ? read_shards(input)
                                       : read_whole_file(std::move(input), format);
}

}  // namespace tsh::io
