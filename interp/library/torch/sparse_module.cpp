#include "interp/library/torch/convert.h"
#include "interp/library/torch/torch.h"
#include "runtime/base/error.h"
#include "runtime/ops/sparse_ops.h"

namespace tsh::interp {
namespace {

template <typename T>
auto argument(const Value& value, std::string_view name) {
  if (!Parameter<T>::accepts(value)) {
    throw TypeError("{}() needs {} for {}, but got {}", context.operation.name,
                    Parameter<T>::kExpected, name, type_name(value));
  }
  return Parameter<T>::from({&value, 1});
}

Value multiply(const Bound& args) {
  begin_operation("sparse.mm");
  return to_value(
      sparse::mm(argument<Tensor>(args[0], "sparse"), argument<Tensor>(args[1], "dense")));
}

Value add_up(const Bound& args) {
  begin_operation("sparse.sum");
  return to_value(sparse::sum(argument<Tensor>(args[0], "input"),
                              argument<ReducedDims>(args[1], "dim"),
                              argument<std::optional<Dtype>>(args[2], "dtype")));
}

}  // namespace

Ref<Module> make_sparse_module() {
  auto module = make_ref<Module>("torch.sparse");
  module->define_functions({
      {"mm", "sparse, dense", multiply},
      {"sum", "input, dim=None, dtype=None", add_up},
  });
  return module;
}

}  // namespace tsh::interp
