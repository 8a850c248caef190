#pragma once

// Moving a rectangle of elements. Every copy, fill, gather, scatter and transposition is this.

#include <cstddef>
#include <cstdint>

namespace tsh::kernels::cpu {

struct Extent {
  int64_t width;
  int64_t height;

  int64_t count() const { return width * height; }
  Extent transposed() const { return {height, width}; }
};

struct Plane {
  std::byte* data;
  int64_t step;   // Bytes from one element of a row to the next.
  int64_t pitch;  // Bytes from one row to the next.

  static Plane dense(std::byte* data, Extent extent, int64_t element_bytes) {
    return {data, element_bytes, extent.width * element_bytes};
  }

  bool is_contiguous(Extent extent, int64_t element_bytes) const {
    return (step == element_bytes || extent.width == 1) &&
           (pitch == extent.width * element_bytes || extent.height == 1);
  }

  std::byte* at(int64_t x, int64_t y) const { return data + x * step + y * pitch; }
  Plane from(int64_t x, int64_t y) const { return {at(x, y), step, pitch}; }
  Plane transposed() const { return {data, pitch, step}; }
};

// The planes are the same elements or share no byte. A single row is written in order; several, in
// whatever order is fastest.
void copy_plane(const Plane& to, const Plane& from, Extent extent, int64_t element_bytes);

}  // namespace tsh::kernels::cpu
