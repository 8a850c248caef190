#include "runtime/layers/windows.h"

#include "runtime/base/error.h"
#include "runtime/layers/padding.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh {

Pair pair_from(IntSpan numbers, std::string_view name, int64_t least, int rank) {
  if (numbers.size() != 1 && std::ssize(numbers) != rank) {
    throw RuntimeError("{} needs one int{} for {}, but got {}", context.operation.name,
                       rank == 2 ? " or two" : "", name, tuple_text(numbers));
  }
  if (std::ranges::min(numbers) < least)
    throw RuntimeError("{} must be {} or more, but is {}", name, least, tuple_text(numbers));
  return {rank == 2 ? numbers.front() : least, numbers.back()};
}

Windows::Windows(IntSpan input_sizes, const Sliding& sliding)
    : sliding_(sliding), plane_{input_sizes[input_sizes.size() - 2], input_sizes.back()} {
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t stride = sliding.stride[axis];
    const int64_t padded = checked_add(plane_[axis], checked_mul(sliding.padding[axis], 2));
    const int64_t room = checked_add(padded - span(axis), sliding.ceil_mode ? stride - 1 : 0);
    if (room < 0) {
      throw RuntimeError(
          "a kernel that spans {} elements does not fit a dimension of size {} with padding {}\n"
          "help: use a larger input, more padding or a smaller kernel",
          span(axis), plane_[axis], sliding.padding[axis]);
    }
    counts_[axis] = room / stride + 1;
    // No window may begin in the padding at the end.
    if (sliding.ceil_mode && (counts_[axis] - 1) * stride >= padded - sliding.padding[axis])
      --counts_[axis];
  }
}

int64_t Windows::span(size_t axis) const {
  return checked_add(checked_mul(sliding_.kernel[axis] - 1, sliding_.dilation[axis]), 1);
}

Tensor Windows::taps_of(const Tensor& input, Scalar filler) const {
  DimVector amounts;
  for (const size_t axis : {1, 0}) {
    const int64_t reach = checked_add((counts_[axis] - 1) * sliding_.stride[axis], span(axis));
    amounts.push_back(sliding_.padding[axis]);
    amounts.push_back(std::max<int64_t>(reach - sliding_.padding[axis] - plane_[axis], 0));
  }
  const Tensor padded = std::ranges::max(amounts) > 0 ? pad_with(input, amounts, filler) : input;
  Layout taps = padded.layout();
  for (size_t axis = 0; axis < 2; ++axis) {
    const int dim = padded.rank() - 2 + static_cast<int>(axis);
    taps.push_back(sliding_.kernel[axis], checked_mul(padded.stride(dim), sliding_.dilation[axis]));
    taps.sizes()[dim] = counts_[axis];
    if (counts_[axis] > 1) taps.strides()[dim] *= sliding_.stride[axis];
  }
  return make_view(padded, taps);
}

Tensor Windows::positions(Device device) const {
  const int64_t area = element_count(plane_);
  return taps_of(view(arange(0, area, 1, {Dtype::kInt64, device}), plane_), area);
}

Tensor Windows::add_up(const Tensor& taps) const {
  const Tensor places = positions(taps.device());
  DimVector sizes = taps.sizes().first(taps.rank() - places.rank());
  sizes.push_back(places.numel());
  return add_at(expand(reshape(places, DimVector{places.numel()}), sizes), reshape(taps, sizes));
}

Tensor Windows::add_at(const Tensor& places, const Tensor& values) const {
  const int64_t area = element_count(plane_);
  DimVector sizes = values.sizes();
  sizes[sizes.size() - 1] = area + 1;
  const Tensor sums = zeros(contiguous_layout(sizes), TensorOptions().like(values));
  scatter_add(sums, -1, places, values, Destination::in_place(sums));
  return unflatten(narrow(sums, -1, 0, area), -1, plane_);
}

}  // namespace tsh
