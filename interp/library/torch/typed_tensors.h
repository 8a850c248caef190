#pragma once

// The older way to name a dtype and a device: torch.FloatTensor and the like.

#include <string>

#include "interp/library/torch/convert.h"
#include "runtime/ops/creation.h"

namespace tsh::interp {

// `torch` must have its cuda and sparse modules already.
void define_typed_tensors(Module& torch);

// PyTorch's legacy_tensor_ctor, which takes sizes, nested lists, a storage or a tensor to alias.
// `fixed` is empty for torch.Tensor(…), which uses the defaults and aliases a tensor of any dtype.
Value construct_tensor(std::string_view name, const Arguments& arguments,
                       const TensorOptions& fixed);

// What x.type() says, such as "torch.cuda.LongTensor".
std::string type_text(const Tensor& tensor);
// What a dtype, one of these classes, or the name of one stands for.
TensorOptions options_of_type(const Value& type);

}  // namespace tsh::interp
