#include "interp/library/torch/convert.h"
#include "interp/library/torch/numpy_values.h"
#include "interp/library/torch/torch.h"
#include "interp/values/errors.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "runtime/core/promotion.h"
#include "runtime/core/transfer.h"
#include "runtime/geometry/index_walk.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/sparse_coo.h"

namespace tsh::interp {
namespace {

struct Tolerance {
  double relative;
  double absolute;
};

Tolerance default_tolerance(Dtype dtype) {
  if (dtype == Dtype::kFloat16) return {1e-3, 1e-5};
  if (dtype == Dtype::kBFloat16) return {1.6e-2, 1e-5};
  if (dtype == Dtype::kFloat32) return {1.3e-6, 1e-5};
  return dtype == Dtype::kFloat64 ? Tolerance{1e-7, 1e-7} : Tolerance{0, 0};
}

struct Comparison {
  std::optional<Tolerance> tolerance;
  bool equal_nan;
  bool check_device;
  bool check_dtype;
  bool check_layout;
  bool check_stride;

  // Each returns the first difference in words, or "" if there is none.
  std::string of_values(const Value& actual, const Value& expected) const;
  std::string of_tensors(const Tensor& actual, const Tensor& expected) const;
  std::string of_entries(const sparse::Parts& actual, const sparse::Parts& expected) const;
};

std::string Comparison::of_tensors(const Tensor& actual, const Tensor& expected) const {
  const auto differ = [](std::string_view what, std::string_view a, std::string_view b) {
    return fmt::format("the {} differ: {} against the expected {}", what, a, b);
  };
  if (!same(actual.sizes(), expected.sizes()))
    return differ("sizes", tuple_text(actual.sizes()), tuple_text(expected.sizes()));
  if (actual.is_sparse() != expected.is_sparse()) {
    const auto layout = [](const Tensor& tensor) {
      return tensor.is_sparse() ? "sparse_coo" : "strided";
    };
    return check_layout ? differ("layouts", layout(actual), layout(expected))
                        : of_tensors(sparse::to_dense(actual), sparse::to_dense(expected));
  }
  if (actual.is_sparse())
    return of_entries(sparse::parts_of(sparse::coalesce(actual)),
                      sparse::parts_of(sparse::coalesce(expected)));
  if (check_stride && !same(actual.strides(), expected.strides())) {
    return differ("strides", tuple_text(actual.strides()), tuple_text(expected.strides()));
  }
  if (check_device && actual.device() != expected.device())
    return differ("devices", name_of(actual.device()), name_of(expected.device()));
  if (check_dtype && actual.dtype() != expected.dtype())
    return differ("dtypes", name_of(actual.dtype()), name_of(expected.dtype()));
  if (actual.device() == Device::kMeta || expected.device() == Device::kMeta) return "";

  const Tolerance first = default_tolerance(real_dtype(actual.dtype()));
  const Tolerance second = default_tolerance(real_dtype(expected.dtype()));
  const auto [relative, absolute] =
      tolerance.value_or(first.relative > second.relative ? first : second);
  const Dtype dtype = promote_types(actual.dtype(), expected.dtype());
  const Tensor a = as_dtype(on_host(actual), dtype);
  const Tensor b = as_dtype(on_host(expected), dtype);
  const Tensor wrong = bitwise_not(isclose(a, b, relative, absolute, equal_nan));
  const int64_t count = item(sum(wrong, {}, false)).to_int();
  if (count == 0) return "";
  const DimVector index =
      index_at(item(argmax(as_dtype(wrong, Dtype::kUInt8), {}, false)).to_int(), a.sizes());
  return fmt::format(
      "{} of {} elements are not close (rtol={}, atol={})\nthe first is at {}: {} against the "
      "expected {}",
      count, a.numel(), relative, absolute, index_text(index), element_at(a, index).text(),
      element_at(b, index).text());
}

std::string Comparison::of_entries(const sparse::Parts& actual,
                                   const sparse::Parts& expected) const {
  if (!equal(on_host(actual.indices), on_host(expected.indices))) {
    return fmt::format("the entries lie at other indices: {} of them against the expected {}",
                       actual.nnz(), expected.nnz());
  }
  return of_tensors(actual.values, expected.values);
}

Tensor number_as_tensor(const Value& number) {
  const Scalar value = as_scalar(number);
  const Dtype dtype = value.is_complex()    ? Dtype::kComplex128
                      : value.is_floating() ? Dtype::kFloat64
                                            : value.natural_dtype();
  return full({}, value, {dtype, Device::kCpu});
}

std::string Comparison::of_values(const Value& actual, const Value& expected) const {
  const NestingGuard guard;
  if (is_tensor(actual) && is_tensor(expected))
    return of_tensors(as_tensor(actual), as_tensor(expected));
  if (is_numpy_array(actual) && is_numpy_array(expected))
    return of_tensors(tensor_on_array(actual), tensor_on_array(expected));
  if (is_scalar(actual) && is_scalar(expected))
    return of_tensors(number_as_tensor(actual), number_as_tensor(expected));
  if (actual.is_none() && expected.is_none()) return "";
  const bool dicts = actual.is(Kind::kDict) && expected.is(Kind::kDict);
  if (!dicts && !(sequence_items(actual) && sequence_items(expected))) {
    refuse_if_opaque(actual);
    refuse_if_opaque(expected);
    throw TypeError(
        "assert_close cannot compare {} with {}\nhelp: give two tensors, numbers, lists or dicts",
        type_name(actual), type_name(expected));
  }
  if (length(actual) != length(expected)) {
    return fmt::format("the lengths differ: {} against the expected {}", length(actual),
                       length(expected));
  }
  int64_t position = 0;
  for (const Value& entry : Each(actual)) {
    const Value key = dicts ? entry : Value::integer(position++);
    if (dicts && !contains(expected, key))
      return fmt::format("the key {} was not expected", repr(key));
    const std::string difference = of_values(get_item(actual, key), get_item(expected, key));
    if (!difference.empty()) return fmt::format("at [{}], {}", repr(key), difference);
  }
  return "";
}

Value assert_close(const Bound& args) {
  if (args[2].is_none() != args[3].is_none())
    throw ValueError("give both rtol and atol, or neither");
  Comparison comparison = {
      {}, truthy(args[4]), truthy(args[5]), truthy(args[6]), truthy(args[7]), truthy(args[8])};
  if (!args[2].is_none()) comparison.tolerance = {to_double(args[2]), to_double(args[3])};
  begin_operation("assert_close");
  const std::string difference = comparison.of_values(args[0], args[1]);
  if (difference.empty()) return Value::none();
  const Value& message = args[9];
  if (message.is_none()) throw AssertionError("{}", difference);
  throw AssertionError(
      "{}",
      str(message.is(Kind::kStr) ? message : call(message, {std::array{make_str(difference)}})));
}

}  // namespace

Ref<Module> make_testing_module() {
  auto testing = make_ref<Module>("torch.testing");
  testing->define_functions(
      {{"assert_close",
        "actual, expected, *, rtol=None, atol=None, equal_nan=False, check_device=True, "
        "check_dtype=True, check_layout=True, check_stride=False, msg=None",
        assert_close}});
  return testing;
}

}  // namespace tsh::interp
