#include "interp/library/files/functions.h"

#include "interp/library/torch/spelling.h"

namespace tsh::interp {

const Module& file_functions() {
  static const Module& functions = *[] {
    auto& module = make_immortal<Module>("files");
    for_each_spelling(kBare, [&](Symbol name, Ref<Spelling> function) {
      module.define(name.text(), std::move(function));
    });
    return &module;
  }();
  return functions;
}

}  // namespace tsh::interp
