#pragma once

// A window that slides over the last two dimensions, as in convolution and pooling.

#include <array>
#include <string_view>

#include "runtime/core/scalar.h"
#include "runtime/core/tensor.h"

namespace tsh {

// One number for the height, and one for the width.
using Pair = std::array<int64_t, 2>;

// For the argument called `name`, which gives one number for all `rank` dimensions or one for each.
// With a rank of 1, the height gets `least`, the lowest number allowed.
Pair pair_from(IntSpan numbers, std::string_view name, int64_t least, int rank = 2);

struct Sliding {
  Pair kernel;
  Pair stride;
  Pair padding;
  Pair dilation = {1, 1};
  bool ceil_mode = false;  // Keeps a last window that passes the end of the padding.
};

// A plane is the last two dimensions of a tensor. A tap is one of a window's elements.
class Windows {
 public:
  // Refuses a plane that has room for no window.
  Windows(IntSpan input_sizes, const Sliding& sliding);

  const Sliding& sliding() const { return sliding_; }
  const Pair& plane() const { return plane_; }
  const Pair& counts() const { return counts_; }

  // Of sizes (…, counts, kernel): a view of `input`, or of a copy that is padded with `filler`.
  Tensor taps_of(const Tensor& input, Scalar filler) const;
  // Of sizes (counts, kernel): each tap's index in the flattened plane. Padding gets the index one
  // past the end.
  Tensor positions(Device device) const;
  // The reverse of taps_of: adds each tap to the element that it stands for.
  Tensor add_up(const Tensor& taps) const;
  // Adds `values`, of sizes (…, n), into planes of zeros at `places`, which are as positions()
  // gives.
  Tensor add_at(const Tensor& places, const Tensor& values) const;

 private:
  int64_t span(size_t axis) const;

  Sliding sliding_;
  Pair plane_;
  Pair counts_{};
};

}  // namespace tsh
