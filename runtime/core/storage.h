#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "runtime/base/ref.h"
#include "runtime/core/context.h"
#include "runtime/core/device.h"

namespace tsh {

class Storage;
class WriteLog;
struct UnwrittenBytes;
struct VersionCounter;

// Is told of the next change to a storage's bytes, once, just before it happens.
class WriteWatcher {
 public:
  WriteWatcher(const WriteWatcher&) = delete;
  WriteWatcher& operator=(const WriteWatcher&) = delete;

 protected:
  WriteWatcher() = default;
  virtual ~WriteWatcher() { stop_watching(); }

  // The watcher keeps `storage` alive until it has stopped.
  void watch(Storage& storage);
  void stop_watching();
  // `counter` is the one that will count the change, or null if none will.
  virtual void before_write(const VersionCounter* counter) = 0;

 private:
  friend class Storage;

  WriteWatcher* next_ = nullptr;
  WriteWatcher** link_ = nullptr;  // The pointer to this one in the storage's list.
};

// The bytes that aliases share. Its identity outlives any one buffer, as resize() replaces that.
class Storage final : public RefCounted {
 public:
  Storage(int64_t nbytes, Device device, kernels::Contents contents);
  // CPU memory that stays valid while `owner` lives, such as part of a mapped file.
  Storage(std::span<std::byte> bytes, Ref<RefCounted> owner);
  ~Storage() override;

  // Null if empty or on meta. Calling it clears has_unread_write.
  std::byte* data() const {
    has_unread_write = false;
    return data_;
  }
  int64_t nbytes() const { return nbytes_; }
  Device device() const { return device_; }
  kernels::Backend* backend() const { return backend_; }
  // Never reused, so a record can name a storage without keeping it alive.
  uint64_t id() const { return id_; }
  static uint64_t newest_id() { return last_id; }
  Site site() const { return site_; }  // Where its buffer was allocated.

  // All live storages form a list, from the newest to the oldest.
  static const Storage* newest() { return first_live; }
  static int64_t allocated_bytes() { return bytes_allocated; }  // By all of them, on any device.
  const Storage* older() const { return older_; }

  // Moves to a new buffer, keeping the bytes that fit and zeroing the rest.
  void resize(int64_t nbytes);
  bool resizable = true;  // Not if it came from a file, or if NumPy or a buffer has its address.

  // The address to show to a user: data(), or a reproducible stand-in for it.
  uint64_t shown_address() const;

  mutable bool has_unread_write = false;  // Set by the write gate, once a write is done.
  // Call just before the bytes change, to tell each WriteWatcher.
  void announce_write(const VersionCounter* counter) {
    while (WriteWatcher* watcher = watchers_) {
      watcher->before_write(counter);
      watcher->stop_watching();
    }
  }

  WriteLog& write_log() { return write_log_ ? *write_log_ : start_write_log(); }
  void forget_writes();
  const WriteLog* write_log_if_any() const { return write_log_.get(); }
  std::unique_ptr<UnwrittenBytes> unwritten;  // Null if there are none. See uninitialized.h.

 private:
  friend class WriteWatcher;

  std::byte* allocate(int64_t nbytes, kernels::Contents contents) const;
  std::byte* allocate_anew(int64_t nbytes, kernels::Contents contents) const;
  void deallocate() const;
  void join_live();
  WriteLog& start_write_log();

  static inline uint64_t last_id = 0;
  static inline Storage* first_live = nullptr;
  static inline int64_t bytes_allocated = 0;

  Device device_;
  kernels::Backend* backend_;
  std::byte* data_;
  int64_t nbytes_;
  uint64_t id_;
  mutable uint64_t stable_address_ = 0;
  std::unique_ptr<WriteLog> write_log_;
  WriteWatcher* watchers_ = nullptr;
  Ref<RefCounted> owner_;
  Site site_ = context.site;
  Storage* older_ = first_live;
  Storage** live_link_ = &first_live;  // The pointer to this one in the list.
};

// "#1". Storages are numbered as they are first shown, so that temporaries change no output.
std::string storage_label(uint64_t id);
void restart_storage_labels();

std::string bytes_text(int64_t nbytes);  // "400 B" or "1.5 MiB".

}  // namespace tsh
