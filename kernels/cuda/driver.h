#pragma once

// The boundary between the program and a loadable module. A module holds the compiled kernels and
// the few calls below; which kernel runs, and with what geometry, is decided in the program.
//
// Neither side uses a symbol of the other, and no exception crosses, as the two may have different
// copies of the C++ library.

#include <cstddef>
#include <cstdint>

#include "kernels/common/backend_fwd.h"
#include "kernels/cuda/device/thread.h"

namespace tsh::kernels::cuda {

struct [[nodiscard]] Status {
  enum Code : uint8_t { kOk, kNoDriver, kDriverTooOld, kNoGpu, kGpuTooOld, kOutOfMemory, kFailed };

  Code code = kOk;
  const char* detail = "";  // The driver's own words. They last as long as the process.
};

// One device and one stream: work is done in the order of the calls, but may be unfinished when a
// call returns. A kernel's failure shows in the status of some later call.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  // Must succeed before any other call. May be called again.
  virtual Status start() = 0;

  // `data` is aligned for any vector access.
  virtual Status allocate(std::byte*& data, size_t bytes, Contents contents) = 0;
  virtual Status deallocate(std::byte* data) = 0;

  // Both are done with the host's memory when they return.
  virtual Status upload(std::byte* device, const std::byte* host, size_t bytes) = 0;
  virtual Status download(std::byte* host, const std::byte* device, size_t bytes) = 0;

  // `parameters` points to an object of the member of Kernels at index `kernel`.
  virtual Status launch(int kernel, Geometry geometry, const void* parameters) = 0;
  virtual Status synchronize() = 0;
};

}  // namespace tsh::kernels::cuda

// A module's one export. The driver is never destroyed.
extern "C" [[gnu::visibility("default")]] tsh::kernels::cuda::Driver* tensorsh_cuda_driver();
