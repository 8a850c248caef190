#include "interp/library/torch/nested.h"
#include "interp/library/torch/op_table.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/tuples.h"
#include "runtime/core/promotion.h"
#include "runtime/core/window.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/resize.h"

namespace tsh::interp {
namespace {

// PyTorch keeps no record of the views of an inference tensor.
std::optional<Tensor> shown_base(const Tensor& x) {
  return x.is_inference() ? std::nullopt : x.base();
}

using enum OpKind;
using Dim = std::optional<int64_t>;

Tensor strided(const Tensor& x, IfSparse how = IfSparse::kNotImplemented) {
  require_strided(x, how);
  return x;
}

Value storage_of(const Tensor& x, std::optional<Dtype> dtype) {
  require_whole_storage(strided(x));
  return storage_object(x.storage(), dtype);
}

int64_t rank_of(const Tensor& x) { return x.rank(); }
int64_t count_of(const Tensor& x) { return x.numel(); }

void declare_layout(OpTable& table) {
  table.add(
      [](const Tensor& x) { return make_size(x.sizes()); },
      {"shape", "input", kInspects, kProperty, "The size of each dimension.", "ones(2, 3).shape"});
  table.add(
      [](const Tensor& x, Dim dim) {
        return dim ? to_value(x.size(wrap_real_dim(*dim, x.rank()))) : make_size(x.sizes());
      },
      {"size", "input, dim=None", kInspects, kMethod, "The size of each dimension, or of one.",
       "ones(2, 3).size(-1)"});
  table.add(
      [](const Tensor& x, Dim dim) {
        return dim ? to_value(x.stride(wrap_real_dim(*dim, x.rank()))) : to_value(x.strides());
      },
      {"stride", "input, dim=None", kInspects, kMethod,
       "How many elements of the storage one step along each dimension skips.",
       "ones(2, 3).t().stride()"});
  table.add([](const Tensor& x) { return x.offset() - window_start(x); },
            {"storage_offset", "input", kInspects, kMethod,
             "Where the first element lies in the storage, in elements.",
             "ones(2, 3)[1].storage_offset()"});
  table.add(rank_of, {"ndim", "input", kInspects, kProperty, "The number of dimensions.",
                      "ones(2, 3).ndim"});
  table.add(rank_of, {"dim ndimension", "input", kInspects, kMethod, "The number of dimensions.",
                      "ones(2, 3).dim()"});
  table.add(count_of,
            {"numel", "input", kInspects, kBoth, "The number of elements.", "ones(2, 3).numel()"});
  table.add(count_of, {"nelement", "input", kInspects, kMethod, "The same as numel.",
                       "ones(2, 3).nelement()"});
  table.add(
      [](const Tensor& x) { return strided(x, IfSparse::kChecked).nbytes(); },
      {"nbytes", "input", kInspects, kProperty,
       "numel() times element_size(), whatever the storage holds.", "ones(1).expand(100).nbytes"});
  static constexpr auto kIsPacked = [](const Tensor& x, MemoryFormat format) {
    return !x.is_sparse() && is_contiguous(x.layout(), format);
  };
  table
      .add([](const Tensor& x) { return kIsPacked(x, MemoryFormat::kContiguous); },
           {"is_contiguous", "input", kInspects, kMethod,
            "Whether the elements lie in memory in index order, without gaps.",
            "ones(2, 3).t().is_contiguous()"})
      .overload(kIsPacked, "input, *, memory_format");
  table.add([](const Tensor& x, const Tensor& other) { return same(x.sizes(), other.sizes()); },
            {"is_same_size", "input, other", kInspects, kBoth, "Whether the sizes are equal.",
             "ones(2).is_same_size(arange(2))"});
}

void declare_identities(OpTable& table) {
  table.add(
      [](const Tensor& x) {
        return static_cast<int64_t>(strided(x, IfSparse::kChecked).shown_address());
      },
      {"data_ptr", "input", kInspects, kMethod,
       "The address of the first element; 0 if there is none.",
       "x = ones(4); x[1:].data_ptr() - x.data_ptr()"});
  table.add([](const Tensor& x) { return storage_of(x, std::nullopt); },
            {"untyped_storage", "input", kInspects, kMethod,
             "The storage as bytes, with data_ptr, size, nbytes and resize_.",
             "ones(2, 3)[0].untyped_storage().nbytes()"});
  table.add([](const Tensor& x) { return storage_of(x, x.dtype()); },
            {"storage", "input", kInspects, kMethod,
             "The storage as elements of the input's dtype.", "arange(4)[2:].storage().tolist()"});
  table.add(is_set_to, {"is_set_to", "input, tensor", kInspects, kMethod,
                        "Whether both have one storage, offset, sizes and strides.",
                        "x = ones(2); x.is_set_to(x.detach())"});
  table.add([](const Tensor& x) { return shown_base(x); },
            {"_base", "input", kInspects, kProperty,
             "The tensor at the root of a chain of views, or None.",
             "x = ones(2, 3); x[0][1:]._base is x"});
  table.add([](const Tensor& x) { return shown_base(x).has_value(); },
            {"_is_view", "input", kInspects, kMethod, "Whether it has a _base.",
             "ones(2).detach()._is_view()"});
  table.add(
      [](const Tensor& x) {
        if (x.impl().counter->inference != Inference::kYes) return x.version();
        throw RuntimeError(
            "a tensor that was made under inference_mode has no version\nhelp: ask writes(x)");
      },
      {"_version", "input", kInspects, kProperty,
       "The count of in-place changes, which views share.", "x = ones(2); x[0] = 5; x._version"});
}

void declare_kinds(OpTable& table) {
  table.add(
      [](const Tensor& x) { return x.dtype(); },
      {"dtype", "input", kInspects, kProperty, "The type of the elements.", "arange(3).dtype"});
  table.add([](const Tensor& x) { return x.element_size(); },
            {"element_size", "input", kInspects, kMethod, "The bytes in one element.",
             "arange(3).element_size()"});
  table.add([](const Tensor& x) { return x.element_size(); },
            {"itemsize", "input", kInspects, kProperty, "The bytes in one element.",
             "arange(3).itemsize"});
  table.add([](const Tensor& x) { return is_floating(x.dtype()); },
            {"is_floating_point", "input", kInspects, kBoth, "Whether the dtype is a float.",
             "ones(2).is_floating_point()"});
  table.add([](const Tensor& x) { return is_complex(x.dtype()); },
            {"is_complex", "input", kInspects, kBoth, "Whether the dtype is complex.",
             "ones(2).is_complex()"});
  table.add([](const Tensor& x) { return lowest_value(x.dtype()) < 0; },
            {"is_signed", "input", kInspects, kBoth, "Whether the dtype has negative numbers.",
             "ones(2).byte().is_signed()"});
  table.add([](const Tensor& x) { return x.device(); },
            {"device", "input", kInspects, kProperty, "Where the storage is: cpu, cuda or meta.",
             "ones(2).device"});
  table.add([](const Tensor& x) -> int64_t { return x.device() == Device::kCuda ? 0 : -1; },
            {"get_device", "input", kInspects, kBoth, "The number of the GPU, or -1.",
             "ones(2).get_device()"});
  table.add(
      [](const Tensor& x) { return x.device() == Device::kCpu; },
      {"is_cpu", "input", kInspects, kProperty, "Whether the device is cpu.", "ones(2).is_cpu"});
  table.add(
      [](const Tensor& x) { return x.device() == Device::kCuda; },
      {"is_cuda", "input", kInspects, kProperty, "Whether the device is cuda.", "ones(2).is_cuda"});
  table.add(
      [](const Tensor& x) { return x.device() == Device::kMeta; },
      {"is_meta", "input", kInspects, kProperty, "Whether the device is meta.", "ones(2).is_meta"});
  table.add([](const Tensor& x) { return x.is_sparse() ? sparse_coo_layout() : strided_layout(); },
            {"layout", "input", kInspects, kProperty, "torch.strided or torch.sparse_coo.",
             "ones(2).layout"});
  table.add([](const Tensor& x) { return x.is_sparse(); },
            {"is_sparse", "input", kInspects, kProperty,
             "Whether it stores indices and values, and not every element.", "ones(2).is_sparse"});
  table.add(
      [](const Value& value) { return is_tensor(value); },
      {"is_tensor", "obj", kInspects, kFunction, "Whether a value is a tensor.", "is_tensor([1])"});
  const auto of_two = [](const Operand& a, const Operand& b) {
    return result_type(std::array{a, b});
  };
  table
      .add(of_two,
           {"result_type", "tensor, other", kInspects, kFunction,
            "The dtype that arithmetic on the two would have.", "result_type(arange(3), 0.5)"})
      .overload(of_two, "scalar, tensor")
      .overload(of_two, "scalar1, scalar2");
  table.add(promote_types,
            {"promote_types", "type1, type2", kInspects, kFunction,
             "The smallest dtype that both promote to.", "promote_types(uint8, int8)"});
  table.add(can_cast,
            {"can_cast", "from_, to", kInspects, kFunction,
             "Whether a result of one dtype may be stored in place in a tensor of the other.",
             "can_cast(float32, int64)"});
}

}  // namespace

void declare_inspection_ops(OpTable& table) {
  table.start_family("Inspect");
  declare_layout(table);
  declare_identities(table);
  declare_kinds(table);
  table.add(item, {"item", "input", kInspects, kMethod, "The only element, as a Python number.",
                   "arange(4).sum().item()"});
  table.add(to_nested_lists, {"tolist", "input", kInspects, kMethod,
                              "The elements, as nested lists.", "eye(2).tolist()"});
}

}  // namespace tsh::interp
