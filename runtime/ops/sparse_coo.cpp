#include "runtime/ops/sparse_coo.h"

#include "runtime/base/error.h"
#include "runtime/core/promotion.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/complex_views.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/sparse_entries.h"
#include "runtime/ops/sparse_ops.h"
#include "runtime/ops/subscript.h"
#include "runtime/ops/views.h"

namespace tsh::sparse {
namespace {

constexpr OpInfo kConstruct =
    op_info("sparse_coo_tensor", "SparseCooTensorWithDimsAndTensorsBackward0");
constexpr OpInfo kValues = op_info("values", "ValuesBackward0");
constexpr OpInfo kCoalesce = op_info("coalesce", "CoalesceBackward0");
constexpr OpInfo kToDense = op_info("to_dense", "ToDenseBackward0");
constexpr OpInfo kToSparse = op_info("to_sparse", "ToSparseBackward0");
constexpr OpInfo kSparseClone = op_info("clone", "CloneBackward0");
constexpr OpInfo kSparseTo = op_info("to", "ToCopyBackward0");
constexpr OpInfo kSparseCopy = op_info("copy_", "CopyBackwards");

void require_coalesced(const Tensor& tensor) {
  if (tensor.is_sparse() && parts_of(tensor).coalesced) return;
  const std::string_view name = context.operation.name;
  if (!tensor.is_sparse())
    throw RuntimeError("{}() needs a sparse tensor\nhelp: convert with .to_sparse()", name);
  throw RuntimeError(
      "{0}() needs a coalesced tensor, as this one's entries may be unsorted or repeated\nhelp: "
      "call .coalesce() first, or read them as they are stored with _{0}()",
      name);
}

DimVector inferred_sizes(const Tensor& indices, const Tensor& values) {
  DimVector sizes(indices.size(0), 0);
  if (indices.numel() > 0) {
    const Tensor greatest = on_host(amax(indices, DimVector{1}, false));
    for (int64_t d = 0; d < indices.size(0); ++d)
      sizes[d] = checked_add(std::max<int64_t>(element_at(greatest, {&d, 1}).to_int(), 0), 1);
  }
  sizes.append(values.sizes().subspan(1));
  check_indices(indices, sizes);
  return sizes;
}

void check_shapes(const Tensor& indices, const Tensor& values) {
  if (indices.is_sparse() || values.is_sparse())
    throw RuntimeError("the indices and values must be dense\nhelp: convert with .to_dense()");
  if (indices.rank() != 2) {
    throw RuntimeError(
        "the indices must be a matrix, but have sizes {}\nhelp: give a row for each sparse "
        "dimension and a column for each entry, as in [[0, 2]] for a vector",
        tuple_text(indices.sizes()));
  }
  const int64_t given = values.rank() == 0 ? 1 : values.size(0);
  if (indices.size(1) != given) {
    throw RuntimeError(
        "entry {} has no {}: indices of sizes {} list {} entries, but values of sizes {} list "
        "{}\neach column of the indices is one entry\nhelp: if each row is, pass indices.t()",
        std::min(given, indices.size(1)), given < indices.size(1) ? "value" : "index",
        tuple_text(indices.sizes()), indices.size(1), tuple_text(values.sizes()), given);
  }
}

void check_sizes(const Tensor& indices, const Tensor& values, IntSpan sizes) {
  const IntSpan block = values.sizes().subspan(1);
  if (std::ssize(sizes) == indices.size(0) + std::ssize(block) &&
      same(sizes.last(block.size()), block))
    return;
  throw RuntimeError(
      "sizes {} do not fit indices of sizes {} and values of sizes {}\nhelp: give one size for "
      "each row of the indices, and then the sizes of one value",
      tuple_text(sizes), tuple_text(indices.sizes()), tuple_text(values.sizes()));
}

bool grows_or_stays(const Tensor& from, const Tensor& to) {
  return parts_of(from).sparse_dim() == parts_of(to).sparse_dim() &&
         std::ranges::equal(from.sizes(), to.sizes(), std::less_equal());
}

Tensor copy_of(const OpInfo& info, const Tensor& input, Dtype dtype, Device device) {
  OpScope op(info, {if_floating(dtype, input)});
  op.derive(0, {}, pass_through);
  const Parts& parts = parts_of(input);
  if (device == Device::kMeta)  // As in PyTorch, a copy on meta has no entries.
    return op.finish(without_entries(input.sizes(), parts.sparse_dim(), dtype, device));
  return op.finish(
      from_parts(tsh::to(parts.indices, {.device = device, .copy = true}),
                 tsh::to(parts.values, {.dtype = dtype, .device = device, .copy = true}),
                 input.sizes(), parts.coalesced));
}

}  // namespace

Tensor deliver(const Tensor& result, const Destination& into) {
  if (into.is_fresh()) return result;
  const Tensor& destination = into.tensor();
  if (!destination.is_sparse() || !can_cast(result.dtype(), destination.dtype())) {
    throw RuntimeError(
        "the result of {} is a sparse tensor of {}, which cannot be stored in a {} one of "
        "{}\nhelp: use the form that returns a new tensor",
        context.operation.name, name_of(result.dtype()),
        destination.is_sparse() ? "sparse" : "dense", name_of(destination.dtype()));
  }
  return replace_entries(destination, tsh::to(result, {destination.dtype(), destination.device()}));
}

Tensor construct(const Tensor& indices, const Tensor& values, std::optional<IntSpan> sizes,
                 std::optional<bool> coalesced) {
  check_shapes(indices, values);
  const Tensor where = tsh::to(detach(indices), {Dtype::kInt64, values.device()});
  const Tensor blocks = atleast(resolve_signs(values), 1);
  if (sizes) check_sizes(where, blocks, *sizes);
  const DimVector all_sizes = sizes ? DimVector(*sizes) : inferred_sizes(where, blocks);

  OpScope op(kConstruct, {&blocks});
  const Tensor result = from_parts(where, blocks, all_sizes, coalesced.value_or(where.size(1) < 2));
  op.derive(0, {counted_indices(result)},
            [](const Backward& b) { return values_at(b.grad, b[0]); });
  return op.finish(result);
}

Tensor without_entries(IntSpan sizes, int sparse_dim, Dtype dtype, Device device) {
  return from_parts(
      zeros(contiguous_layout(DimVector{sparse_dim, 0}), {Dtype::kInt64, device}),
      zeros(contiguous_layout(stacked(0, sizes.subspan(sparse_dim))), {dtype, device}), sizes,
      true);
}

void check_invariants(const Tensor& tensor) {
  const Tensor positions = positions_of(parts_of(tensor).indices, tensor.sizes());
  const int64_t pairs = positions.numel() - 1;
  if (!parts_of(tensor).coalesced || pairs < 1) return;
  const Tensor falls = nonzero(le(narrow(positions, 0, 1, pairs), narrow(positions, 0, 0, pairs)));
  if (falls.numel() == 0) return;
  const int64_t before = item(select(falls, 0, 0)).to_int();
  throw RuntimeError(
      "is_coalesced=True needs sorted, distinct entries, but entry {} does not come after entry "
      "{}\nhelp: leave it out, and call .coalesce()",
      before + 1, before);
}

Tensor raw_indices(const Tensor& tensor) {
  parts_of(tensor, kNotImplementedError);
  return detach(counted_indices(tensor));
}

Tensor raw_values(const Tensor& tensor) {
  parts_of(tensor, kNotImplementedError);
  return detach(counted_values(tensor));
}

Tensor indices(const Tensor& tensor) {
  require_coalesced(tensor);
  return raw_indices(tensor);
}

Tensor values(const Tensor& tensor) {
  require_coalesced(tensor);
  OpScope op(kValues, {&tensor});
  op.derive(0, {counted_indices(tensor)},
            [](const Backward& b) { return from_parts(b[0], b.grad, b.sizes, true); });
  return op.finish(make_view(tensor, raw_values(tensor)));
}

Tensor coalesce(const Tensor& input) {
  const Parts& parts = parts_of(input);
  if (parts.coalesced) return input;
  OpScope op(kCoalesce, {&input});
  op.derive(0, {}, pass_through);
  const Groups groups = Groups::by_position(parts.indices, input.sizes());
  return op.finish(from_parts(groups.indices(), groups.sums(parts.values), input.sizes(), true));
}

Tensor to_dense(const Tensor& input) {
  if (!input.is_sparse()) return input;
  OpScope op(kToDense, {&input});
  op.derive(0, {counted_indices(input)},
            [](const Backward& b) { return gradient_at(b.grad, b[0]); });
  const Parts& parts = parts_of(input);
  const Tensor dense = zeros(contiguous_layout(input.sizes()), TensorOptions().like(input));
  add_entries(dense, parts.indices, parts.values);
  return op.finish(dense);
}

Tensor to_sparse(const Tensor& input, std::optional<int64_t> sparse_dim) {
  if (input.is_sparse()) {
    const int present = parts_of(input).sparse_dim();
    if (sparse_dim.value_or(present) == present) return input;
    throw RuntimeError("this tensor has {} sparse dimensions, not {}\nhelp: go through .to_dense()",
                       present, *sparse_dim);
  }
  const int64_t count = sparse_dim.value_or(input.rank());
  if (const int least = std::min(input.rank(), 1); count < least || count > input.rank()) {
    throw RuntimeError("sizes {} allow from {} to {} sparse dimensions, not {}",
                       tuple_text(input.sizes()), least, input.rank(), count);
  }
  OpScope op(sparse_dim ? kToSparse : kToSparse.with_backward("ToSparseBackward1"), {&input});
  op.derive(0, {}, [](const Backward& b) { return to_dense(b.grad); });
  DimVector dense_dims;
  for (int64_t d = count; d < input.rank(); ++d) dense_dims.push_back(d);
  const Tensor occupied = any(binary<kernels::NotEqual>(input, 0), dense_dims, false);
  const Tensor rows = transpose_matrix(nonzero(occupied));
  if (rows.size(1) == 0)
    return op.finish(
        without_entries(input.sizes(), static_cast<int>(count), input.dtype(), input.device()));
  // For blocks, PyTorch lists the indices by columns, which it keeps if that is contiguous too.
  const Layout by_columns = {{rows.sizes(), DimVector{1, count}}};
  const bool keeps_columns = count < input.rank() && is_contiguous(by_columns);
  const Tensor where =
      copy_as(rows, keeps_columns ? by_columns : contiguous_layout(rows.sizes()), Dtype::kInt64);
  return op.finish(from_parts(where, blocks_at(input, where), input.sizes(), true));
}

Tensor clone(const Tensor& input) {
  return copy_of(kSparseClone, input, input.dtype(), input.device());
}

Tensor to(const Tensor& input, const Conversion& conversion) {
  const Dtype dtype = conversion.dtype.value_or(input.dtype());
  const Device device = conversion.device.value_or(input.device());
  if (dtype == input.dtype() && device == input.device() && !conversion.copy) return input;
  return copy_of(kSparseTo, input, dtype, device);
}

Tensor copy_into(const Tensor& destination, const Tensor& source) {
  if (!destination.is_sparse() || !source.is_sparse()) {
    throw RuntimeError(
        "copy_ cannot mix a sparse tensor and a dense one\nhelp: convert the source with .{}()",
        source.is_sparse() ? "to_dense" : "to_sparse");
  }
  if (parts_of(destination).nnz() > 0 && !grows_or_stays(destination, source)) {
    throw RuntimeError(
        "copy_ cannot turn sizes {} with {} sparse dimensions into {} with {} while there are "
        "entries\nhelp: zero_() it first",
        tuple_text(destination.sizes()), parts_of(destination).sparse_dim(),
        tuple_text(source.sizes()), parts_of(source).sparse_dim());
  }
  const Destination into = Destination::in_place(destination);
  const Dtype dtype = destination.dtype();
  OpScope op(kSparseCopy, {if_floating(dtype, destination), if_floating(dtype, source)}, into);
  op.derive(0, {}, [](const Backward& b) {
    if (!b.grad.is_sparse())
      return zeros(contiguous_layout(b.grad.sizes()), TensorOptions().like(b.grad));
    throw RuntimeError(
        "a sparse gradient cannot pass through copy_ into a tensor that has a history\nhelp: "
        "rebind the name to a .clone() of the source instead");
  });
  op.derive(1, {}, pass_through);
  return op.finish(deliver(copy_of(kSparseTo, source, dtype, destination.device()), into));
}

Tensor fill_zeros(const Tensor& destination) {
  return deliver(without_entries(destination.sizes(), parts_of(destination).sparse_dim(),
                                 destination.dtype(), destination.device()),
                 Destination::in_place(destination));
}

}  // namespace tsh::sparse
