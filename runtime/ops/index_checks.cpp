#include "runtime/ops/index_checks.h"

#include "runtime/ops/creation.h"

namespace tsh {

void check_index(const Tensor& input, const Tensor& index, IndexDtypes width,
                 const ErrorClass& error) {
  common_device(std::array{&input, &index});
  if (index.dtype() == Dtype::kInt64 ||
      (index.dtype() == Dtype::kInt32 && width == IndexDtypes::kInt64OrInt32))
    return;
  throw Error(error, fmt::format("{} needs an int64 index, not {}\nhelp: convert with .long()",
                                 context.operation.name, name_of(index.dtype())));
}

void check_source_dtype(const Tensor& input, const Tensor& source) {
  if (source.dtype() == input.dtype()) return;
  throw RuntimeError("{} does not convert {} to {}\nhelp: use source.to({})",
                     context.operation.name, name_of(source.dtype()), name_of(input.dtype()),
                     name_of(input.dtype()));
}

Layout at_least_vector(Layout layout) {
  if (layout.rank() == 0) layout.push_back(1, 0);
  return layout;
}

Tensor number_like(const Tensor& input, Scalar value) {
  value.checked(input.dtype());
  return full({}, value, {input.dtype(), Device::kCpu});
}

}  // namespace tsh
