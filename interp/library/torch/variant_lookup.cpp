// Finds and lists the variants that the declarations in op_table() give rise to.

#include <map>

#include "interp/library/torch/op_variant.h"

namespace tsh::interp {
namespace {

constexpr std::array kForms = {kFunction,        kMethod, kProperty, kInPlace,
                               kFunctionInPlace, kBare,   kLayer};

}  // namespace

Ref<OpVariant> make_variant(Symbol name, Forms forms) {
  for (const Forms form : kForms) {
    std::string_view plain = name.text();
    if ((forms & form) == 0 || (is_in_place(form) && !plain.ends_with('_'))) continue;
    if (is_in_place(form)) plain.remove_suffix(1);
    if (const Op* op = op_table().find(plain, form)) return make_ref<OpVariant>(*op, name, form);
  }
  return {};
}

void for_each_variant(Forms forms, const std::function<void(Symbol, Ref<OpVariant>)>& take) {
  for (const Op& op : op_table().ops()) {
    for (const std::string_view plain : op.names()) {
      for (const Forms form : kForms) {
        if ((op.declaration.forms & forms & form) == 0) continue;
        const Symbol name = is_in_place(form) ? Symbol(std::string(plain) + '_') : Symbol(plain);
        take(name, make_ref<OpVariant>(op, name, form));
      }
    }
  }
}

const std::vector<std::string_view>& variant_names(Forms forms) {
  static auto& known = *new std::map<Forms, std::vector<std::string_view>>();
  std::vector<std::string_view>& names = known[forms];
  if (names.empty())
    for_each_variant(forms, [&](Symbol name, const Ref<OpVariant>& /*variant*/) {
      names.push_back(name.text());
    });
  return names;
}

}  // namespace tsh::interp
