#pragma once

#include <cstdint>
#include <vector>

#include "interp/syntax/ast.h"
#include "interp/syntax/symbol_map.h"
#include "interp/values/value.h"

namespace tsh::interp {

// The global variables of one module. A name gets its slot when it first appears, bound or not, and
// keeps it.
class Globals {
 public:
  struct Entry {
    Symbol name;
    Value value;    // Absent while unbound.
    Value builtin;  // Caches the builtin of this name, which is used while `value` is absent.
    // A deferred import, which gives the value once it is needed.
    const ast::ImportItem* import = nullptr;
    bool is_used = false;
  };

  // Invalidates references to entries.
  uint32_t slot_of(Symbol name) {
    if (const uint32_t* slot = slots_.find(name)) return *slot;
    entries_.push_back({name});
    return slots_[name] = static_cast<uint32_t>(entries_.size() - 1);
  }

  const Entry* entry_of(Symbol name) const {
    const uint32_t* slot = slots_.find(name);
    return slot != nullptr ? &entries_[*slot] : nullptr;
  }

  Value find(Symbol name) const {
    const Entry* entry = entry_of(name);
    return entry != nullptr ? entry->value : Value();
  }

  void set(Symbol name, Value value) { use(slot_of(name)) = std::move(value); }

  // The variable, for the script to read or to set. Records the use for take_used().
  Value& use(uint32_t slot) {
    Entry& entry = entries_[slot];
    if (!entry.is_used) [[unlikely]]
      note_use(slot);
    return entry.value;
  }

  // The slots that were used since the last call.
  std::vector<uint32_t> take_used() {
    for (const uint32_t slot : used_) entries_[slot].is_used = false;
    return std::exchange(used_, {});
  }

  Entry& operator[](uint32_t slot) { return entries_[slot]; }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  [[gnu::noinline]] void note_use(uint32_t slot) {
    used_.push_back(slot);
    entries_[slot].is_used = true;
  }

  std::vector<Entry> entries_;
  std::vector<uint32_t> used_;
  SymbolMap<uint32_t> slots_;
};

}  // namespace tsh::interp
