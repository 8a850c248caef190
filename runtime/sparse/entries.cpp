#include "runtime/sparse/entries.h"

#include "kernels/cpu/grouping.h"
#include "runtime/core/error.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/join.h"
#include "runtime/ops/subscript.h"
#include "runtime/sparse/coo.h"

namespace tsh::sparse {
namespace {

[[noreturn]] void throw_bad_entry(const Tensor& host, IntSpan sizes, int64_t dim, int64_t entry) {
  DimVector index;
  for (int64_t d = 0; d < host.size(0); ++d)
    index.push_back(element_at(host, DimVector{d, entry}).to_int());
  throw RuntimeError(
      "entry {} of a sparse tensor of sizes {} lies at {}, but index {} is {} for dim {}\n"
      "correct element [{}, {}] of the indices; they are shared with the tensor that they came "
      "from, and do not count from the end",
      entry, tuple_text(sizes), index_text(index), index[dim],
      index[dim] < 0 ? "negative" : "too large", dim, dim, entry);
}

// `dense` with an index tensor for each leading dimension. Without sparse dimensions, every entry
// lies at the one place along a new dimension.
std::pair<Tensor, std::vector<Tensor>> addressed(const Tensor& dense, const Tensor& indices) {
  check_indices(indices, dense.sizes());
  std::vector<Tensor> rows;
  for (int64_t d = 0; d < indices.size(0); ++d) rows.push_back(select(indices, 0, d));
  if (!rows.empty()) return {dense, std::move(rows)};
  rows.push_back(zeros(contiguous_layout(indices.sizes().last(1)), TensorOptions().like(indices)));
  return {unsqueeze(dense, 0), std::move(rows)};
}

}  // namespace

DimVector stacked(int64_t count, IntSpan block) {
  DimVector sizes = {count};
  sizes.append(block);
  return sizes;
}

Tensor host_vector(int64_t length) {
  return zeros(contiguous_layout({&length, 1}), {Dtype::kInt64, Device::kCpu});
}

std::span<int64_t> numbers_in(const Tensor& vector) {
  return {reinterpret_cast<int64_t*>(vector.checked_view().data),
          static_cast<size_t>(vector.numel())};
}

Tensor positions_of(const Tensor& indices, IntSpan sizes) {
  element_count(sizes.first(indices.size(0)));  // So no position overflows.
  Tensor positions = host_vector(indices.size(1));
  if (indices.numel() == 0) return positions;
  const Tensor host = on_host(indices);
  const auto* data = reinterpret_cast<const int64_t*>(host.checked_view().data);
  const std::span<int64_t> numbers = numbers_in(positions);
  const int64_t step = host.stride(1);
  for (int64_t d = 0; d < host.size(0); ++d) {
    const int64_t* row = data + d * host.stride(0);
    const int64_t size = sizes[d];
    for (int64_t entry = 0; entry < std::ssize(numbers); ++entry) {
      const int64_t index = row[entry * step];
      if (index < 0 || index >= size) throw_bad_entry(host, sizes, d, entry);
      numbers[entry] = numbers[entry] * size + index;
    }
  }
  return positions;
}

template <typename Kernel>
Groups::Groups(const Tensor& indices, IntSpan sizes, Kernel kernel)
    : indices_(indices),
      group_of_entry_(host_vector(indices.size(1))),
      first_of_group_(host_vector(indices.size(1))) {
  const Tensor positions = positions_of(indices, sizes);
  const int64_t count =
      kernel(numbers_in(positions),
             kernels::cpu::Grouping{numbers_in(group_of_entry_), numbers_in(first_of_group_)});
  group_of_entry_ = on_device(group_of_entry_, indices.device());
  first_of_group_ = on_device(narrow(first_of_group_, 0, 0, count), indices.device());
}

Groups Groups::by_position(const Tensor& indices, IntSpan sizes) {
  return {indices, sizes, kernels::cpu::group_by_sorting};
}

Groups Groups::by_merging(const Tensor& indices, IntSpan sizes, int64_t split) {
  return {indices, sizes, [=](IntSpan keys, const kernels::cpu::Grouping& grouping) {
            return kernels::cpu::group_by_merging(keys, split, grouping);
          }};
}

Tensor Groups::indices() const { return index_select(indices_, 1, first_of_group_); }

Tensor Groups::sums(const Tensor& values) const {
  // Adding to -0.0 changes no number, not even -0.0.
  const Tensor totals =
      full(contiguous_layout(stacked(first_of_group_.numel(), values.sizes().subspan(1))),
           values.size(0) == group_of_entry_.numel() ? -0.0 : 0.0, TensorOptions().like(values));
  record_step(totals, StepKind::kComputed, &values);
  return as_unwritten(index_add(totals, 0, narrow(group_of_entry_, 0, 0, values.size(0)), values, 1,
                                Destination::in_place(totals)));
}

Tensor values_at(const Tensor& source, const Tensor& indices) {
  if (!source.is_sparse()) {
    const auto [dense, rows] = addressed(source, indices);
    return contiguous(index(dense, std::vector<subscript::Item>(rows.begin(), rows.end())));
  }
  const Parts& parts = parts_of(source);
  if (parts.sparse_dim() != indices.size(0)) return values_at(to_dense(source), indices);
  const Groups groups =
      Groups::by_position(cat(std::array{parts.indices, indices}, 1), source.sizes());
  return index_select(groups.sums(parts.values), 0,
                      narrow(groups.group_of_entry(), 0, parts.nnz(), indices.size(1)));
}

void add_entries(const Tensor& dense, const Tensor& indices, const Tensor& values) {
  const auto [target, rows] = addressed(dense, indices);
  index_put(target, rows, as_dtype(values, dense.dtype()), true, Destination::in_place(target));
}

Tensor gradient_at(const Tensor& grad, const Tensor& indices) {
  const Tensor distinct = Groups::by_position(indices, grad.sizes()).indices();
  // They are sorted too, but PyTorch's gradient does not say so.
  return from_parts(distinct, values_at(grad, distinct), grad.sizes(), distinct.size(1) < 2);
}

}  // namespace tsh::sparse
