#pragma once

#include "interp/values/type.h"

namespace tsh::interp {

class Cell;

// The live cells of one interpreter. A recursive inner function and its cell keep each other alive,
// so counting alone frees neither; this empties them all when the interpreter ends.
class CellRegistry {
 public:
  CellRegistry() = default;
  CellRegistry(const CellRegistry&) = delete;
  CellRegistry& operator=(const CellRegistry&) = delete;
  ~CellRegistry();

 private:
  friend class Cell;

  Cell* first_ = nullptr;
};

// A closure's cell: a variable that an inner function uses, and that may outlive its frame.
class Cell final : public Object {
 public:
  const Type& type() const override;

  Cell(CellRegistry& registry, Value initial);
  ~Cell() override { unlink(); }

  Value value;  // Absent while unbound.

 private:
  friend class CellRegistry;

  void unlink();

  Cell* next_;
  Cell** link_;  // The pointer that leads here, or null once out of the registry.
};

}  // namespace tsh::interp
