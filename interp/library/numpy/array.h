#pragma once

// A NumPy array is a tensor on a storage that PyTorch's tensors may share, with a version counter
// of its own. The runtime's strides are never negative, so that tensor has the array's elements
// with each reversed axis turned forwards. The solver, the log of writes and the checks of saved
// tensors then need to know nothing of arrays.

#include <optional>

#include "interp/library/numpy/order.h"
#include "interp/library/torch/convert.h"
#include "interp/values/type.h"
#include "runtime/core/tensor.h"

namespace tsh::interp::numpy {

class Array final : public Object {
 public:
  // Notes in the provenance of `memory` that it stands for an array.
  Array(const Tensor& memory, Layout layout, Value base);

  const Type& type() const override;
  void traverse(const ReferenceVisitor& visit) const override;

  Tensor memory() const { return as_tensor(memory_); }
  // Strides count elements and may be negative. The offset is that of the first element.
  const Layout& layout() const { return layout_; }
  IntSpan sizes() const { return layout_.sizes(); }
  int rank() const { return layout_.rank(); }
  int64_t numel() const { return memory().numel(); }
  Dtype dtype() const { return memory().dtype(); }
  const Value& base() const { return base_; }  // None if it owns its memory.
  DimVector reversed_axes() const;             // Those of more than one element.

  bool is_writeable = true;

 private:
  Value memory_;
  Layout layout_;
  Value base_;
};

const Type& array_type();
inline bool is_array(const Value& value) { return &type_of(value) == &array_type(); }

// An array that owns `fresh`, which nothing else refers to.
Ref<Array> owner_of(const Tensor& fresh);
// A new array with a dense `layout`, to which `values` broadcast. `source` is for provenance.
Ref<Array> array_of(const Tensor& values, Layout layout, Dtype dtype, StepKind kind,
                    const Array* source);
Ref<Array> copy_of(const Array& array, Order order, Dtype dtype, StepKind kind = StepKind::kClone);

// Its base is the array that owns the memory, unless one is given.
Ref<Array> view_of(const Array& array, Layout layout, std::optional<Dtype> dtype = {},
                   const Value& base = {});

// The elements in the array's own order. It is a copy if an axis is reversed or the dtype differs.
Tensor values_of(const Array& array, std::optional<Dtype> dtype = {});
// The same, but in Fortran order only if the array itself is.
Tensor values_to_save(const Array& array);
// What NumPy returns from a computation: a scalar in place of an array without dimensions.
Value scalar_or_array(Ref<Array> array);

void require_writeable(const Array& array);
// Sets every element. As in NumPy, `values` are read first, even if they overlap the array.
void store(const Array& array, const Tensor& values);
// `values` broadcast to `sizes`, after any leading dimensions of size 1 that they have too many.
Tensor broadcast_values(const Tensor& values, IntSpan sizes);

// Counts a negative axis from the end.
int to_axis(const Value& axis, int rank);
// Whether it is 0 or -1, which some functions take even for an array without axes.
bool names_no_axis(const Value& axis);
// From an int or a sequence of them. to_axes refuses a repeat.
DimVector to_ints(const Value& value);
DimVector to_axes(const Value& value, int rank);
DimVector to_shape(const Value& value);
// As the runtime's, but with NumPy's class of error.
DimVector broadcast_shapes(IntSpan a, IntSpan b);

}  // namespace tsh::interp::numpy
