#pragma once

// The counterparts of views that share no memory: t_copy and its kin read a view into a new tensor,
// and slice_scatter and its kin write to a view of a copy.

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "runtime/gate/write.h"

namespace tsh {

// A contiguous copy of the view of `input` that `take_view` makes. Its node is the view's, shown as
// `node`, or else under its own name with "_copy" after it.
Tensor copy_of_view(const Tensor& input, const std::function<Tensor()>& take_view,
                    const Destination& into, std::string_view node = {});
Tensor narrow_copy(const Tensor& input, int64_t dim, int64_t start, int64_t length,
                   Destination into = {});

// Unless `input` is expanded, these copy its whole storage and keep its strides and offset.
Tensor slice_scatter(const Tensor& input, const Tensor& source, int64_t dim,
                     std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step,
                     Destination into = {});
Tensor select_scatter(const Tensor& input, const Tensor& source, int64_t dim, int64_t index);
Tensor diagonal_scatter(const Tensor& input, const Tensor& source, int64_t offset, int64_t dim1,
                        int64_t dim2);
Tensor as_strided_scatter(const Tensor& input, const Tensor& source, IntSpan sizes, IntSpan strides,
                          std::optional<int64_t> offset);

}  // namespace tsh
