#pragma once

#include <vector>

#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"

namespace tsh {

// The dimensions of one input that a statistic is taken over.
class ReducedOver {
 public:
  ReducedOver(const Tensor& input, ReducedDims dims) : named_(dims && !dims->empty()) {
    const DimSet set = named_ ? wrap_dims(*dims, input.rank()) : DimSet().set();
    for (int d = 0; d < input.rank(); ++d) {
      kept_sizes_.push_back(set[d] ? 1 : input.size(d));
      if (!set[d]) continue;
      dims_.push_back(d);
      count_ *= static_cast<double>(input.size(d));
    }
  }

  IntSpan dims() const { return dims_; }
  double count() const { return count_; }
  bool are_named() const { return named_; }
  // So that a result, or its gradient, broadcasts with the input.
  Tensor aligned(const Tensor& reduced) const { return reshape(reduced, kept_sizes_); }

 private:
  bool named_;
  std::vector<int64_t> dims_;
  std::vector<int64_t> kept_sizes_;
  double count_ = 1;
};

}  // namespace tsh
