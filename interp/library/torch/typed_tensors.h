#pragma once

// The older way to name a dtype and a device: torch.FloatTensor and its kin.

#include <string>

#include "interp/library/torch/convert.h"
#include "runtime/ops/creation.h"

namespace tsh::interp {

// Torch must have its cuda and sparse modules already.
void define_typed_tensors(Module& torch);

// torch.Tensor(…) and its kin, which take sizes, nested lists, a storage or a tensor to alias.
Value construct_tensor(std::string_view name, const Arguments& arguments, Dtype dtype,
                       Device device);

// What x.type() says, such as "torch.cuda.LongTensor".
std::string type_text(const Tensor& tensor);
// What a dtype, one of these classes, or the name of one stands for.
TensorOptions options_of_type(const Value& type);

}  // namespace tsh::interp
