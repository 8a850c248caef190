#include "interp/library/numpy/array.h"

#include <algorithm>
#include <utility>

#include "interp/library/numpy/scalar.h"
#include "interp/values/protocol.h"
#include "runtime/core/facts.h"
#include "runtime/core/transfer.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/rearrange.h"

namespace tsh::interp::numpy {
namespace {

constexpr ErrorClass kAxisError = {"AxisError", &kValueError};
constexpr OpInfo kStore = for_any_dtype(
    {"assignment",
     "",
     {.effect = Effect::kCopy, .refuses = Refuses::kNothing, .allows_expanded = true}});

Layout turned_forwards(Layout layout) {
  const bool has_elements = !layout.empty();
  for (int d = 0; d < layout.rank(); ++d) {
    if (layout.stride(d) >= 0) continue;
    if (has_elements)
      layout.offset = checked_add(layout.offset, checked_mul(layout.size(d) - 1, layout.stride(d)));
    layout.strides()[d] = checked_mul(layout.stride(d), -1);
  }
  if (layout.offset < 0 && has_elements) {
    throw RuntimeError("these strides reach {} elements before the start of the memory",
                       -layout.offset);
  }
  layout.offset = std::max<int64_t>(layout.offset, 0);
  return layout;
}

// A view of a view has the first one's base, unless that is no array.
Value base_for_view_of(const Array& array) {
  return is_array(array.base()) ? array.base() : Value(array);
}

}  // namespace

Array::Array(const Tensor& memory, Layout layout, Value base)
    : memory_(to_value(memory)), layout_(std::move(layout)), base_(std::move(base)) {
  Step::Facts& facts = memory.provenance().facts;
  facts.is_array = true;
  for (int d = 0; d < rank(); ++d) facts.reversed[d] = layout_.stride(d) < 0;
  memory.impl().counter->inference = Inference::kNo;
  memory.storage().resizable = false;
}

const Type& Array::type() const { return array_type(); }

// The base is left out: it lies on the same storage, so reports would list that storage twice.
void Array::traverse(const ReferenceVisitor& visit) const {
  visit({Reference::Via::kContent, memory_});
}

DimVector Array::reversed_axes() const {
  DimVector axes;
  for (int d = 0; d < rank(); ++d) {
    if (layout_.stride(d) < 0 && layout_.size(d) > 1) axes.push_back(d);
  }
  return axes;
}

Ref<Array> owner_of(const Tensor& fresh) {
  // NumPy gives a new array without elements no strides.
  if (fresh.numel() == 0) {
    std::ranges::fill(fresh.impl().layout.strides(), 0);
    fresh.provenance().facts.layout = fresh.layout();
  }
  return make_ref<Array>(fresh, fresh.layout(), Value::none());
}

Ref<Array> array_of(const Tensor& values, Layout layout, Dtype dtype, StepKind kind,
                    const Array* source) {
  const Tensor broadcast = broadcast_values(values, layout.sizes());
  const Tensor copy = copy_as(broadcast, std::move(layout), dtype);
  if (source == nullptr) {
    record_step(copy, StepKind::kNew, nullptr);
  } else {
    const Tensor origin = source->memory();
    record_step(copy, kind, &origin);
  }
  note_if_hidden_copy(copy);
  return owner_of(copy);
}

Ref<Array> copy_of(const Array& array, Order order, Dtype dtype, StepKind kind) {
  return array_of(values_of(array), copy_layout(array.layout(), order), dtype, kind, &array);
}

Ref<Array> view_of(const Array& array, Layout layout, std::optional<Dtype> dtype,
                   const Value& base) {
  const Tensor memory =
      make_view(array.memory(), turned_forwards(layout), dtype.value_or(array.dtype()), {});
  auto view =
      make_ref<Array>(memory, std::move(layout), base.present() ? base : base_for_view_of(array));
  view->is_writeable = array.is_writeable;
  return view;
}

Tensor values_of(const Array& array, std::optional<Dtype> dtype) {
  const DimVector reversed = array.reversed_axes();
  return as_dtype(reversed.empty() ? array.memory() : flip(array.memory(), reversed),
                  dtype.value_or(array.dtype()));
}

Tensor values_to_save(const Array& array) {
  const Tensor values = values_of(array);
  return array.reversed_axes().empty() ? values : clone(values, MemoryFormat::kContiguous);
}

Value scalar_or_array(Ref<Array> array) {
  if (array->rank() > 0) return array;
  return make_scalar(Element::load(array->memory().checked_view().data, array->dtype()));
}

void require_writeable(const Array& array) {
  if (array.is_writeable) return;
  throw ValueError(
      Diagnostic({fmt::format("{} cannot write to a read-only array", context.operation.name),
                  fact_from("it comes", "made", array.memory().provenance().facts.site)},
                 "write to a .copy() of it"));
}

void store(const Array& array, const Tensor& values) {
  require_writeable(array);
  const Tensor destination = array.memory();
  Tensor source = broadcast_values(values, array.sizes());
  if (const DimVector reversed = array.reversed_axes(); !reversed.empty()) {
    source = flip(source, reversed);
  } else if (source.shares_storage(destination)) {
    source = snapshot(source);
  }
  OpScope op(kStore, {&source});
  write_in_place(destination, op.write(), [](const WriteGate& gate) {
    copy_elements(gate.backend(), gate.output(), gate.input(0));
  });
}

Tensor broadcast_values(const Tensor& values, IntSpan sizes) {
  Layout layout = values.layout();
  while (layout.rank() > std::ssize(sizes) && layout.size(0) == 1) layout.erase(0);
  if (!broadcasts_to(layout.sizes(), sizes)) {
    throw ValueError("values of shape {} do not broadcast to the shape {}",
                     tuple_text(values.sizes()), tuple_text(sizes));
  }
  return make_view(values, broadcast_layout(layout, sizes));
}

int to_axis(const Value& axis, int rank) {
  const int64_t given = to_index(axis);
  if (given < -rank || given >= rank)
    throw ErrorOf<kAxisError>("axis {} is out of range for a {}-d array", given, rank);
  return static_cast<int>(given < 0 ? given + rank : given);
}

bool names_no_axis(const Value& axis) {
  const std::optional<int64_t> given = type_of(axis).index(axis);
  return given == 0 || given == -1;
}

DimVector to_ints(const Value& value) {
  if (const std::optional<int64_t> one = type_of(value).index(value)) return {*one};
  DimVector numbers;
  for (const Value& item : Each(value)) numbers.push_back(to_index(item));
  return numbers;
}

DimVector to_axes(const Value& value, int rank) {
  DimVector axes = to_ints(value);
  for (int64_t& axis : axes) axis = to_axis(Value::integer(axis), rank);
  for (const int64_t axis : axes) {
    if (std::ranges::count(axes, axis) > 1) throw ValueError("axis {} is named twice", axis);
  }
  return axes;
}

DimVector to_shape(const Value& value) {
  const DimVector sizes = to_ints(value);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    throw ValueError("the shape {} has a negative size", tuple_text(sizes));
  return sizes;
}

DimVector broadcast_shapes(IntSpan a, IntSpan b) {
  try {
    return broadcast_sizes(a, b);
  } catch (const RuntimeError& error) {
    throw ValueError("{}", error.what());
  }
}

}  // namespace tsh::interp::numpy
