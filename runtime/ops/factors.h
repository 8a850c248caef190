#pragma once

#include "runtime/core/tensor.h"

namespace tsh {

// The shapes in a matrix product. A vector is a row on the left and a column on the right.
struct Factors {
  // Refuses sizes that cannot be multiplied.
  Factors(const Tensor& left, const Tensor& right);

  int64_t rows() const { return a.size(a.rank() - 2); }
  int64_t inner() const { return a.size(a.rank() - 1); }
  int64_t columns() const { return b.size(b.rank() - 1); }
  DimVector batch_of(int64_t height, int64_t width) const {
    DimVector all = batch;
    all.append(DimVector{height, width});
    return all;
  }

  Layout a;
  Layout b;
  DimVector batch;
  DimVector sizes;  // Of the product.
};

}  // namespace tsh
