#include "runtime/io/torch_reader.h"

#include <algorithm>

#include "runtime/io/errors.h"
#include "runtime/io/pickled_calls.h"
#include "runtime/io/pickled_numpy.h"
#include "runtime/io/zip.h"

namespace tsh::io {

using pickle::Kind;
using pickle::Node;
using pickle::Nodes;

namespace {

std::string read_small_record(const ZipRecords& records, const std::string& name) {
  const auto record = records.find(name);
  if (record == records.end()) return {};
  if (record->second.size <= kMaxHeaderBytes) return record->second.read();
  throw RuntimeError("record {} takes {} bytes, over the limit of {} for a header", in_quotes(name),
                     record->second.size, kMaxHeaderBytes);
}

// The folder, with its slash, that holds the records of an archive from torch.save.
std::string folder_of_checkpoint(const ZipRecords& records) {
  const auto named = [&](std::string_view ending) {
    return std::ranges::find_if(records,
                                [&](const auto& record) { return record.first.ends_with(ending); });
  };
  if (named("/archive_format") != records.end() ||
      named("/serialized_exported_program.json") != records.end()) {
    throw RuntimeError(
        "it is a program from torch.export (.pt2), which holds code\nhelp: in Python, keep its "
        "weights with torch.save(torch.export.load(path).state_dict, new_path)");
  }
  const auto main = named("/data.pkl");
  if (main == records.end()) {
    throw RuntimeError(
        "it is a zip archive without a data.pkl, so torch.save did not write it\nhelp: unzip it to "
        "see what it holds");
  }
  std::string folder = main->first.substr(0, main->first.rfind('/') + 1);
  if (records.contains(folder + "constants.pkl")) {
    throw RuntimeError(
        "it is a TorchScript archive, which holds code\nhelp: in Python, keep its weights with "
        "torch.save(torch.jit.load(path).state_dict(), new_path)");
  }
  return folder;
}

}  // namespace

TorchReader::TorchReader(Input input)
    : input_(std::make_shared<Input>(std::move(input))), format_(identify(*input_)) {
  require_format(*input_, Format::kTorchZip);
  if (format_ == Format::kTorchZip) {
    read_zip();
  } else {
    read_legacy();
  }
  list_arrays();
}

void TorchReader::read_zip() {
  const ZipRecords records = read_zip_directory(input_);
  const std::string folder = folder_of_checkpoint(records);
  const bool is_big_endian = read_small_record(records, folder + "byteorder") == "big";
  root_ = &pickle::read(Input::holding(read_small_record(records, folder + "data.pkl")),
                        pickle_bytes_, nodes_);
  list_storages();
  for (StorageRecord& storage : storages_) {
    const auto record = records.find(folder + "data/" + storage.key);
    if (record == records.end())
      throw RuntimeError("the archive lacks the data of storage {}", in_quotes(storage.key));
    if (record->second.size != storage.bytes.size && storage.dtype != &unknown_dtype()) {
      throw RuntimeError("storage {} should hold {} bytes, but its record has {}",
                         in_quotes(storage.key), storage.bytes.size, record->second.size);
    }
    storage.bytes = record->second;
    storage.is_big_endian = is_big_endian;
  }
}

// Five pickles (a magic number, a version, facts about the machine, the object, the storages'
// keys), and then each storage as its number of elements and its bytes.
void TorchReader::read_legacy() {
  int64_t offset = 0;
  for (int i = 0; i < 4; ++i) root_ = &pickle::read(*input_, offset, nodes_);
  const Nodes keys = pickle::read(*input_, offset, nodes_).items;
  pickle_bytes_ = offset;
  list_storages();
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto position = positions_by_key_.find(argument(keys, i, Kind::kStr).text);
    if (position == positions_by_key_.end() || storages_[position->second].bytes.input)
      refuse_pickle("a list of storages that differs from those that it uses");
    StorageRecord& storage = storages_[position->second];
    const std::string what = "storage " + in_quotes(storage.key);
    if (storage.dtype == &unknown_dtype()) {
      throw RuntimeError(
          "{} has an unknown dtype, and the pre-1.6 format does not tell where it ends\nhelp: load "
          "and save it in PyTorch",
          what);
    }
    if (input_->read_number<int64_t>(offset, what) !=
        storage.bytes.size / storage.dtype->element_size())
      refuse_pickle("two sizes for " + what);
    offset += sizeof(int64_t);
    input_->require(offset, storage.bytes.size, what);
    storage.bytes = {input_, offset, storage.bytes.size};
    offset += storage.bytes.size;
  }
  if (keys.size() != storages_.size()) refuse_pickle("storages without data");
}

// A reference is ("storage", its class, key, location, number of elements).
void TorchReader::list_storages() {
  for (const Node& node : nodes_) {
    if (!node.is(Kind::kPersistent)) continue;
    const Nodes fields = node.arguments->items;
    if (argument(fields, 0, Kind::kStr).text != "storage") continue;
    const Node& storage_class = argument(fields, 1, Kind::kGlobal);
    const StoredDtype& dtype = is_untyped(storage_class)
                                   ? stored_dtype(Dtype::kUInt8)
                                   : dtype_named(&StoredDtype::storage_class, storage_class);
    const std::string& key = argument(fields, 2, Kind::kStr).text;
    const std::string& location = argument(fields, 3, Kind::kStr).text;
    if (key.size() + location.size() > 1000)
      refuse_pickle("a storage whose key is over 1000 bytes long");
    if (fields.size() > 5 && !fields[5]->is(Kind::kNone))
      throw RuntimeError(
          "it has views of storages, from before PyTorch 0.4\nhelp: load and save it in PyTorch");
    const int64_t nbytes =
        checked_mul(argument(fields, 4, Kind::kInt).integer, dtype.element_size());

    const auto [known, is_new] = positions_by_key_.try_emplace(key, storages_.size());
    if (is_new) storages_.push_back({key, &dtype, location, {.size = nbytes}});
    const StorageRecord& storage = storages_[known->second];
    if (storage.bytes.size != nbytes || (storage.dtype != &dtype && nbytes > 0))
      refuse_pickle("two sizes or dtypes for storage " + in_quotes(key));
    positions_[&node] = known->second;
  }
}

// An array's bytes are inside the pickle. Gathered in one place, they read as a storage's do.
void TorchReader::list_arrays() {
  const size_t first = storages_.size();
  pickle::Budget left = budget();
  std::string all;
  for (const Node& node : nodes_) {
    std::optional<NumpyArray> found = numpy_array_in(node, left);
    if (!found) continue;
    found->array.storage = storages_.size();
    storages_.push_back({.dtype = found->array.dtype,
                         .bytes = {nullptr, std::ssize(all), std::ssize(found->bytes)},
                         .is_big_endian = found->is_big_endian});
    all += found->bytes;
    arrays_.emplace(&node, std::move(found->array));
  }
  if (arrays_.empty()) return;
  const auto holder = std::make_shared<Input>(Input::holding(std::move(all)));
  for (StorageRecord& storage : std::span(storages_).subspan(first)) storage.bytes.input = holder;
}

std::optional<size_t> TorchReader::storage_in(const Node& node) const {
  const auto found = positions_.find(&node);
  return found != positions_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace tsh::io
