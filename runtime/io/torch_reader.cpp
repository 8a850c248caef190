#include "runtime/io/torch_reader.h"

#include <algorithm>

#include "runtime/core/transfer.h"
#include "runtime/gate/write_gate.h"
#include "runtime/graph/node.h"
#include "runtime/io/errors.h"
#include "runtime/io/pickled_calls.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/views.h"

namespace tsh::io {

using pickle::Kind;
using pickle::Node;
using pickle::Nodes;

TorchReader::TorchReader(Input input) : input_(std::move(input)) {
  require_format(input_, Format::kTorchZip);
  if (identify(input_) == Format::kTorchZip) {
    read_zip();
  } else {
    read_legacy();
  }
}

void TorchReader::read_zip() {
  const auto& records = zip_.emplace(input_).records();
  const auto named = [&](std::string_view ending) {
    return std::ranges::find_if(records,
                                [&](const auto& record) { return record.first.ends_with(ending); });
  };
  const auto main = named("/data.pkl");
  if (main == records.end()) {
    throw RuntimeError(
        "it is {}", named(".npy") != records.end()
                        ? "a NumPy .npz archive\nhelp: unzip it, and read each array with load_npy"
                        : "a zip archive without a data.pkl, so torch.save did not write it\nhelp: "
                          "unzip it to see what it holds");
  }
  folder_ = main->first.substr(0, main->first.rfind('/') + 1);
  if (records.contains(folder_ + "constants.pkl")) {
    throw RuntimeError(
        "it is a TorchScript archive, which holds code\nhelp: in Python, keep its weights with "
        "torch.save(torch.jit.load(path).state_dict(), new_path)");
  }
  is_big_endian_ =
      records.contains(folder_ + "byteorder") && zip_->read(folder_ + "byteorder") == "big";

  const std::string bytes = zip_->read(main->first);
  root_ = &pickle::read(Input::of_bytes(bytes), pickle_bytes_, nodes_);
  list_storages();
  for (const StorageRecord& storage : storages_) {
    const auto record = records.find(folder_ + "data/" + storage.key);
    if (record == records.end())
      throw RuntimeError("the archive lacks the data of storage {}", in_quotes(storage.key));
    if (record->second.size != storage.nbytes) {
      throw RuntimeError("storage {} should hold {} bytes, but its record has {}",
                         in_quotes(storage.key), storage.nbytes, record->second.size);
    }
  }
}

// Five pickles (a magic number, a version, facts about the machine, the object, the storages'
// keys), and then each storage as its number of elements and its bytes.
void TorchReader::read_legacy() {
  int64_t offset = 0;
  for (int i = 0; i < 4; ++i) root_ = &pickle::read(input_, offset, nodes_);
  const Nodes keys = pickle::read(input_, offset, nodes_).items;
  pickle_bytes_ = offset;
  list_storages();
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto position = positions_by_key_.find(argument(keys, i, Kind::kStr).text);
    if (position == positions_by_key_.end() || storages_[position->second].offset >= 0)
      refuse_pickle("a list of storages that differs from those that it uses");
    StorageRecord& storage = storages_[position->second];
    const std::string what = "storage " + in_quotes(storage.key);
    if (input_.read_number<int64_t>(offset, what) != storage.nbytes / storage.dtype->element_size())
      refuse_pickle("two sizes for " + what);
    storage.offset = offset + static_cast<int64_t>(sizeof(int64_t));
    input_.require(storage.offset, storage.nbytes, what);
    offset = storage.offset + storage.nbytes;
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
    const StoredDtype& dtype = last_name(storage_class) == "UntypedStorage"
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
    if (is_new) storages_.push_back({key, &dtype, nbytes, location});
    const StorageRecord& storage = storages_[known->second];
    if (storage.nbytes != nbytes || (storage.dtype != &dtype && nbytes > 0))
      refuse_pickle("two sizes or dtypes for storage " + in_quotes(key));
    positions_[&node] = known->second;
  }
}

std::optional<size_t> TorchReader::storage_in(const Node& node) const {
  const auto found = positions_.find(&node);
  return found != positions_.end() ? std::optional(found->second) : std::nullopt;
}

// For the check of free memory, all storages from `location` are assumed to go to `device`.
void TorchReader::start_loading(const std::string& location, Device device) {
  int64_t total = 0;
  int64_t from_location = 0;
  for (const StorageRecord& storage : storages_) {
    total += storage.nbytes;
    if (storage.location == location) from_location += storage.nbytes;
  }
  if (device == Device::kCpu) input_.require_memory(from_location);
  progress_.emplace(Direction::kLoading, input_.name(), total);
}

Storage& TorchReader::load_storage(size_t position, const Placement& placement) {
  StorageRecord& record = storages_[position];
  if (record.loaded) return *record.loaded;
  const Device device = placement(record.location);
  if (device == Device::kMeta)
    return *(record.loaded =
                 make_ref<Storage>(record.nbytes, device, kernels::Contents::kAnything));

  if (!progress_) start_loading(record.location, device);
  // An untyped storage may be viewed as any dtype, so it is aligned for the widest.
  const bool is_bytes = record.dtype->computable == Dtype::kUInt8;
  const int64_t width = record.dtype->element_size();
  const int64_t alignment = is_bytes ? element_size(Dtype::kInt64) : width;
  const Ref<Storage> host = zip_ ? zip_->load(folder_ + "data/" + record.key, alignment, *progress_)
                                 : input_.load(record.offset, record.nbytes, alignment, *progress_);
  if (is_big_endian_) swap_bytes(*host, record.dtype->word_size());
  host->resizable = !zip_;
  const Tensor bytes = Tensor::on(*host, contiguous_layout({&record.nbytes, 1}), Dtype::kUInt8);
  return *(record.loaded = on_device(bytes, device).impl().storage);
}

Tensor TorchReader::load(const StoredTensor& stored, const Placement& placement) {
  const Dtype dtype = *stored.dtype->computable;
  Tensor tensor = [&] {
    if (stored.is_sparse()) {
      return sparse::construct(load(stored.parts[0], placement),
                               detach(load(stored.parts[1], placement)), stored.layout.sizes(),
                               stored.is_coalesced);
    }
    if (!stored.storage)
      return Tensor::allocate(stored.layout, dtype, Device::kMeta, kernels::Contents::kAnything);
    Tensor strided = Tensor::on(load_storage(*stored.storage, placement), stored.layout, dtype);
    count_write(strided);  // PyTorch's _rebuild_tensor calls set_, which leaves version 1.
    // Only the floats that kernels know can change sign lazily.
    if (stored.signs.negated && !kFloats.contains(real_dtype(dtype))) return -strided;
    strided.impl().signs = {stored.signs.conjugated && is_complex(dtype), stored.signs.negated};
    return strided;
  }();
  if (stored.requires_grad) autograd::set_requires_grad(tensor, true);
  if (stored.is_parameter) autograd::state_of(tensor).is_parameter = true;
  return tensor;
}

}  // namespace tsh::io
