#include "interp/library/numpy/views.h"

#include <algorithm>
#include <array>

#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/indexing.h"
#include "interp/library/numpy/numpy.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "runtime/base/missing_feature.h"
#include "runtime/geometry/view_layout.h"
#include "runtime/ops/reshape.h"

namespace tsh::interp::numpy {
namespace {

// What the result of as_strided has for its base.
struct StridedSource final : Object {
  explicit StridedSource(Value array) : base(std::move(array)) {}
  const Type& type() const override;

  const Value base;
};

struct StridedSourceType final : Type {
  StridedSourceType() : Type("numpy.lib.DummyArray") {}
  Value get_property(const Value& self, Symbol name) const override {
    return name.text() == "base" ? self.as<StridedSource>().base : Value();
  }
};

const Type& StridedSource::type() const { return the_type<StridedSourceType>(); }

Ref<Array> read_only(Ref<Array> array) {
  array->is_writeable = false;
  return array;
}

// A method's `a.reshape(2, 3)` or `a.reshape((2, 3))`.
Value one_or_spread(std::span<const Value> given) {
  return given.size() == 1 ? given[0] : make_tuple({given.begin(), given.end()});
}

Value transpose_array(const Value& data, const Value& order) {
  const Ref<Array> array = as_array_unless_tensor(data);
  if (order.is_none()) return view_of(*array, transposed(array->layout()));
  if (std::ssize(to_ints(order)) != array->rank()) {
    throw ValueError("the axes {} do not suit a {}-d array\nhelp: name each axis once", repr(order),
                     array->rank());
  }
  return view_of(*array, permuted(array->layout(), to_axes(order, array->rank())));
}

Value swap_axes(const Bound& args) {
  const Ref<Array> array = as_array_unless_tensor(args[0]);
  const int a = to_axis(args[1], array->rank());
  const int b = to_axis(args[2], array->rank());
  Layout layout = array->layout();
  std::swap(layout.sizes()[a], layout.sizes()[b]);
  std::swap(layout.strides()[a], layout.strides()[b]);
  return view_of(*array, std::move(layout));
}

Value move_axes(const Bound& args) {
  const Ref<Array> array = as_array_unless_tensor(args[0]);
  const DimVector source = to_axes(args[1], array->rank());
  const DimVector destination = to_axes(args[2], array->rank());
  if (source.size() != destination.size()) {
    throw ValueError("source {} and destination {} must name equally many axes", repr(args[1]),
                     repr(args[2]));
  }
  DimVector axes(array->rank(), -1);
  for (size_t i = 0; i < source.size(); ++i) axes[destination[i]] = source[i];
  for (int64_t axis = 0; axis < array->rank(); ++axis) {
    if (std::ranges::count(source, axis) == 0) *std::ranges::find(axes, -1) = axis;
  }
  return view_of(*array, permuted(array->layout(), axes));
}

// NumPy and PyTorch agree on whether a view exists, but not on the stride of an axis of size 1.
// NumPy's is the extent of the next axis, or for trailing axes the stride of the last longer one.
std::optional<Layout> reshaped_layout(const Layout& old, IntSpan sizes) {
  if (is_contiguous(old)) return Layout(contiguous_layout(sizes), old.offset);
  auto outcome = view_layout(old, sizes);
  auto* layout = std::get_if<Layout>(&outcome);
  if (layout == nullptr) return std::nullopt;
  int last = layout->rank() - 1;
  while (layout->size(last) == 1) --last;
  for (int d = layout->rank(); d-- > 0;) {
    if (layout->size(d) != 1) continue;
    layout->strides()[d] =
        d > last ? layout->stride(last) : layout->stride(d + 1) * layout->size(d + 1);
  }
  return std::move(*layout);
}

// With a -1 replaced.
DimVector shape_for(const Array& array, IntSpan sizes) {
  DimVector wanted = sizes;
  for (int64_t& size : wanted) size = std::max<int64_t>(size, -1);
  try {
    return infer_sizes(wanted, array.numel());
  } catch (const RuntimeError& error) {
    throw ValueError("{}", error.what());
  }
}

Value reshape_array(const Value& data, const Value& shape, const Value& order, const Value& copy) {
  Ref<Array> array = as_array_unless_tensor(data);
  const DimVector sizes = to_ints(shape);
  const Order chosen = resolve_order(to_order(order), array->layout());
  if (chosen == Order::kKeep) throw ValueError("reshape takes the order 'C', 'F' or 'A', not 'K'");
  if (!copy.is_none() && truthy(copy)) array = copy_of(*array, chosen, array->dtype());
  Ref<Array> result = reshaped(*array, sizes, chosen);
  if (copy.is_none() || result->memory().shares_storage(array->memory())) return result;
  throw ValueError("copy=False, but the shape {} with strides {} has no view of the shape {}",
                   tuple_text(array->sizes()), tuple_text(array->layout().strides()),
                   tuple_text(sizes));
}

// The axes in the order in which ravel and flatten walk them.
Layout flattening_order(const Array& array, const Value& order) {
  const Layout& layout = array.layout();
  const Order chosen = resolve_order(to_order(order), layout);
  if (chosen == Order::kKeep) return permuted(layout, iteration_axes(layout.sizes(), {&layout, 1}));
  return chosen == Order::kC ? layout : transposed(layout);
}

Ref<Array> flat_copy(const Array& array, const Layout& walk, StepKind kind) {
  const Tensor values = reshape(values_of(*view_of(array, walk)), DimVector{array.numel()});
  return array_of(values, contiguous_layout(values.sizes()), array.dtype(), kind, &array);
}

Value ravel_array(const Bound& args) {
  const Ref<Array> array = as_array(args[0]);
  const Layout walk = flattening_order(*array, args[1]);
  if (!is_contiguous(walk)) return flat_copy(*array, walk, StepKind::kForcedCopy);
  return view_of(*array, {contiguous_layout(DimVector{array->numel()}), walk.offset});
}

Value squeeze_array(const Bound& args) {
  Ref<Array> array = as_array_unless_tensor(args[0]);
  if (array->rank() == 0 && names_no_axis(args[1])) return array;
  DimSet dropped;
  for (int d = 0; d < array->rank(); ++d) dropped[d] = args[1].is_none() && array->sizes()[d] == 1;
  for (const int64_t axis : args[1].is_none() ? DimVector() : to_axes(args[1], array->rank())) {
    if (array->sizes()[axis] != 1)
      throw ValueError("axis {} has size {}, so it cannot be dropped", axis, array->sizes()[axis]);
    dropped[axis] = true;
  }
  if (dropped.none()) return array;
  Layout layout = array->layout();
  for (int d = array->rank(); d-- > 0;) {
    if (dropped[d]) layout.erase(d);
  }
  return view_of(*array, std::move(layout));
}

Value flip_array(const Value& data, const Value& axes) {
  const Ref<Array> array = as_array_unless_tensor(data);
  std::vector<Value> key(array->rank(),
                         make_ref<Slice>(Value::none(), Value::none(), Value::none()));
  const Value backwards = make_ref<Slice>(Value::none(), Value::none(), Value::integer(-1));
  if (axes.is_none()) {
    std::ranges::fill(key, backwards);
  } else {
    for (const int64_t axis : to_axes(axes, array->rank())) key[axis] = backwards;
  }
  return read_items(*array, make_tuple(std::move(key)));
}

template <int Axis>
Value flip_along(const Bound& args) {
  const Ref<Array> array = as_array_unless_tensor(args[0]);
  if (array->rank() <= Axis) {
    throw ValueError("{} needs more axes than the shape {} has", context.operation.name,
                     tuple_text(array->sizes()));
  }
  return flip_array(array, Value::integer(Axis));
}

Value quarter_turns(const Bound& args) {
  const Ref<Array> array = as_array(args[0]);
  DimVector plane = {0, 1};
  if (args[2].present()) plane = to_ints(make_tuple(collect(args[2])));
  const int64_t rank = array->rank();
  const auto exists = [&](int64_t axis) { return axis >= -rank && axis < rank; };
  if (plane.size() != 2 || !std::ranges::all_of(plane, exists) ||
      (plane[0] - plane[1]) % rank == 0) {
    throw ValueError("rot90 needs two different axes of the shape {}, not {}",
                     tuple_text(array->sizes()), tuple_text(plane));
  }
  const int64_t turns = to_truncated_int(args[1]) & 3;
  std::vector<Value> reversed;
  if (turns >= 2) reversed.push_back(Value::integer(plane[0]));
  if (turns == 1 || turns == 2) reversed.push_back(Value::integer(plane[1]));
  Value flipped = flip_array(array, make_tuple(std::move(reversed)));
  if (turns % 2 == 0) return flipped;
  DimVector axes = axes_in_order(rank);
  std::swap(axes[(plane[0] + rank) % rank], axes[(plane[1] + rank) % rank]);
  return view_of(flipped.as<Array>(), permuted(flipped.as<Array>().layout(), axes));
}

Value broadcast_array(const Bound& args) {
  const Ref<Array> array = as_array(args[0]);
  const DimVector sizes = to_shape(args[1]);
  if (!broadcasts_to(array->sizes(), sizes)) {
    throw ValueError("the shape {} does not broadcast to {}", tuple_text(array->sizes()),
                     tuple_text(sizes));
  }
  Layout layout = broadcast_layout(array->layout(), sizes);
  for (int d = 0; d < layout.rank(); ++d) layout.strides()[d] *= layout.size(d) == 1 ? 0 : 1;
  return read_only(view_of(*array, std::move(layout)));
}

Value diagonal_of(const Bound& args) {
  const Ref<Array> array = as_array(args[0]);
  if (array->rank() < 2)
    throw ValueError("a diagonal needs two axes, but the shape is {}", tuple_text(array->sizes()));
  const int rows = to_axis(args[2], array->rank());
  const int columns = to_axis(args[3], array->rank());
  if (rows == columns) throw ValueError("axis1 and axis2 must differ, but both are {}", rows);
  return read_only(
      view_of(*array, diagonal_layout(array->layout(), to_index(args[1]), rows, columns)));
}

// NumPy counts in bytes, and so has layouts that no count of elements gives.
int64_t whole_elements(int64_t bytes, Dtype dtype) {
  if (bytes % element_size(dtype) == 0) return bytes / element_size(dtype);
  throw MissingFeature<kValueError>(
      "tensorsh leaves out strides and offsets that are no whole number of elements, such as {} "
      "bytes for {}",
      bytes, name_of(dtype));
}

Layout in_elements_of(Layout layout, Dtype from, Dtype to) {
  for (int64_t& stride : layout.strides())
    stride = whole_elements(checked_mul(stride, element_size(from)), to);
  layout.offset = whole_elements(checked_mul(layout.offset, element_size(from)), to);
  return layout;
}

Value view_as(const Bound& args) {
  const Array& array = args[0].as<Array>();
  const Dtype dtype = to_optional_dtype(args[1]).value_or(array.dtype());
  const int64_t width = element_size(array.dtype());
  Layout layout = array.layout();
  if (width == element_size(dtype)) return view_of(array, std::move(layout), dtype);
  const auto refuse = [&](std::string_view why) {
    return ValueError("cannot view {} as {}: {}\nastype converts the values instead",
                      name_of(array.dtype()), name_of(dtype), why);
  };
  const int last = array.rank() - 1;
  if (last < 0) throw refuse("a 0-d array has no axis to take up the change");
  if (layout.stride(last) != 1 && layout.size(last) != 1 && !layout.empty())
    throw refuse("the last axis is not contiguous");
  const int64_t bytes = layout.size(last) * width;
  if (bytes % element_size(dtype) != 0)
    throw refuse(fmt::format("the last axis has {} bytes", bytes));
  layout.erase(last);
  layout = in_elements_of(std::move(layout), array.dtype(), dtype);
  layout.push_back(bytes / element_size(dtype), 1);
  return view_of(array, std::move(layout), dtype);
}

Ref<Array> strided(const Ref<Array>& array, Layout layout, bool writeable) {
  Ref<Array> view = view_of(*array, std::move(layout), {}, make_ref<StridedSource>(array));
  view->is_writeable &= writeable;
  return view;
}

Value as_strided_array(const Bound& args) {
  const Ref<Array> array = as_array(args[0]);
  const DimVector sizes = args[1].is_none() ? DimVector(array->sizes()) : to_shape(args[1]);
  DimVector strides = is_contiguous(array->layout()) ? contiguous_layout(sizes).strides()
                                                     : array->layout().strides();
  if (!args[2].is_none()) {
    strides = to_ints(args[2]);
    for (int64_t& stride : strides) stride = whole_elements(stride, array->dtype());
  }
  if (sizes.size() != strides.size()) {
    throw ValueError("the shape {} needs {} strides, not {}", tuple_text(sizes), sizes.size(),
                     strides.size());
  }
  return strided(array, {{sizes, strides}, array->layout().offset}, truthy(args[3]));
}

Value sliding_windows(const Bound& args) {
  const Ref<Array> array = as_array(args[0]);
  const DimVector window = to_shape(args[1]);
  const DimVector axes = args[2].is_none() ? axes_in_order(array->rank()) : to_ints(args[2]);
  if (axes.size() != window.size()) {
    throw ValueError("a window of the shape {} needs {} axes, not {}\nhelp: name them with axis=",
                     tuple_text(window), window.size(), axes.size());
  }
  Layout layout = array->layout();
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = to_axis(Value::integer(axes[i]), array->rank());
    if (window[i] > layout.size(axis)) {
      throw ValueError("a window of {} does not fit axis {}, of size {}", window[i], axis,
                       layout.size(axis));
    }
    layout.sizes()[axis] -= window[i] - 1;
    layout.push_back(window[i], layout.stride(axis));
  }
  return strided(array, std::move(layout), truthy(args[3]));
}

constexpr auto kViews = std::to_array<Definition>({
    {Form::kFunction, "transpose", "a, axes=None",
     [](const Bound& args) { return transpose_array(args[0], args[1]); }},
    {Form::kMethod, "transpose", "self, *axes",
     [](const Bound& args) {
       const std::span axes = args.rest.positional;
       return transpose_array(args[0], axes.empty() ? Value::none() : one_or_spread(axes));
     }},
    {Form::kBoth, "swapaxes", "a, axis1, axis2", swap_axes},
    {Form::kFunction, "moveaxis", "a, source, destination", move_axes},
    {Form::kFunction, "reshape", "a, shape, order='C', *, copy=None",
     [](const Bound& args) { return reshape_array(args[0], args[1], args[2], args[3]); }},
    {Form::kMethod, "reshape", "self, *shape, order='C', copy=None",
     [](const Bound& args) {
       return reshape_array(args[0], one_or_spread(args.rest.positional), args[1], args[2]);
     }},
    {Form::kBoth, "ravel", "a, order='C'", ravel_array},
    {Form::kMethod, "flatten", "self, order='C'",
     [](const Bound& args) -> Value {
       const Array& array = args[0].as<Array>();
       return flat_copy(array, flattening_order(array, args[1]), StepKind::kCopy);
     }},
    {Form::kBoth, "squeeze", "a, axis=None", squeeze_array},
    {Form::kFunction, "expand_dims", "a, axis",
     [](const Bound& args) -> Value { return with_new_axes(*as_array(args[0]), args[1]); }},
    {Form::kFunction, "flip", "m, axis=None",
     [](const Bound& args) { return flip_array(args[0], args[1]); }},
    {Form::kFunction, "flipud", "m", flip_along<0>},
    {Form::kFunction, "fliplr", "m", flip_along<1>},
    {Form::kFunction, "rot90", "m, k=1, axes=", quarter_turns},
    {Form::kFunction, "broadcast_to", "array, shape", broadcast_array},
    {Form::kBoth, "diagonal", "a, offset=0, axis1=0, axis2=1", diagonal_of},
    {Form::kMethod, "view", "self, dtype=None", view_as},
});

constexpr auto kStrideTricks = std::to_array<Definition>({
    {Form::kFunction, "as_strided", "x, shape=None, strides=None, *, writeable=True",
     as_strided_array},
    {Form::kFunction, "sliding_window_view", "x, window_shape, axis=None, *, writeable=False",
     sliding_windows},
});

}  // namespace

