#include "runtime/core/storage.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_map>

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/core/context.h"
#include "runtime/core/spare_buffers.h"
#include "runtime/core/uninitialized.h"
#include "runtime/core/write_log.h"

namespace tsh {
namespace {

std::unordered_map<uint64_t, size_t>& numbers_by_id() {
  static std::unordered_map<uint64_t, size_t> numbers;
  return numbers;
}

constinit SpareBuffers spare_buffers;

bool is_small_on_host(int64_t nbytes, Device device) {
  return device == Device::kCpu && nbytes > 0 && nbytes <= SpareBuffers::kLargest;
}

int64_t capacity_for(int64_t nbytes, Device device) {
  return is_small_on_host(nbytes, device) ? SpareBuffers::capacity_for(nbytes) : nbytes;
}

}  // namespace

void WriteWatcher::watch(Storage& storage) {
  link_ = &storage.watchers_;
  next_ = std::exchange(storage.watchers_, this);
  if (next_ != nullptr) next_->link_ = &next_;
}

void WriteWatcher::stop_watching() {
  if (link_ == nullptr) return;
  if (next_ != nullptr) next_->link_ = link_;
  *std::exchange(link_, nullptr) = next_;
}

Storage::Storage(int64_t nbytes, Device device, kernels::Contents contents)
    : device_(device),
      backend_(backend_of(device)),
      data_(allocate(nbytes, contents)),
      nbytes_(nbytes),
      id_(++last_id) {
  join_live();
}

Storage::Storage(std::span<std::byte> bytes, Ref<RefCounted> owner)
    : device_(Device::kCpu),
      backend_(backend_of(device_)),
      data_(bytes.data()),
      nbytes_(std::ssize(bytes)),
      id_(++last_id),
      owner_(std::move(owner)) {
  join_live();
}

Storage::~Storage() {
  if (older_ != nullptr) older_->live_link_ = live_link_;
  *live_link_ = older_;
  deallocate();
}

void Storage::join_live() {
  if (older_ != nullptr) older_->live_link_ = &older_;
  first_live = this;
}

inline std::byte* Storage::allocate(int64_t nbytes, kernels::Contents contents) const {
  std::byte* spare = is_small_on_host(nbytes, device_) ? spare_buffers.take(nbytes) : nullptr;
  if (spare == nullptr) return allocate_anew(nbytes, contents);
  if (contents == kernels::Contents::kZeros) std::memset(spare, 0, nbytes);
  bytes_allocated += nbytes;
  return spare;
}

std::byte* Storage::allocate_anew(int64_t nbytes, kernels::Contents contents) const {
  if (nbytes < 0)
    throw RuntimeError("a storage cannot hold {} bytes\nhelp: give 0 or more", nbytes);
  if (nbytes == 0 || backend_ == nullptr) return nullptr;
  std::byte* data = backend_->allocate(capacity_for(nbytes, device_), contents);
  if (data == nullptr) {
    throw RuntimeError(
        "cannot allocate {} ({} bytes) on {}\nhelp: to explore a layout of any size without its "
        "data, pass device=\"meta\"",
        bytes_text(nbytes), nbytes, name_of(device_));
  }
  bytes_allocated += nbytes;
  return data;
}

inline void Storage::deallocate() const {
  if (data_ == nullptr || owner_) return;
  bytes_allocated -= nbytes_;
  if (is_small_on_host(nbytes_, device_) && spare_buffers.keep(data_, nbytes_)) return;
  backend_->deallocate(data_, capacity_for(nbytes_, device_));
}

void Storage::resize(int64_t nbytes) {
  if (!resizable) {
    throw RuntimeError(
        "storage {} cannot be resized from {} to {} bytes, as it was loaded from a file, or is the "
        "memory of an array or a buffer\nhelp: "
        "resize a clone of the tensor",
        storage_label(id_), nbytes_, nbytes);
  }
  Storage replacement(nbytes, device_, kernels::Contents::kZeros);
  if (data_ != nullptr && replacement.data_ != nullptr) {
    const std::array kept = {std::min(nbytes, nbytes_)};
    const std::array<int64_t, 1> stride = {1};
    const kernels::StridedView old_bytes = {data_, Dtype::kUInt8, kept, stride};
    const kernels::StridedView new_bytes = {replacement.data_, Dtype::kUInt8, kept, stride};
    backend_->copy(kernels::plan_loop(new_bytes, {&old_bytes, 1}));
  }
  std::swap(data_, replacement.data_);
  std::swap(nbytes_, replacement.nbytes_);
  std::swap(owner_, replacement.owner_);
  stable_address_ = 0;
  site_ = context.site;
}

uint64_t Storage::shown_address() const {
  if (!context.stable_addresses || data_ == nullptr) return reinterpret_cast<uintptr_t>(data_);
  if (stable_address_ == 0) {
    constexpr uint64_t kPage = 0x1000;
    static uint64_t next_address = 0x10000000;
    stable_address_ = next_address;
    next_address += (nbytes_ / kPage + 1) * kPage;
  }
  return stable_address_;
}

WriteLog& Storage::start_write_log() {
  write_log_ = std::make_unique<WriteLog>();
  return *write_log_;
}

void Storage::forget_writes() {
  write_log_.reset();
  has_unread_write = false;
}

std::string storage_label(uint64_t id) {
  auto& numbers = numbers_by_id();
  return fmt::format("#{}", numbers.try_emplace(id, numbers.size() + 1).first->second);
}

void restart_storage_labels() { numbers_by_id().clear(); }

std::string bytes_text(int64_t nbytes) {
  if (nbytes < 10'000) return fmt::format("{} B", nbytes);
  auto amount = static_cast<double>(nbytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; amount >= 1024; ++prefix) amount /= 1024;
  return fmt::format("{:.1f} {}iB", amount, *prefix);
}

}  // namespace tsh
