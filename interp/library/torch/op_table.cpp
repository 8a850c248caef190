#include "interp/library/torch/op_table.h"

namespace tsh::interp {

const Signature& Overload::parse() const {
  // PyTorch's parser takes NumPy's names in every function.
  constexpr auto kNumpyNames =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"dim", "axis"},
                                                                    {"keepdim", "keepdims"},
                                                                    {"input", "x"},
                                                                    {"input", "a"},
                                                                    {"input", "x1"},
                                                                    {"other", "x2"}});
  Signature& signature = parsed.emplace(text);
  for (const auto& [name, alias] : kNumpyNames) signature.add_alias(name, alias);
  const size_t count =
      implementation.takes_options ? kCommonKeywords.size() : implementation.destination_count > 0;
  for (size_t i = 0; i < count; ++i) signature.add({Symbol(kCommonKeywords[i]), false, {}});
  return signature;
}

std::vector<std::string_view> Op::names() const {
  std::vector<std::string_view> all;
  for (std::string_view rest = declaration.names; !rest.empty();) {
    all.push_back(rest.substr(0, rest.find(' ')));
    rest.remove_prefix(std::min(rest.size(), all.back().size() + 1));
  }
  return all;
}

OpTable& OpTable::add_erased(const Implementation& implementation, const Declaration& declaration) {
  ops_.push_back({declaration, family_});
  return overload_erased(implementation, declaration.signature);
}

OpTable& OpTable::overload_erased(const Implementation& implementation,
                                  std::string_view signature) {
  ops_.back().overloads.push_back({signature, implementation});
  return *this;
}

const OpTable& op_table() {
  static const OpTable& table = *[] {
    auto* declared = new OpTable();
    for (const auto declare :
         {declare_creation_ops,   declare_random_ops,    declare_inspection_ops,
          declare_view_ops,       declare_copy_ops,      declare_view_copy_ops,
          declare_arranging_ops,  declare_layout_ops,    declare_write_ops,
          declare_index_ops,      declare_search_ops,    declare_pointwise_ops,
          declare_numeric_ops,    declare_reduction_ops, declare_product_ops,
          declare_statistics_ops, declare_layer_ops,     declare_loss_ops,
          declare_complex_ops,    declare_sparse_ops,    declare_autograd_ops,
          declare_file_ops,       declare_setting_ops}) {
      declare(*declared);
    }
    return declared;
  }();
  return table;
}

}  // namespace tsh::interp
