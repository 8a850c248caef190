#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

namespace tsh::ptx {

// What memory holds before anything is stored to it, so that nothing can rely on zeros.
inline constexpr int kJunk = 0xA5;

// All that a kernel can address, as regions that lie far apart. No processor can follow these
// addresses, and none is given out twice, so a use after free shows too.
class Memory {
 public:
  enum Window : uint8_t { kParameters, kShared, kLocal, kWindowCount };

  // One thread's access. Two that touch a byte in the same epoch have nothing to order them.
  struct Access {
    uint32_t thread;  // Not 0.
    uint32_t epoch;
    const std::byte* stored;  // Null for a load.
  };

  Memory() : regions_(kWindowCount) {}

  static constexpr uint64_t start_of(uint64_t region) { return kOrigin + (region << kOffsetBits); }
  static constexpr uint64_t region_of(uint64_t address) {
    return (address - kOrigin) >> kOffsetBits;
  }

  uint64_t allocate(size_t bytes);   // 0 if the host has no room.
  size_t release(uint64_t address);  // Gives its size.
  void reset(Window window, size_t bytes);

  // Throws a Fault unless all the bytes are inside one live region.
  std::byte* at(uint64_t address, size_t bytes) const;
  // Throws a Fault if another thread's access conflicts. Storing an equal value again does not.
  void check_race(uint64_t address, size_t bytes, const Access& access);

 private:
  static constexpr uint64_t kOrigin = uint64_t{1} << 62;
  static constexpr int kOffsetBits = 36;

  struct History {
    uint32_t epoch;
    uint32_t writer;
    uint32_t reader;
  };

  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };

  struct Region {
    std::unique_ptr<std::byte, Free> data;
    size_t size = 0;
    std::vector<History> histories;  // By byte, once there is any.
  };

  static Region make_region(size_t bytes);

  std::vector<Region> regions_;
};

}  // namespace tsh::ptx
