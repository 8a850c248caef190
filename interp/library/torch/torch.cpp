#include "interp/library/torch/torch.h"

#include <limits>
#include <numbers>

#include "interp/library/torch/autograd_module.h"
#include "interp/library/torch/generator_object.h"
#include "interp/library/torch/missing.h"
#include "interp/library/torch/op_module.h"
#include "interp/library/torch/storage_object.h"
#include "interp/library/torch/tuples.h"
#include "interp/library/torch/typed_tensors.h"
#include "interp/values/tensor_protocol.h"
#include "runtime/base/error.h"

namespace tsh::interp {
namespace {

Value broadcast_shapes(const Bound& args) {
  DimVector sizes;
  for (const Value& shape : args.rest.positional) {
    if (!Parameter<IntOrInts>::accepts(shape)) {
      throw RuntimeError(
          "broadcast_shapes needs tuples of ints, not {}\nhelp: for a tensor, pass x.shape",
          type_name(shape));
    }
    sizes = broadcast_sizes(sizes, Parameter<IntOrInts>::from({&shape, 1}));
  }
  element_count(sizes);  // Raises if a size is negative or their product overflows.
  return make_size(sizes);
}

const Module& make_torch_module() {
  Module& torch = make_immortal<OpModule>("torch", kFunction | kFunctionInPlace);
  define_descriptors(torch);
  define_autograd(torch);
  define_dtype_limits(torch);
  torch.define_functions({{"broadcast_shapes", "*shapes", broadcast_shapes}});
  for (const Type* type : std::initializer_list<const Type*>{
           &tensor_type(), &size_type(), &untyped_storage_type(), &random_generator_type()}) {
    torch.define(type->name(), Value(*type));
  }
  torch.define("cuda", make_cuda_module());
  torch.define("sparse", make_sparse_module());
  define_typed_tensors(torch);
  torch.define("testing", make_testing_module());
  torch.define("inf", Value::real(std::numeric_limits<double>::infinity()));
  torch.define("nan", Value::real(std::numeric_limits<double>::quiet_NaN()));
  torch.define("pi", Value::real(std::numbers::pi));
  torch.define("e", Value::real(std::numbers::e));
  torch.define("newaxis", Value::none());
  torch.define("__version__", make_torch_version());
  torch.why_left_out = why_left_out_of_module;
  return torch;
}

}  // namespace

const Module& torch_module() {
  static const Module& torch = make_torch_module();
  return torch;
}

const Module& file_functions() {
  static const Module& functions = make_immortal<OpModule>("files", kBare);
  return functions;
}

void use_default_device(std::string_view name) {
  context.default_device = usable_device(make_str(std::string(name)));
  context.unprinted_device = context.default_device;
}

void reset_torch_settings() {
  context.print_options = {};
  context.grad_enabled = true;
  context.inference_mode = false;
  context.default_float_dtype = Dtype::kFloat32;
  context.default_device = Device::kCpu;
  context.unprinted_device = Device::kCpu;
  forget_seed();
  restart_storage_labels();
}

}  // namespace tsh::interp
