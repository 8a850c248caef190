#include "interp/library/torch/torch.h"

#include "interp/values/errors.h"
#include "interp/values/tensor_protocol.h"

namespace tsh::interp {

const Module& torch_module() {
  static const Module& torch = make_immortal<Module>("torch");
  return torch;
}

const Type& tensor_type() {
  static const Type& type = make_immortal<Type>("torch.Tensor");
  return type;
}

Value index_tensor(const Value&, std::span<const Subscript>) {
  throw NotImplementedError("tensors are not bound yet");
}

void assign_to_tensor(const Value&, std::span<const Subscript>, const Value&) {
  throw NotImplementedError("tensors are not bound yet");
}

void use_default_device(std::string_view) {
  throw NotImplementedError("tensors are not bound yet");
}
void use_stable_addresses() {}
bool addresses_are_stable() { return false; }
void reset_torch_settings() {}

}  // namespace tsh::interp
