#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "interp/syntax/symbol.h"
#include "interp/values/value.h"

namespace tsh::interp {

// The global variables. A name gets its slot when it first appears, bound or not, and keeps it.
class Globals {
 public:
  struct Entry {
    Symbol name;
    Value value;    // Absent while unbound.
    Value builtin;  // What the name means while unbound, once that has been looked up.
  };

  // Invalidates references to entries.
  uint32_t slot_of(Symbol name) {
    const auto [found, is_new] = slots_.try_emplace(name.id(), entries_.size());
    if (is_new) entries_.push_back({name});
    return found->second;
  }

  Value find(Symbol name) const {
    const auto found = slots_.find(name.id());
    return found == slots_.end() ? Value() : entries_[found->second].value;
  }

  void set(Symbol name, Value value) { entries_[slot_of(name)].value = std::move(value); }

  Entry& operator[](uint32_t slot) { return entries_[slot]; }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  std::unordered_map<uint32_t, uint32_t> slots_;  // By symbol id.
};

}  // namespace tsh::interp
