// NumPy's functions that copy elements: into a new array, and into one that exists.

#include <algorithm>
#include <array>
#include <vector>

#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/indexing.h"
#include "interp/library/numpy/numpy.h"
#include "interp/library/numpy/views.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"
#include "runtime/base/missing_feature.h"
#include "runtime/ops/join.h"
#include "runtime/ops/rearrange.h"

namespace tsh::interp::numpy {
namespace {

Value copy_array(const Bound& args) {
  const Ref<Array> array = as_array(args[0]);
  return copy_of(*array, to_order(args[1]), array->dtype());
}

Value as_type(const Bound& args) {
  const Array& array = args[0].as<Array>();
  const Dtype dtype = to_dtype(args[1]);
  const Order order = to_order(args[2]);
  const bool by_rows = order != Order::kFortran && is_contiguous(array.layout());
  const bool by_columns = order != Order::kC && is_fortran(array.layout());
  if (!truthy(args[3]) && dtype == array.dtype() &&
      (order == Order::kKeep || by_rows || by_columns))
    return args[0];
  return copy_of(array, order, dtype, truthy(args[3]) ? StepKind::kCopy : StepKind::kForcedCopy);
}

std::vector<Ref<Array>> arrays_in(const Value& sequence) {
  std::vector<Ref<Array>> arrays;
  for (const Value& item : Each::to_keep(sequence)) arrays.push_back(as_array(item));
  if (arrays.empty()) throw ValueError("{} needs at least one array", context.operation.name);
  return arrays;
}

// The order in memory of the axes of a concatenation, found by an insertion sort. It is C order,
// except that two axes change places if every array with more than one element along both agrees.
DimVector joined_axes(std::span<const Ref<Array>> arrays) {
  const auto lies_outside = [&](int64_t axis, int64_t other) {
    std::optional<bool> verdict;
    for (const Ref<Array>& array : arrays) {
      const IntSpan strides = array->layout().strides();
      if (array->sizes()[axis] != 1 && array->sizes()[other] != 1)
        verdict = verdict.value_or(true) && std::abs(strides[axis]) > std::abs(strides[other]);
    }
    return verdict;
  };
  DimVector axes;
  for (int next = 0; next < arrays[0]->rank(); ++next) {
    int place = next;
    for (int outer = next - 1; outer >= 0; --outer) {
      const std::optional<bool> verdict = lies_outside(next, axes[outer]);
      if (verdict == false) break;
      if (verdict) place = outer;
    }
    axes.push_back(next);
    std::rotate(axes.begin() + place, axes.end() - 1, axes.end());
  }
  return axes;
}

Value joined(std::span<const Ref<Array>> arrays, const Value& along) {
  const Array& first = *arrays[0];
  if (first.rank() == 0) throw ValueError("0-d arrays cannot be concatenated\nhelp: use np.stack");
  const int axis = to_axis(along, first.rank());
  Dtype dtype = first.dtype();
  for (const Ref<Array>& array : arrays) {
    DimVector sizes = array->sizes();
    if (array->rank() == first.rank()) sizes[axis] = first.sizes()[axis];
    if (!same(sizes, first.sizes())) {
      throw ValueError("the shapes {} and {} may differ only along axis {}",
                       tuple_text(first.sizes()), tuple_text(array->sizes()), axis);
    }
    dtype = promote(dtype, array->dtype());
  }
  std::vector<Tensor> parts;
  for (const Ref<Array>& array : arrays) parts.push_back(values_of(*array, dtype));
  const Tensor all = cat(parts, axis);
  return array_of(all, dense_layout(all.sizes(), joined_axes(arrays)), dtype, StepKind::kJoin,
                  &first);
}

Value concatenate(const Bound& args) {
  std::vector<Ref<Array>> arrays = arrays_in(args[0]);
  if (!args[1].is_none()) return joined(arrays, args[1]);
  for (Ref<Array>& array : arrays) array = reshaped(*array, DimVector{array->numel()});
  return joined(arrays, Value::integer(0));
}

Value stack_arrays(const Bound& args) {
  std::vector<Ref<Array>> arrays = arrays_in(args[0]);
  const DimVector sizes = arrays[0]->sizes();
  for (Ref<Array>& array : arrays) {
    if (!same(array->sizes(), sizes)) {
      throw ValueError("stack needs arrays of one shape, but got {} and {}", tuple_text(sizes),
                       tuple_text(array->sizes()));
    }
    array = with_new_axes(*array, args[1]);
  }
  return joined(arrays, args[1]);
}

// A shift and an axis are each one number or a sequence, and broadcast to pairs.
Ref<Array> rolled(const Array& array, const Value& shift, const Value& axis) {
  DimVector axes = to_ints(axis);
  for (int64_t& one : axes) one = to_axis(Value::integer(one), array.rank());
  const Ref<Array> shifts = as_array(shift);
  if (shifts->rank() > 1)
    throw ValueError("the shifts must be one sequence, not of the shape {}",
                     tuple_text(shifts->sizes()));
  const Ref<Array> flat = reshaped(*shifts, DimVector{shifts->numel()});
  const int64_t pairs = broadcast_shapes(flat->sizes(), DimVector{std::ssize(axes)})[0];
  Tensor values = values_of(array);
  for (int64_t i = 0; i < pairs && array.numel() > 0; ++i) {
    const int64_t along = axes[i % axes.size()];
    const int64_t steps = to_truncated_int(read_items(*flat, Value::integer(i % flat->numel())));
    values = roll(values, DimVector{steps % array.sizes()[along]}, DimVector{along});
  }
  return array_of(values, copy_layout(array.layout(), Order::kKeep), array.dtype(), StepKind::kCopy,
                  &array);
}

// Without an axis, the result is a view of the rolled flat copy, as in NumPy.
Value roll_array(const Bound& args) {
  const Ref<Array> array = as_array(args[0]);
  if (!args[2].is_none()) return rolled(*array, args[1], args[2]);
  const Ref<Array> flat = reshaped(*array, DimVector{array->numel()});
  return reshaped(*rolled(*flat, args[1], Value::integer(0)), array->sizes());
}

Value fill_array(const Bound& args) {
  const Array& array = args[0].as<Array>();
  const Ref<Array> value = as_array(args[1], array.dtype());
  if (value->rank() > 0)
    throw ValueError("fill takes one number\nhelp: to write several, assign them: a[...] = values");
  store(array, value->memory());
  return Value::none();
}

Value copy_to(const Bound& args) {
  if (!is_array(args[0]))
    throw TypeError("copyto writes to an array, not to {}", describe_type(args[0]));
  const Array& array = args[0].as<Array>();
  const std::optional<Scalar> number = python_number_in(args[1]);
  const Ref<Array> source =
      number ? as_array(args[1], promote_with_number(array.dtype(), default_dtype(*number)))
             : as_array(args[1]);
  const std::string& casting = text_argument(args[2], "casting");
  if (casting != "same_kind" && casting != "unsafe")
    throw MissingFeature<kValueError>("tensorsh leaves out casting={}", repr(args[2]));
  require_writeable(array);
  if (casting != "unsafe" && !can_store(source->dtype(), array.dtype())) {
    throw TypeError("copyto would turn {} into {}\nhelp: pass casting='unsafe'",
                    name_of(source->dtype()), name_of(array.dtype()));
  }
  store(array, values_of(*source));
  return Value::none();
}

constexpr auto kCopies = std::to_array<Definition>({
    {Form::kFunction, "copy", "a, order='K'", copy_array},
    {Form::kMethod, "copy", "self, order='C'", copy_array},
    {Form::kMethod, "astype", "self, dtype, order='K', *, copy=True", as_type},
    {Form::kFunction, "concatenate", "arrays, axis=0", concatenate},
    {Form::kFunction, "stack", "arrays, axis=0", stack_arrays},
    {Form::kFunction, "roll", "a, shift, axis=None", roll_array},
    {Form::kMethod, "fill", "self, value", fill_array},
    {Form::kFunction, "copyto", "dst, src, casting='same_kind'", copy_to},
});

}  // namespace

Definitions copy_functions() { return kCopies; }

}  // namespace tsh::interp::numpy
