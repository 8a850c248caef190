#pragma once

// The boundary between the program and a loadable module. A module holds the compiled kernels and
// the few calls below; which kernel runs, and with what geometry, is decided in the program.
//
// Neither side uses a symbol of the other, and no exception crosses, as the two may have different
// copies of the C++ library.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/common/backend_fwd.h"
#include "kernels/cuda/device/thread.h"

namespace tsh::kernels::cuda {

struct [[nodiscard]] Status {
  enum Code : uint8_t {
    kOk,
    kWorking,  // Only from poll().
    kNoDriver,
    kDriverTooOld,
    kDriverMismatch,
    kNoCompiler,
    kGpuBusy,
    kNoGpu,
    kGpuTooOld,
    kNoCublas,
    kUnsupported,
    kOutOfMemory,
    kFailed
  };

  Code code = kOk;
  // The driver's own words. Those of kNoCublas last until the next call, and the others as long as
  // the process.
  const char* detail = "";
};

// A batch of matrix products as BLAS has them, stored by columns: product = left * right, of sizes
// (rows, depth) and (depth, columns). The products are contiguous.
struct Gemm {
  struct Factor {
    std::byte* data;
    bool transposed;  // What is stored is the factor's transpose.
    int pitch;        // Elements from one stored column to the next: at least as many as it has.
    int64_t stride;   // Elements from one matrix to the next.
  };

  Dtype dtype;  // A float.
  int count;
  int rows;
  int columns;
  int depth;
  Factor left;
  Factor right;
  std::byte* product;
};

// Arrays of `count` 64-bit keys and values. Of each two, the first holds them and the second is
// spare; a sort may swap the two.
struct Pairs {
  using Buffers = std::array<std::byte*, 2>;

  Buffers keys;
  Buffers values;
  int64_t count;
};

// The CUB of CUDA 12.0 counts a selection's items in an int.
inline constexpr int64_t kMaxSelection = int64_t{1} << 30;

// One device and one stream: work is done in the order of the calls, but may be unfinished when a
// call returns. A kernel's failure shows in the status of some later call.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  // Must succeed before any other call. May be called again. It calls `on_compiling`, with the
  // GPU's compute capability, if NVIDIA's driver takes long to make machine code for it.
  virtual Status start(void (*on_compiling)(int major, int minor)) = 0;

  // `data` is aligned for any vector access.
  virtual Status allocate(std::byte*& data, size_t bytes, Contents contents) = 0;
  virtual Status deallocate(std::byte* data) = 0;
  // Freed memory is kept for later allocations. This gives back what was freed before the latest
  // poll() that found no work left.
  virtual Status release_cached_memory() = 0;

  // Both wait for the queued work, and are done with the host's memory when they return.
  virtual Status upload(std::byte* device, const std::byte* host, size_t bytes) = 0;
  virtual Status download(std::byte* host, const std::byte* device, size_t bytes) = 0;

  // `parameters` points to an object of the member of Kernels at index `kernel`.
  virtual Status launch(int kernel, Geometry geometry, const void* parameters) = 0;
  virtual Status poll() = 0;  // Does not wait.

  virtual Status multiply(const Gemm& gemm) = 0;

  // Stable, and by the unsigned number in bits `first_bit` to below `end_bit` of each key.
  virtual Status sort(Pairs& pairs, int first_bit, int end_bit) = 0;

  // Lists as int64, in order, each position from `first` to below `end` where the byte of `mask` is
  // not 0, and stores their int64 `count`. Takes at most kMaxSelection positions.
  virtual Status select(std::byte* positions, std::byte* count, const std::byte* mask,
                        int64_t first, int64_t end) = 0;
};

}  // namespace tsh::kernels::cuda

// A module's one export. The driver is never destroyed.
extern "C" [[gnu::visibility("default")]] tsh::kernels::cuda::Driver* tensorsh_cuda_driver();
