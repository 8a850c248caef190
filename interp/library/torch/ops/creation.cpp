#include "runtime/ops/creation.h"

#include "interp/library/numpy/bridge.h"
#include "interp/library/torch/nested.h"
#include "interp/library/torch/numpy_values.h"
#include "interp/library/torch/op_table.h"
#include "interp/library/torch/ops/like.h"
#include "interp/library/torch/storage_object.h"
#include "interp/values/protocol.h"
#include "runtime/base/error.h"
#include "runtime/geometry/view_layout.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/logspace.h"
#include "runtime/ops/sparse_coo.h"

namespace tsh::interp {
namespace {

using enum OpKind;
using Format = std::optional<MemoryFormat>;
using Maker = Tensor (*)(Layout, const TensorOptions&, Destination);

Tensor unfilled(Layout layout, const TensorOptions& options, Destination /*fresh*/) {
  return uninitialized(std::move(layout), options);
}

// The three forms of a factory function: zeros(size), zeros_like(x) and x.new_zeros(size).
template <Maker Make>
Tensor sized(IntSpan size, const TensorOptions& options, Destination into) {
  return Make(contiguous_layout(size), options, into);
}

template <Maker Make>
Tensor like(const Tensor& model, Format format, const TensorOptions& options) {
  const TensorOptions chosen = options.like(model);
  if ((Make == zeros || Make == unfilled) && model.is_sparse()) {
    return sparse::without_entries(model.sizes(), sparse::parts_of(model).sparse_dim(),
                                   chosen.dtype_or_float(), chosen.device_or_default());
  }
  return Make(layout_of(model, format), chosen, {});
}

template <Maker Make>
Tensor new_from(const Tensor& model, IntSpan size, const TensorOptions& options) {
  return sized<Make>(size, options.like(model), {});
}

Tensor from_data(const Value& data, const TensorOptions& options, bool copy) {
  // Even torch.tensor does not copy a storage.
  if (find_storage(data) != nullptr) {
    const Tensor elements = tensor_on_storage(data, options.dtype);
    return options.device ? to(elements, {.device = options.device}) : elements;
  }
  if (is_numpy_array(data)) {
    return to(tensor_on_array(data),
              {.dtype = options.dtype, .device = options.device_or_default(), .copy = copy});
  }
  if (!is_tensor(data)) return from_nested_lists(data, options);
  std::optional<autograd::Pause> detached;
  if (copy) detached.emplace();
  return to(as_tensor(data), {.dtype = options.dtype, .device = options.device, .copy = copy});
}

Tensor as_array_standard(const Value& data, std::optional<bool> copy,
                         const TensorOptions& options) {
  // PyTorch takes an array without dimensions for a scalar, which it copies.
  const bool must_copy =
      copy == true || (is_numpy_array(data) && tensor_on_array(data).rank() == 0);
  Tensor result = from_data(data, options, must_copy && !is_tensor(data));
  const bool shares =
      is_tensor(data) ? result.is(as_tensor(data)) : !makes_storage(result.provenance().facts.kind);
  if (copy == false && !shares) {
    throw ValueError("copy=False, but {} needs a copy here\nhelp: pass copy=None",
                     describe_type(data));
  }
  return copy == true && shares ? clone(result) : result;
}

Tensor empty_strided(IntSpan size, IntSpan stride, const TensorOptions& options) {
  return uninitialized(explicit_layout(size, stride, 0), options);
}

// The start or end of linspace or logspace. A tensor is read as a number, so no gradient reaches
// it.
Scalar end_point(const Operand& given) {
  if (!given.is_tensor()) return given.number();
  if (given.tensor().rank() == 0) return item(given.tensor());
  throw RuntimeError(
      "{} needs numbers or zero-dimensional tensors, but got sizes {}\nhelp: use .item()",
      context.operation.name, tuple_text(given.tensor().sizes()));
}

Tensor spaced(const Operand& start, const Operand& end, int64_t steps, const TensorOptions& options,
              Destination into) {
  return linspace(end_point(start), end_point(end), steps, options, into);
}

constexpr std::string_view kLike = "input, *, memory_format=None";

void declare_constants(OpTable& table) {
  table.add([](const Value& data,
               const TensorOptions& options) { return from_data(data, options, true); },
            {"tensor", "data", kCreates, kFunction,
             "Copies a number, nested lists, a tensor or an array.", "tensor([[1, 2], [3, 4]])"});
  table.add([](const Value& data, std::optional<Dtype> dtype,
               std::optional<Device> device) { return from_data(data, {dtype, device}, false); },
            {"as_tensor", "data, dtype=None, device=None", kViewOrCopy, kFunction,
             "As tensor, but shares a tensor or an array whose dtype and device are right.",
             "as_tensor([1.5, 2.5])"});
  table.add(as_array_standard,
            {"asarray", "obj, *, copy=None", kViewOrCopy, kFunction,
             "As as_tensor. With copy=True it always copies, and with copy=False never.",
             "asarray(ones(2), copy=True)"});
  table.add(
      [](const Value& array) {
        if (is_numpy_array(array)) return tensor_on_array(array);
        refuse_if_opaque(array);
        throw TypeError("from_numpy() needs an array, not {}\nhelp: use tensor(…)",
                        describe_type(array));
      },
      {"from_numpy", "ndarray", kView, kFunction, "A tensor on the memory of a NumPy array.",
       "from_numpy(ones(2).numpy())"});
  table.add([](const Tensor& x, bool force) -> Value { return numpy::to_numpy(x, force); },
            {"numpy", "input, *, force=False", kView, kMethod,
             "A NumPy array on the same memory. No version counter sees a write through it.",
             "arange(3).numpy()[::-1]"});
  table.add([](const Tensor& model, const Value& data,
               const TensorOptions& options) { return from_data(data, options.like(model), true); },
            {"new_tensor", "input, data", kCreates, kMethod,
             "As tensor, with the input's dtype and device.", "ones(2).new_tensor([1, 2])"});

  table.add(sized<zeros>,
            {"zeros", "size", kCreates, kFunction | kOut, "Holds zeros.", "zeros(2, 3)"});
  table.add(like<zeros>, {"zeros_like", kLike, kCreates, kFunction,
                          "Zeros with the input's sizes, dtype and order in memory.",
                          "zeros_like(ones(2, 3).t())"});
  table.add(new_from<zeros>,
            {"new_zeros", "input, size", kCreates, kMethod,
             "Zeros with the input's dtype and device.", "arange(3).new_zeros(2, 2)"});
  table.add(sized<ones>, {"ones", "size", kCreates, kFunction | kOut, "Holds ones.", "ones(2, 3)"});
  table.add(like<ones>,
            {"ones_like", kLike, kCreates, kFunction,
             "Ones with the input's sizes, dtype and order in memory.", "ones_like(arange(3))"});
  table.add(new_from<ones>,
            {"new_ones", "input, size", kCreates, kMethod,
             "Ones with the input's dtype and device.", "arange(3).new_ones(2, 2)"});

  table.add(empty, {"empty", "size, *, memory_format=None", kCreates, kFunction | kOut,
                    "Holds unspecified values in PyTorch, and zeros here.",
                    "empty(1, 3, 2, 2, memory_format=channels_last)"});
  table.add(like<unfilled>, {"empty_like", kLike, kCreates, kFunction,
                             "As empty, with the input's sizes, dtype and order in memory.",
                             "empty_like(ones(2, 3).t())"});
  table.add(new_from<unfilled>,
            {"new_empty", "input, size", kCreates, kMethod,
             "As empty, with the input's dtype and device.", "arange(3).new_empty(2, 2)"});
  table.add(empty_strided, {"empty_strided", "size, stride", kCreates, kFunction,
                            "As empty, with any strides and just enough storage for them.",
                            "empty_strided((2, 3), (1, 4))"});
  table.add(
      [](const Tensor& model, IntSpan size, IntSpan stride, const TensorOptions& options) {
        return empty_strided(size, stride, options.like(model));
      },
      {"new_empty_strided", "input, size, stride", kCreates, kMethod,
       "As empty_strided, with the input's dtype and device.",
       "arange(3).new_empty_strided((2, 2), (1, 2))"});

  table.add([](IntSpan size, Scalar value, const TensorOptions& options,
               Destination into) { return full(contiguous_layout(size), value, options, into); },
            {"full", "size, fill_value", kCreates, kFunction | kOut,
             "Holds one value, which also decides the dtype.", "full((2, 2), 7)"});
  table.add(
      [](const Tensor& model, Scalar value, Format format, const TensorOptions& options) {
        return full(layout_of(model, format), value, options.like(model));
      },
      {"full_like", "input, fill_value, *, memory_format=None", kCreates, kFunction,
       "One value, with the input's sizes, dtype and order in memory.", "full_like(ones(2), 7)"});
  table.add(
      [](const Tensor& model, IntSpan size, Scalar value, const TensorOptions& options) {
        return full(contiguous_layout(size), value, options.like(model));
      },
      {"new_full", "input, size, fill_value", kCreates, kMethod,
       "One value, with the input's dtype and device.", "ones(2).new_full((3,), 7)"});
}

void declare_sequences(OpTable& table) {
  table
      .add([](Scalar end, const TensorOptions& options,
              Destination into) { return arange(0, end, 1, options, into); },
           {"arange", "end", kCreates, kFunction | kOut,
            "Counts from start up to, but without, end.", "arange(2, 11, 3)"})
      .overload(arange, "start, end, step=1");
  table.add(spaced,
            {"linspace", "start, end, steps", kCreates, kFunction | kOut,
             "Spaces numbers evenly from start to end, both included.", "linspace(0, 1, 5)"});
  table.add(
      [](const Operand& start, const Operand& end, int64_t steps, double base,
         const TensorOptions& options, Destination into) {
        return logspace(end_point(start), end_point(end), steps, base, options, into);
      },
      {"logspace", "start, end, steps, base=10.0", kCreates, kFunction | kOut,
       "base to the powers that linspace gives.", "logspace(0, 3, 4, base=2)"});
  table
      .add([](int64_t size, const TensorOptions& options,
              Destination into) { return eye(size, size, options, into); },
           {"eye", "n: SymInt", kCreates, kFunction | kOut, "A matrix with ones on its diagonal.",
            "eye(2, 3)"})
      .overload([](int64_t rows, int64_t columns, const TensorOptions& options,
                   Destination into) { return eye(rows, columns, options, into); },
                "n: SymInt, m: SymInt");
}

}  // namespace

void declare_creation_ops(OpTable& table) {
  table.start_family("Create");
  declare_constants(table);
  declare_sequences(table);
}

}  // namespace tsh::interp
