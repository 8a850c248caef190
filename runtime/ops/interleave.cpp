#include "runtime/ops/interleave.h"

#include "runtime/base/error.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/scan.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

void check_count(int64_t count) {
  if (count < 0)
    throw RuntimeError("an element cannot be repeated {} times\nhelp: give 0 or more", count);
}

Tensor repeat_evenly(const Tensor& input, Scalar repeats, int64_t dim) {
  if (repeats.natural_dtype() != Dtype::kInt64)
    throw TypeError("repeats must be an int or a tensor, not {}", repeats.text());
  check_count(repeats.to_int());
  const int d = wrap_real_dim(dim, input.rank());
  const Tensor spaced = unsqueeze(input, d + 1);
  DimVector sizes = spaced.sizes();
  sizes[d + 1] = repeats.to_int();
  return flatten(clone(expand(spaced, sizes), MemoryFormat::kContiguous), d, d + 1);
}

Tensor repeat_each(const Tensor& input, const Tensor& repeats, int64_t dim) {
  require_strided(repeats);
  require_values(repeats);
  if (repeats.rank() > 1)
    throw RuntimeError("repeats must be one number or a vector, not of sizes {}",
                       tuple_text(repeats.sizes()));
  const int d = wrap_real_dim(dim, input.rank());
  const int64_t size = input.size(d);
  if (repeats.numel() != 1 && repeats.numel() != size) {
    throw RuntimeError("dim {} has size {}, so repeats must be one number or {}, not {}", d, size,
                       size, repeats.numel());
  }
  if (!kIntegers.contains(repeats.dtype())) {
    throw NotImplementedError("repeats must be integers, not {}\nhelp: convert with .long()",
                              name_of(repeats.dtype()));
  }
  if (size > 0) check_count(item(least(repeats)).to_int());
  return index_select(input, d,
                      repeated_positions(expand(repeats, DimVector{size}), input.device()));
}

}  // namespace

Tensor repeat_interleave(const Tensor& input, const Operand& repeats, std::optional<int64_t> dim) {
  const Tensor source = dim ? input : flatten(input);
  return repeats.is_tensor() ? repeat_each(source, repeats.tensor(), dim.value_or(0))
                             : repeat_evenly(source, repeats.number(), dim.value_or(0));
}

// An element's position is the number of runs that have ended by then.
Tensor repeated_positions(const Tensor& counts, Device device) {
  if (counts.numel() == 0) return zeros(contiguous_layout(counts.sizes()), {Dtype::kInt64, device});
  if (const double about = item(sum(counts, {}, false, Dtype::kFloat64)).to_double();
      about >= 0x1p62) {
    throw RuntimeError("the repeats add up to {:.3g} elements, which no tensor can hold", about);
  }
  const int64_t total = item(sum(counts, {}, false)).to_int();
  const Tensor ended = zeros(contiguous_layout(DimVector{total + 1}), {Dtype::kInt64, device});
  scatter(ended, 0, on_device(cumsum(counts, 0), device), 1, Destination::in_place(ended), "add");
  return cumsum(narrow(ended, 0, 0, total), 0);
}

}  // namespace tsh