Definitions view_functions() { return kViews; }
Definitions stride_tricks() { return kStrideTricks; }

Ref<Array> reshaped(const Array& array, IntSpan shape, Order order) {
  if (same(array.sizes(), shape)) return view_of(array, array.layout());
  const DimVector sizes = shape_for(array, shape);
  const auto in_c_order = [&](const Layout& layout) {
    return order == Order::kFortran ? transposed(layout) : layout;
  };
  const Layout wanted = in_c_order(contiguous_layout(sizes));
  if (const auto layout = reshaped_layout(in_c_order(array.layout()), wanted.sizes()))
    return view_of(array, in_c_order(*layout));
  const Ref<Array> copy = copy_of(array, order, array.dtype(), StepKind::kForcedCopy);
  return view_of(*copy, in_c_order(contiguous_layout(wanted.sizes())));
}

Ref<Array> with_new_axes(const Array& array, const Value& axes) {
  const int rank = array.rank() + static_cast<int>(to_ints(axes).size());
  DimVector sizes(rank, -1);
  for (const int64_t axis : to_axes(axes, rank)) sizes[axis] = 1;
  for (const int64_t size : array.sizes()) *std::ranges::find(sizes, -1) = size;
  return reshaped(array, sizes);
}

Ref<Array> part_of(const Array& array, int64_t part) {
  const Dtype dtype = real_dtype(array.dtype());
  Layout layout = in_elements_of(array.layout(), array.dtype(), dtype);
  layout.offset += part;
  return view_of(array, std::move(layout), dtype);
}

}  // namespace tsh::interp::numpy
