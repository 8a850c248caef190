#include "runtime/ops/sparse_entries.h"

#include "kernels/common/backend.h"
#include "runtime/base/error.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/join.h"
#include "runtime/ops/sparse_coo.h"
#include "runtime/ops/sparse_ops.h"
#include "runtime/ops/subscript.h"

namespace tsh::sparse {
namespace {

constexpr OpInfo kGroup = op_info("coalesce", "", Gradient::kNone);

// A zero for each entry.
Tensor vector_for(const Tensor& indices) {
  return zeros(contiguous_layout(indices.sizes().last(1)), TensorOptions().like(indices));
}

// The numbers may lie in the GPU's memory, so only a back end may read them.
std::span<int64_t> numbers_in(const Tensor& vector) {
  return {reinterpret_cast<int64_t*>(vector.checked_view().data),
          static_cast<size_t>(vector.numel())};
}

[[noreturn]] void throw_bad_entry(const Tensor& indices, IntSpan sizes, int64_t dim) {
  const Tensor host = on_host(indices);
  const kernels::IndexedDimension range = {sizes[dim]};
  int64_t entry = 0;
  while (range.admits(element_at(host, DimVector{dim, entry}).to_int())) ++entry;
  DimVector index;
  for (int64_t d = 0; d < host.size(0); ++d)
    index.push_back(element_at(host, DimVector{d, entry}).to_int());
  throw RuntimeError(
      "entry {} of a sparse tensor of sizes {} lies at {}, but index {} is {} for dim {}\nhelp: "
      "correct element [{}, {}] of the indices; they are shared with the tensor that they came "
      "from, and do not count from the end",
      entry, tuple_text(sizes), index_text(index), index[dim],
      index[dim] < 0 ? "negative" : "too large", dim, dim, entry);
}

// `dense` with an index tensor for each leading dimension. Without sparse dimensions, every entry
// lies at the one place along a new dimension.
std::pair<Tensor, std::vector<Tensor>> with_index_vectors(const Tensor& dense,
                                                          const Tensor& indices) {
  check_indices(indices, dense.sizes());
  std::vector<Tensor> rows;
  for (int64_t d = 0; d < indices.size(0); ++d) rows.push_back(select(indices, 0, d));
  if (!rows.empty()) return {dense, std::move(rows)};
  rows.push_back(vector_for(indices));
  return {unsqueeze(dense, 0), std::move(rows)};
}

}  // namespace

DimVector stacked(int64_t count, IntSpan block) {
  DimVector sizes = {count};
  sizes.append(block);
  return sizes;
}

Tensor positions_of(const Tensor& indices, IntSpan sizes) {
  // This refuses sizes whose product overflows, so no position can.
  int64_t stride = element_count(sizes.first(indices.size(0)));
  Tensor positions = vector_for(indices);
  if (indices.numel() == 0) return positions;
  indices.require_in_bounds();
  require_values(indices);
  for (int64_t d = 0; d < indices.size(0); ++d) {
    stride /= std::max<int64_t>(sizes[d], 1);
    const bool in_range = positions.storage().backend()->add_offsets(
        positions.checked_view(), select(indices, 0, d).checked_view(), {sizes[d], stride, false});
    if (!in_range) throw_bad_entry(indices, sizes, d);
  }
  return positions;
}

Groups::Groups(const Tensor& indices, IntSpan sizes, std::optional<int64_t> split)
    : indices_(indices),
      group_of_entry_(vector_for(indices)),
      first_of_group_(vector_for(indices)) {
  const Tensor positions = positions_of(indices, sizes);
  if (positions.numel() == 0) return;
  require_values(positions);
  kernels::Backend& backend = *positions.storage().backend();
  const int64_t limit = element_count(sizes.first(indices.size(0)));
  const kernels::Grouping grouping = {numbers_in(group_of_entry_), numbers_in(first_of_group_)};
  const int64_t found =
      split ? backend.group_by_merging(numbers_in(positions), limit, *split, grouping)
            : backend.group_by_sorting(numbers_in(positions), limit, grouping);
  first_of_group_ = narrow(first_of_group_, 0, 0, found);
}

Groups Groups::by_position(const Tensor& indices, IntSpan sizes) { return {indices, sizes, {}}; }

Groups Groups::by_merging(const Tensor& indices, IntSpan sizes, int64_t split) {
  return {indices, sizes, split};
}

Tensor Groups::indices() const {
  OpScope op(kGroup, {&indices_});
  const Tensor room = zeros(contiguous_layout(indices_.sizes()), TensorOptions().like(indices_));
  const Tensor used = narrow(room, 1, 0, count());
  return op.finish(index_select(indices_, 1, first_of_group_, Destination::out(used)));
}

Tensor Groups::sums(const Tensor& values, bool starts_from_zero) const {
  OpScope op(kGroup, {&values});
  // Adding to -0.0 changes no number, not even -0.0.
  const int64_t entries = group_of_entry_.numel();
  const Tensor room =
      full(contiguous_layout(stacked(entries, values.sizes().subspan(1))),
           starts_from_zero || values.size(0) < entries ? 0.0 : -0.0, TensorOptions().like(values));
  const Tensor totals = narrow(room, 0, 0, count());
  return op.finish(index_add(totals, 0, narrow(group_of_entry_, 0, 0, values.size(0)), values, 1,
                             Destination::in_place(totals)));
}

Tensor blocks_at(const Tensor& dense, const Tensor& indices) {
  const auto [source, rows] = with_index_vectors(dense, indices);
  return index(source, std::vector<subscript::Item>(rows.begin(), rows.end()));
}

Tensor values_at(const Tensor& source, const Tensor& indices) {
  if (!source.is_sparse()) return contiguous(blocks_at(source, indices));
  const Parts& parts = parts_of(source);
  if (parts.sparse_dim() != indices.size(0)) return values_at(to_dense(source), indices);
  const Groups groups =
      Groups::by_position(cat(std::array{parts.indices, indices}, 1), source.sizes());
  return index_select(groups.sums(parts.values), 0,
                      narrow(groups.group_of_entry(), 0, parts.nnz(), indices.size(1)));
}

void add_entries(const Tensor& dense, const Tensor& indices, const Tensor& values) {
  const auto [target, rows] = with_index_vectors(dense, indices);
  add_blocks(target, rows, as_dtype(values, dense.dtype()));
}

Tensor gradient_at(const Tensor& grad, const Tensor& indices) {
  const Tensor distinct = Groups::by_position(indices, grad.sizes()).indices();
  // They are sorted too, but PyTorch's gradient does not say so.
  return from_parts(distinct, values_at(grad, distinct), grad.sizes(), distinct.size(1) < 2);
}

}  // namespace tsh::sparse
