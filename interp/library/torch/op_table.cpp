#include "interp/library/torch/op_table.h"

#include <stdexcept>

#include "interp/values/left_out.h"

namespace tsh::interp {
namespace {

template <typename Visitor>
void for_each_word(std::string_view words, Visitor visit) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    visit(word);
    words.remove_prefix(std::min(words.size(), word.size() + 1));
  }
}

}  // namespace

const Signature& Overload::parse() const {
  // PyTorch's parser takes NumPy's names in every function.
  constexpr auto kNumpyNames =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"dim", "axis"},
                                                                    {"keepdim", "keepdims"},
                                                                    {"input", "x"},
                                                                    {"input", "a"},
                                                                    {"input", "x1"},
                                                                    {"other", "x2"}});
  parsed = std::make_unique<Signature>(text);
  Signature& signature = *parsed;
  for (const auto& [name, alias] : kNumpyNames) signature.add_alias(name, alias);
  const size_t count =
      implementation.takes_options ? kCommonKeywords.size() : implementation.destination_count > 0;
  for (size_t i = 0; i < count; ++i) signature.add({Symbol(kCommonKeywords[i]), false, {}});
  return signature;
}

std::vector<std::string_view> Op::names() const {
  std::vector<std::string_view> all;
  for_each_word(declaration.names, [&](std::string_view name) { all.push_back(name); });
  return all;
}

const Op* OpTable::find(std::string_view name, Forms forms) const {
  for (size_t slot = std::hash<std::string_view>()(name);; ++slot) {
    const uint16_t position = by_name_[slot % by_name_.size()];
    if (position == 0) return nullptr;
    const Op& op = ops_[position - 1];
    if ((op.declaration.forms & forms) != 0 && is_among(name, op.declaration.names)) return &op;
  }
}

OpTable& OpTable::add_erased(const Implementation& implementation, const Declaration& declaration) {
  ops_.push_back({declaration, family_});
  for_each_word(declaration.names, [&](std::string_view name) {
    if (2 * ++name_count_ > by_name_.size())
      throw std::logic_error("OpTable::by_name_ is too small");
    size_t slot = std::hash<std::string_view>()(name);
    while (by_name_[slot % by_name_.size()] != 0) ++slot;
    by_name_[slot % by_name_.size()] = static_cast<uint16_t>(ops_.size());
  });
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
