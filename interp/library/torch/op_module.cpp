#include "interp/library/torch/op_module.h"

#include <algorithm>

#include "interp/library/torch/op_variant.h"

namespace tsh::interp {

Value OpModule::find(Symbol name) const {
  if (Value defined = Module::find(name); defined.present()) return defined;
  if (const Value* known = variants_.find(name)) return *known;
  const Ref<OpVariant> variant = make_variant(name, forms_);
  return variants_[name] = variant ? Value(variant) : Value();
}

std::vector<std::string_view> OpModule::names() const {
  std::vector<std::string_view> all = variant_names(forms_);
  std::ranges::copy(Module::names(), std::back_inserter(all));
  return all;
}

}  // namespace tsh::interp
