// NumPy's functions that answer a question about arrays.

#include <array>

#include "interp/library/numpy/arithmetic.h"
#include "interp/library/numpy/conversion.h"
#include "interp/library/numpy/dtype.h"
#include "interp/library/numpy/flags.h"
#include "interp/library/numpy/numpy.h"
#include "interp/library/torch/nested.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "runtime/base/missing_feature.h"
#include "runtime/core/transfer.h"
#include "runtime/geometry/overlap.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"

namespace tsh::interp::numpy {
namespace {

Value shares_memory(const Bound& args) {
  const Tensor a = as_array(args[0])->memory();
  const Tensor b = as_array(args[1])->memory();
  if (!a.shares_storage(b)) return Value::boolean(false);
  const Answer answer = find_overlap(a.footprint(), b.footprint()).answer;
  if (answer == Answer::kUndecided) {
    throw MissingFeature<kRuntimeError>(
        "whether these arrays share memory is undecided: the search ran past its budget");
  }
  return Value::boolean(answer == Answer::kYes);
}

// By their first and last bytes alone.
Value may_share_memory(const Bound& args) {
  const Tensor a = as_array(args[0])->memory();
  const Tensor b = as_array(args[1])->memory();
  const auto starts_before_end = [](const Tensor& one, const Tensor& other) {
    return one.offset() * one.element_size() < other.impl().bytes_needed;
  };
  return Value::boolean(a.shares_storage(b) && starts_before_end(a, b) && starts_before_end(b, a));
}

bool holds_everywhere(const Tensor& mask) { return !item(all(mask, {}, false)).equals(0); }

Value array_equal(const Bound& args) {
  const Ref<Array> a = as_array(args[0]);
  const Ref<Array> b = as_array(args[1]);
  return Value::boolean(
      same(a->sizes(), b->sizes()) &&
      holds_everywhere(as_array(array_comparison(CompareOp::kEqual, a, b))->memory()));
}

Value all_close(const Bound& args) {
  const Ref<Array> a = as_array(args[0]);
  const Ref<Array> b = as_array(args[1]);
  broadcast_shapes(a->sizes(), b->sizes());
  const Dtype dtype = promote(promote(a->dtype(), b->dtype()), Dtype::kFloat64);
  return Value::boolean(allclose(values_of(*a, dtype), values_of(*b, dtype), to_double(args[2]),
                                 to_double(args[3]), truthy(args[4])));
}

Value one_item(const Bound& args) {
  const Array& array = args[0].as<Array>();
  const std::span given = args.rest.positional;
  if (given.empty() && array.numel() != 1) {
    throw ValueError("an array of the shape {} is not one number\nhelp: index it, or use tolist()",
                     tuple_text(array.sizes()));
  }
  const Value index = given.size() == 1 ? given[0] : make_tuple({given.begin(), given.end()});
  const bool is_flat = given.empty() || !index.is(Kind::kTuple);
  const Tensor values =
      is_flat ? reshape(values_of(array), DimVector{array.numel()}) : values_of(array);
  DimVector position = given.empty() ? DimVector{0} : to_ints(index);
  if (std::ssize(position) != values.rank())
    throw ValueError("item needs one index, or one for each of {} axes", values.rank());
  for (int d = 0; d < values.rank(); ++d) position[d] = wrap_index(position[d], values.size(d), d);
  return to_value(element_at(values, position));
}

constexpr auto kInspection = std::to_array<Definition>({
    {Form::kFunction, "shares_memory", "a, b, /", shares_memory},
    {Form::kFunction, "may_share_memory", "a, b, /", may_share_memory},
    {Form::kFunction, "array_equal", "a1, a2", array_equal},
    {Form::kFunction, "allclose", "a, b, rtol=1e-05, atol=1e-08, equal_nan=False", all_close},
    {Form::kMethod, "item", "self, *index", one_item},
    {Form::kMethod, "tolist", "self",
     [](const Bound& args) { return to_nested_lists(values_of(args[0].as<Array>())); }},
    {Form::kMethod, "setflags", "self, write=None",
     [](const Bound& args) {
       if (!args[1].is_none()) set_writeable(args[0].as<Array>(), truthy(args[1]));
       return Value::none();
     }},
});

}  // namespace

Definitions inspection_functions() { return kInspection; }

}  // namespace tsh::interp::numpy
