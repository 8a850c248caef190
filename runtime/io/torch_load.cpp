// Reads the data of a checkpoint from torch.save, and makes its storages and tensors.
#include "runtime/core/transfer.h"
#include "runtime/gate/write_gate.h"
#include "runtime/graph/node.h"
#include "runtime/io/torch_reader.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/views.h"

namespace tsh::io {

// For the check of free memory, all storages from `location` are assumed to go to `device`.
void TorchReader::start_loading(const std::string& location, Device device) {
  int64_t total = 0;
  int64_t from_location = 0;
  bool is_deflated = false;
  for (const StorageRecord& storage : storages_) {
    total += storage.bytes.size;
    is_deflated |= storage.bytes.deflated.has_value();
    if (storage.location == location) from_location += storage.bytes.size;
  }
  if (device == Device::kCpu) input_->require_memory(from_location, !is_deflated);
  progress_.emplace(Direction::kLoading, input_->name(), total);
}

Storage& TorchReader::load_storage(size_t position, const Placement& placement) {
  StorageRecord& record = storages_[position];
  if (record.loaded) return *record.loaded;
  if (record.bytes.input != input_) {  // An array, which has no device.
    Progress unseen(Direction::kLoading, input_->name(), 0);
    record.loaded = record.bytes.load(1, unseen);
    if (record.is_big_endian) swap_bytes(*record.loaded, record.dtype->word_size());
    return *record.loaded;
  }
  const Device device = placement(record.location);
  if (device == Device::kMeta)
    return *(record.loaded =
                 make_ref<Storage>(record.bytes.size, device, kernels::Contents::kAnything));

  if (!progress_) start_loading(record.location, device);
  // An untyped storage may be viewed as any dtype, so it is aligned for the widest.
  const bool is_bytes = record.dtype->computable == Dtype::kUInt8;
  const int64_t width = record.dtype->element_size();
  const int64_t alignment = is_bytes ? element_size(Dtype::kInt64) : width;
  const Ref<Storage> host = record.bytes.load(alignment, *progress_);
  if (record.is_big_endian) swap_bytes(*host, record.dtype->word_size());
  host->resizable = format_ == Format::kTorchLegacy;
  const Tensor bytes = Tensor::on(*host, contiguous_layout({&record.bytes.size, 1}), Dtype::kUInt8);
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
    if (stored.is_array) return strided;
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
