#include "interp/eval/cell.h"

namespace tsh::interp {

CellRegistry::~CellRegistry() {
  while (first_ != nullptr) {
    const Ref<Cell> cell(first_);
    cell->unlink();
    cell->value = {};
  }
}

Cell::Cell(CellRegistry& registry, Value initial)
    : value(std::move(initial)), next_(registry.first_), link_(&registry.first_) {
  if (next_ != nullptr) next_->link_ = &next_;
  registry.first_ = this;
}

const Type& Cell::type() const {
  static const Type& type = make_immortal<Type>("cell");
  return type;
}

void Cell::unlink() {
  if (link_ == nullptr) return;
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
  link_ = nullptr;
}

}  // namespace tsh::interp
