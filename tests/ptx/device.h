#pragma once

// A pretended GPU that interprets PTX, for the stand-ins of NVIDIA's libraries. It says nothing of
// a real one's speed, nor of what ptxas makes of the PTX.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "tests/ptx/memory.h"
#include "tests/ptx/module.h"

namespace tsh::ptx {

// From the variable TENSORSH_PTX, as in "capacity=4096,pools=0". docs/gpu.md lists the names.
int64_t setting(std::string_view name, int64_t otherwise = 0);

class Device {
 public:
  static Device& get();  // Never destroyed, as tensors are freed while the process ends.

  int capability() const { return static_cast<int>(setting("capability", 90)); }

  // `fat_binary` is nvcc's container, with uncompressed PTX for one or more architectures.
  void add_kernel(const void* handle, const void* fat_binary, std::string_view name);
  // Null if the fat binary has no PTX that a GPU of this capability could run.
  const Function* kernel(const void* handle);
  int ptx_version_of(const void* handle);
  // A fault is kept for `fault()`, as a GPU reports one only later.
  void launch(const Function& kernel, uint32_t blocks, uint32_t threads, void** arguments);

  uint64_t allocate(size_t bytes);  // 0 if there is no room.
  // A pool keeps freed memory, and can give it back only once a wait has shown it to be free.
  void release(uint64_t address, bool to_pool);
  void wait() { cached_ += std::exchange(outstanding_, 0); }
  void trim_pool();

  Memory memory;
  std::string fault;  // The first. Every call fails from then on.
  bool is_busy = false;

 private:
  struct Kernel {
    const void* fat_binary;
    std::string_view name;
  };
  struct Image {
    int version;
    Module module;
  };

  Image* image_of(const void* fat_binary);

  std::map<const void*, Kernel> kernels_;
  std::map<const void*, Image> images_;
  size_t used_ = 0;
  size_t outstanding_ = 0;
  size_t cached_ = 0;
  int64_t allocations_ = 0;
  int64_t launches_ = 0;
};

}  // namespace tsh::ptx
