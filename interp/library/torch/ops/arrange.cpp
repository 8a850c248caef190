#include "runtime/ops/arrange.h"

#include "interp/library/torch/op_table.h"
#include "runtime/ops/join.h"

namespace tsh::interp {

void declare_arranging_ops(OpTable& table) {
  using enum OpKind;
  table.start_family("Arrange");
  table.add(dstack, {"dstack", "tensors", kCopy, kFunction | kOut, "Joins tensors along dim 2.",
                     "dstack([ones(2), zeros(2)])"});
  table.add(column_stack,
            {"column_stack", "tensors", kCopy, kFunction | kOut,
             "As hstack, with each vector as a column.", "column_stack([ones(2), zeros(2, 2)])"});
  table
      .add([] { return block_diag({}); },
           {"block_diag", "", kCopy, kFunction,
            "A matrix with the tensors along its diagonal, and zeros elsewhere.",
            "block_diag(ones(2, 2), tensor([2, 3]))"})
      .overload(block_diag, "tensors, *more");
  table.add(diagflat, {"diagflat", "input, offset=0", kCopy, kBoth,
                       "A matrix with all the elements on one diagonal.", "diagflat(ones(1, 2))"});
  table.add([](const Tensor& x) { return flip_leading(x, 1); },
            {"fliplr", "input", kCopy, kBoth, "flip(1).", "eye(2, 3).fliplr()"});
  table.add([](const Tensor& x) { return flip_leading(x, 0); },
            {"flipud", "input", kCopy, kBoth, "flip(0).", "eye(2, 3).flipud()"});
  table
      .add([](const Tensor& x, int64_t turns) { return rot90(x, turns, DimVector{0, 1}); },
           {"rot90", "input, k=1", kCopy, kBoth,
            "Quarter turns in the plane of two dims, by default 0 and 1. Odd ones give a "
            "transposed layout.",
            "arange(6).view(2, 3).rot90()"})
      .overload(rot90, "input, k, dims")
      .overload([](const Tensor& x, IntSpan dims) { return rot90(x, 1, dims); }, "input, *, dims");
  table.add(cartesian_prod, {"cartesian_prod", "tensors, *more", kCopy, kFunction,
                             "A row for each way to pick one element of each vector. A single "
                             "vector is returned itself.",
                             "cartesian_prod(arange(2), arange(3))"});
  table.add(combinations, {"combinations", "input, r=2, with_replacement=False", kCopy, kFunction,
                           "A row for each way to pick r elements.", "combinations(arange(3))"});
}

}  // namespace tsh::interp
