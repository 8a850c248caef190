#include "interp/syntax/symbol.h"

#include <deque>
#include <string>
#include <unordered_map>

namespace tsh::interp {
namespace {

struct SymbolTable {
  std::deque<std::string> texts{""};  // A deque never moves the strings that `ids` points into.
  std::unordered_map<std::string_view, uint32_t> ids{{"", 0}};
};

SymbolTable& symbol_table() {
  static SymbolTable table;
  return table;
}

}  // namespace

Symbol::Symbol(std::string_view text) {
  auto& [texts, ids] = symbol_table();
  if (const auto found = ids.find(text); found != ids.end()) {
    id_ = found->second;
    return;
  }
  id_ = static_cast<uint32_t>(texts.size());
  ids.emplace(texts.emplace_back(text), id_);
}

std::string_view Symbol::text() const { return symbol_table().texts[id_]; }

}  // namespace tsh::interp
