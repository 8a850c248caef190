#pragma once

// Which cells of a storage one tensor covers. The work never grows with the number of elements.

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/geometry/overlap.h"

namespace tsh::interp {

// What a tensor has in one cell.
struct Mark {
  enum Kind : uint8_t {
    kNone,
    kOnce,       // Only the element at `position` starts here.
    kRepeated,   // That one and others do.
    kContinued,  // An element that is wider than a cell goes on here.
    kUndecided,
  };

  Kind kind = kNone;
  int64_t position = 0;  // In the tensor's own row-major order.
};

// How much of a stretch of cells a tensor covers.
enum class Fill : uint8_t { kEmpty, kPartly, kFully, kUndecided };

// Among the cells [from, to), two that are `period` apart are both covered or both not.
struct Repeat {
  int64_t period;
  int64_t from;
  int64_t to;
};

class Cover {
 public:
  // `cell_size` divides the element size. Each question may take `budget` steps of search, which
  // only strides that interleave, such as 2 and 3, can use up.
  Cover(const Footprint& footprint, int64_t cell_size, int64_t budget);

  // The first cell covered, and one past the last. Equal for an empty tensor.
  int64_t begin() const { return begin_; }
  int64_t end() const { return end_; }
  bool has_gaps() const { return runs_.size() > 1; }
  // How many cells in a row it covers before a gap.
  int64_t run_length() const { return runs_.empty() ? 0 : runs_.front().size; }

  Mark at(int64_t cell) const;
  Fill fill(int64_t from, int64_t to) const;
  // The cells covered, in no order and perhaps repeated, unless that makes more than `limit`.
  std::optional<std::vector<int64_t>> cells(int64_t limit) const;
  // How it repeats in some part of the cells [from, to). Nothing if its strides interleave.
  std::optional<Repeat> repeat_within(int64_t from, int64_t to) const;

 private:
  // A cell is covered when it is begin() plus one multiple of each axis's stride.
  struct Axis {
    int64_t stride;
    int64_t size;
    int64_t weight = 0;  // What one step adds to the position.
    // Of this axis and those of smaller stride together.
    int64_t extent = 0;
    int64_t divisor = 0;
  };
  struct Search;

  static void accumulate(std::vector<Axis>& axes);
  int64_t count_below(int64_t cell) const;
  Fill search_fill(int64_t from, int64_t to) const;

  int64_t cells_per_element_;
  int64_t budget_;
  int64_t begin_ = 0;
  int64_t end_ = 0;
  bool expanded_ = false;
  // Both by ascending stride. `runs_` covers the same cells with as few axes as merging leaves.
  std::vector<Axis> axes_;
  std::vector<Axis> runs_;
  // Whether each run steps clear of all the smaller ones, as after any slicing or permuting.
  bool nested_ = true;
};

}  // namespace tsh::interp
