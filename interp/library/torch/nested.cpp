#include "interp/library/torch/nested.h"

#include "interp/library/torch/convert.h"
#include "interp/library/torch/numpy_values.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "kernels/common/interrupt.h"
#include "runtime/base/error.h"
#include "runtime/core/promotion.h"
#include "runtime/core/transfer.h"
#include "runtime/ops/copy.h"

namespace tsh::interp {
namespace {

bool is_sequence(const Value& value) {
  return sequence_items(value) || is_range(value) || is_numpy_array(value);
}

// The first item at each level sets the sizes.
DimVector sizes_of(Value data) {
  DimVector sizes;
  while (is_sequence(data)) {
    if (sizes.size() == kMaxRank)
      throw ValueError("the lists nest deeper than the limit of {} dimensions", kMaxRank);
    sizes.push_back(length(data));
    if (length(data) == 0) break;
    data = get_item(data, Value::integer(0));
  }
  return sizes;
}

class Flattener {
 public:
  Flattener(const Value& data, const TensorOptions& options)
      : options_(options), sizes_(sizes_of(data)) {
    check_item_count(element_count(sizes_));
    if (element_count(sizes_) > 0) add(data, 0);
  }

  Tensor tensor() const {
    const Dtype natural = values_.empty() ? context.default_float_dtype : dtype_;
    return from_values(sizes_, values_, options_.dtype.value_or(natural),
                       options_.device_or_default());
  }

 private:
  void add(const Value& data, size_t dim) {
    if (dim == sizes_.size()) return add_element(data);
    if (!is_sequence(data) && !(is_tensor(data) && as_tensor(data).rank() > 0)) {
      refuse_if_opaque(data);
      throw TypeError("expected a list of {} items at dim {}, like the first, but got {}",
                      sizes_[dim], dim, type_name(data));
    }
    if (length(data) != sizes_[dim]) {
      throw ValueError(
          "the lists are ragged: dim {} has {} items in the first and {} in another\nhelp: pad "
          "them to one length",
          dim, sizes_[dim], length(data));
    }
    for (const Value& item : Each(data)) add(item, dim + 1);
  }

  void add_element(const Value& element) {
    if (const std::optional<Element> scalar = numpy_scalar_in(element))
      return add_number(scalar->number(), scalar->dtype);
    if (is_scalar(element)) {
      const Scalar number = as_scalar(element);
      if (number.is_complex() && options_.dtype && !is_complex(*options_.dtype)) {
        throw TypeError("a list for a tensor of {} cannot hold {}\nhelp: take its .real",
                        name_of(*options_.dtype), number.text());
      }
      return add_number(number, number.natural_dtype());
    }
    if (is_tensor(element)) {
      const Tensor tensor = as_tensor(element);
      if (tensor.numel() == 1 && is_floating(tensor.dtype()) &&
          !is_inexact(options_.dtype.value_or(tensor.dtype()))) {
        throw TypeError(
            "a list for a tensor of {} cannot hold one of {}\nhelp: convert it with .long()",
            name_of(*options_.dtype), name_of(tensor.dtype()));
      }
      if (tensor.numel() == 1) return add_number(item(tensor), tensor.dtype());
      const bool wants_floats =
          is_floating(options_.dtype.value_or(promote_types(dtype_, tensor.dtype())));
      throw Error(wants_floats ? kValueError : kTypeError,
                  fmt::format("a list may hold tensors of one element, but one has sizes {}\nhelp: "
                              "use stack to join tensors",
                              tuple_text(tensor.sizes())));
    }
    refuse_if_opaque(element);
    throw TypeError(
        "expected a number at depth {}, but got {}\na tensor is made of numbers in evenly nested "
        "lists",
        sizes_.size(), type_name(element));
  }

  void add_number(Scalar number, Dtype dtype) {
    dtype_ = values_.empty() ? dtype : promote_types(dtype_, dtype);
    values_.push_back(number);
  }

  TensorOptions options_;
  DimVector sizes_;
  std::vector<Scalar> values_;
  Dtype dtype_ = Dtype::kBool;
};

Value lists_from(const Tensor& host, DimVector& index, int dim) {
  if (dim == host.rank()) return to_value(element_at(host, index));
  kernels::throw_if_interrupted();
  std::vector<Value> items;
  items.reserve(host.size(dim));
  for (index[dim] = 0; index[dim] < host.size(dim); ++index[dim])
    items.push_back(lists_from(host, index, dim + 1));
  return make_list(std::move(items));
}

}  // namespace

Tensor from_nested_lists(const Value& data, const TensorOptions& options) {
  return Flattener(data, options).tensor();
}

Value to_nested_lists(const Tensor& tensor) {
  require_strided(tensor, IfSparse::kChecked);
  // Even an empty tensor needs a list for each index before its first empty dimension.
  const IntSpan sizes = tensor.sizes();
  check_item_count(element_count({sizes.begin(), std::ranges::find(sizes, 0)}));
  DimVector index(tensor.rank(), 0);
  return lists_from(on_host(tensor), index, 0);
}

}  // namespace tsh::interp
