#pragma once

#include "interp/values/collector.h"
#include "interp/values/type.h"

namespace tsh::interp {

// A closure's cell: a variable that an inner function uses, and that may outlive its frame.
class Cell final : public Collectable {
 public:
  explicit Cell(Value initial) : value(std::move(initial)) {}

  const Type& type() const override {
    static const Type& type = make_immortal<Type>("cell");
    return type;
  }
  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kContent, value});
  }
  void drop_references() override { value = {}; }

  Value value;  // Absent while unbound.
};

}  // namespace tsh::interp
