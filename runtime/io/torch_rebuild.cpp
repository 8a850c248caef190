// Reads a pickled call of one of PyTorch's torch._utils._rebuild_* functions as a StoredTensor.

#include <algorithm>
#include <array>

#include "runtime/geometry/view_layout.h"
#include "runtime/io/errors.h"
#include "runtime/io/pickled_calls.h"
#include "runtime/io/torch_reader.h"

namespace tsh::io {
namespace {

using pickle::Kind;
using pickle::Node;
using pickle::Nodes;

// How deep the calls may nest. A sparse parameter of a tensor subclass takes four.
constexpr int kMaxWrappers = 8;

constexpr std::array<std::string_view, 5> kSparseKinds = {"sparse_coo", "sparse_csr", "sparse_csc",
                                                          "sparse_bsr", "sparse_bsc"};

bool flag(Nodes arguments, size_t position) {
  return position < arguments.size() && arguments[position]->is(Kind::kBool) &&
         arguments[position]->integer != 0;
}

// The `metadata` argument is a dict, with a key for each of the tensor's bits that is set.
Signs signs_in(Nodes arguments, size_t position) {
  const auto has = [&](std::string_view bit) {
    return position < arguments.size() &&
           std::ranges::any_of(
               arguments[position]->items,
               [&](const Node* key) { return key->is(Kind::kStr) && key->text == bit; });
  };
  return {has("conj"), has("neg")};
}

std::optional<StoredTensor> parse_tensor(const TorchReader& reader, const Node& node, int depth);

StoredTensor of_dtype(std::string_view StoredDtype::* column, const Node& global) {
  StoredTensor tensor = {&dtype_named(column, global)};
  if (tensor.dtype == &unknown_dtype()) tensor.unknown_name = last_name(global);
  return tensor;
}

// (storage, offset, sizes, strides, requires_grad, …). A null `dtype` stands for the storage's.
StoredTensor rebuild_strided(const TorchReader& reader, Nodes arguments, const Node* dtype) {
  const Node& reference = argument(arguments, 0, Kind::kPersistent);
  const std::optional<size_t> position = reader.storage_in(reference);
  if (!position) refuse_pickle("a tensor on something that is no storage");
  const TorchReader::StorageRecord& storage = reader.storages()[*position];
  // The class is the reference's own, as empty storages may share a key whatever their dtypes.
  const Node& storage_class = *reference.arguments->items[1];
  StoredTensor tensor = dtype != nullptr ? of_dtype(&StoredDtype::name, *dtype)
                        : is_untyped(storage_class)
                            ? StoredTensor{&stored_dtype(Dtype::kUInt8)}
                            : of_dtype(&StoredDtype::storage_class, storage_class);
  tensor.layout = explicit_layout(dims_in(arguments, 2), dims_in(arguments, 3),
                                  argument(arguments, 1, Kind::kInt).integer);
  tensor.storage = position;
  tensor.requires_grad = flag(arguments, 4);
  const Layout& layout = tensor.layout;
  const int64_t needed = checked_mul(layout.end_offset(), tensor.dtype->element_size());
  if (tensor.dtype->is_addressable() && needed > storage.bytes.size) {
    throw RuntimeError(
        "a tensor of sizes {}, strides {} and offset {} needs {} bytes, but storage {} has {}",
        tuple_text(layout.sizes()), tuple_text(layout.strides()), layout.offset, needed,
        in_quotes(storage.key), storage.bytes.size);
  }
  return tensor;
}

// (layout, (one or two tensors of indices, values, sizes, is_coalesced)).
StoredTensor rebuild_sparse(const TorchReader& reader, Nodes arguments, int depth) {
  const Node& layout =
      argument(argument(arguments, 0, Kind::kCall).arguments->items, 0, Kind::kStr);
  const auto* kind = std::ranges::find(kSparseKinds, last_name(layout));
  if (kind == kSparseKinds.end())
    refuse_pickle("a sparse tensor of the layout " + in_quotes(layout.text));
  const Nodes fields = argument(arguments, 1, Kind::kTuple).items;
  const size_t part_count = kind == kSparseKinds.begin() ? 2 : 3;

  StoredTensor tensor = {.kind = *kind, .is_coalesced = flag(fields, part_count + 1)};
  for (size_t i = 0; i < part_count; ++i) {
    std::optional<StoredTensor> part =
        parse_tensor(reader, argument(fields, i, Kind::kCall), depth + 1);
    const bool is_indices = i + 1 < part_count;
    if (!part || part->is_sparse() || (is_indices && !part->is_loadable()))
      refuse_pickle("a sparse tensor whose parts are not plain tensors");
    tensor.parts.push_back(*std::move(part));
  }
  const DimVector sizes = dims_in(fields, part_count);
  tensor.dtype = tensor.parts.back().dtype;
  tensor.layout = explicit_layout(sizes, DimVector(sizes.size(), 0), 0);
  return tensor;
}

std::optional<StoredTensor> rebuild(const TorchReader& reader, std::string_view function,
                                    Nodes arguments, int depth) {
  if (depth > kMaxWrappers) refuse_pickle("a tensor wrapped in too many others");
  // A subclass, or a tensor with attributes: (the function for a plain one, class, its arguments).
  if (function.starts_with("torch._tensor._rebuild_from_type")) {
    return rebuild(reader, argument(arguments, 0, Kind::kGlobal).text,
                   argument(arguments, 2, Kind::kTuple).items, depth + 1);
  }
  constexpr std::string_view kPrefix = "torch._utils._rebuild_";
  if (!function.starts_with(kPrefix)) return std::nullopt;
  function.remove_prefix(kPrefix.size());

  if (function == "tensor" || function == "tensor_v2" || function == "qtensor") {
    StoredTensor tensor = rebuild_strided(reader, arguments, nullptr);
    if (function == "tensor_v2") tensor.signs = signs_in(arguments, 6);
    return tensor;
  }
  if (function == "tensor_v3") {
    StoredTensor tensor =
        rebuild_strided(reader, arguments, &argument(arguments, 6, Kind::kGlobal));
    tensor.signs = signs_in(arguments, 7);
    return tensor;
  }
  if (function == "sparse_tensor") return rebuild_sparse(reader, arguments, depth);
  if (function == "meta_tensor_no_storage") {
    StoredTensor tensor = of_dtype(&StoredDtype::name, argument(arguments, 0, Kind::kGlobal));
    tensor.layout = explicit_layout(dims_in(arguments, 1), dims_in(arguments, 2), 0);
    tensor.requires_grad = flag(arguments, 3);
    return tensor;
  }
  if (function == "parameter" || function == "parameter_with_state") {
    std::optional<StoredTensor> tensor =
        parse_tensor(reader, argument(arguments, 0, Kind::kCall), depth + 1);
    if (!tensor) return std::nullopt;
    tensor->is_parameter = true;
    tensor->requires_grad = flag(arguments, 1);
    return tensor;
  }
  return std::nullopt;
}

std::optional<StoredTensor> parse_tensor(const TorchReader& reader, const Node& node, int depth) {
  if (!node.is(Kind::kCall) || !node.callee->is(Kind::kGlobal)) return std::nullopt;
  return rebuild(reader, node.callee->text, node.arguments->items, depth);
}

}  // namespace

std::optional<StoredTensor> TorchReader::tensor_in(const Node& node) const {
  const auto array = arrays_.find(&node);
  return array != arrays_.end() ? array->second : parse_tensor(*this, node, 0);
}

}  // namespace tsh::io
