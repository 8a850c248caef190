#include "interp/library/files/functions.h"

#include "interp/library/torch/op_variant.h"

namespace tsh::interp {

const Module& file_functions() {
  static const Module& functions = *[] {
    auto& module = make_immortal<Module>("files");
    for_each_variant(kBare, [&](Symbol name, Ref<OpVariant> function) {
      module.define(name.text(), std::move(function));
    });
    return &module;
  }();
  return functions;
}

}  // namespace tsh::interp
