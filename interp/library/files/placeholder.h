// What a file holds that tensorsh has no value for: an object of some class, or a tensor of a dtype
// that it does not compute in. The rest of the file stays usable.

#pragma once

#include "interp/values/attributes.h"
#include "runtime/io/stored.h"

namespace tsh::interp {

struct Placeholder final : Object {
  explicit Placeholder(std::string of) : stands_for(std::move(of)) {}
  const Type& type() const override;
  void traverse(const ReferenceVisitor& visit) const override {
    traverse_attributes(attributes, visit);
  }
  Ref<Dict>* instance_dict() override { return &attributes; }

  const std::string stands_for;  // Safe to print.
  Ref<Dict> attributes;          // The object's saved state, if that is a dict.
  std::string_view help = "`tensorsh inspect FILE` lists every tensor in the file";
};

Value placeholder_for(const io::StoredTensor& tensor);

}  // namespace tsh::interp
