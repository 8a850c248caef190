#include "interp/syntax/symbol.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <vector>

namespace tsh::interp {
namespace {

struct SymbolTable {
  std::pmr::monotonic_buffer_resource arena;
  std::vector<std::string_view> texts{""};
  std::pmr::unordered_map<std::string_view, uint32_t> ids{{{"", 0}}, 1024, &arena};
};

// Never destroyed, as freeing it would only slow the exit.
SymbolTable& symbol_table() {
  static SymbolTable& table = *new SymbolTable();
  return table;
}

}  // namespace

Symbol::Symbol(std::string_view text) {
  auto& [arena, texts, ids] = symbol_table();
  if (const auto found = ids.find(text); found != ids.end()) {
    id_ = found->second;
    return;
  }
  id_ = static_cast<uint32_t>(texts.size());
  auto* copy = static_cast<char*>(arena.allocate(text.size() + 1, 1));
  *std::ranges::copy(text, copy).out = '\0';
  ids.emplace(texts.emplace_back(copy, text.size()), id_);
}

std::string_view Symbol::text() const { return symbol_table().texts[id_]; }

}  // namespace tsh::interp
