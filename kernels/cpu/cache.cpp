#include "kernels/cpu/cache.h"

#include <array>
#include <cstring>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace tsh::kernels::cpu {
namespace {

constexpr int64_t kMinStreamedRow = 4 * kCacheLine;
constexpr int64_t kReadAhead = 4096;

#ifdef __x86_64__
void stream_line(std::byte* to, const std::byte* from) {
  for (size_t i = 0; i < kCacheLine / sizeof(__m128i); ++i) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to) + i,
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from) + i));
  }
}
#else
// Arm cores notice a run of whole lines being overwritten, and stream it themselves.
void stream_line(std::byte* to, const std::byte* from) { std::memcpy(to, from, kCacheLine); }
#endif

// If `Repeats`, `from` is one line of equal elements.
template <bool Repeats>
void stream_row(std::byte* to, const std::byte* from, int64_t bytes) {
  const auto source = [&](int64_t offset) { return Repeats ? from : from + offset; };
  auto done = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % kCacheLine);
  if (done != 0) std::memmove(to, from, done);
  for (; done + kCacheLine <= bytes; done += kCacheLine) {
    if (!Repeats && done + kReadAhead < bytes) prefetch(from + done + kReadAhead);
    stream_line(to + done, source(done));
  }
  if (done != bytes) std::memmove(to + done, source(done), bytes - done);
}

}  // namespace

void stream_plane(const Plane& to, const Plane& from, Extent extent, int64_t element_bytes) {
  const int64_t row_bytes = extent.width * element_bytes;
  if (to.step != element_bytes || (from.step != element_bytes && from.step != 0) ||
      row_bytes < kMinStreamedRow) {
    copy_plane(to, from, extent, element_bytes);
    return;
  }
  for (int64_t y = 0; y < extent.height; ++y) {
    if (from.step != 0) {
      stream_row<false>(to.at(0, y), from.at(0, y), row_bytes);
      continue;
    }
    alignas(kCacheLine) std::array<std::byte, kCacheLine> line;
    const Extent one_line = {kCacheLine / element_bytes, 1};
    copy_plane({line.data(), element_bytes, 0}, from.from(0, y), one_line, element_bytes);
    stream_row<true>(to.at(0, y), line.data(), row_bytes);
  }
}

void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace tsh::kernels::cpu
