#pragma once

#include "interp/values/dict.h"
#include "interp/values/protocol.h"

namespace tsh::interp {

// The class `dict`. Those of the module collections derive from it.
class DictType : public Type {
 public:
  DictType();

  std::string repr(const Value& self) const override;
  bool truthy(const Value& self) const override { return self.as<Dict>().size() != 0; }
  uint64_t hash(const Value& self) const override;
  Value binary(BinaryOp op, const Value& left, const Value& right) const override;
  Value binary_in_place(BinaryOp op, const Value& self, const Value& right) const override;
  Value compare(CompareOp op, const Value& left, const Value& right) const override;
  int64_t length(const Value& self) const override { return self.as<Dict>().size(); }
  Ref<Iterator> iterate(const Value& self) const override;
  Ref<Iterator> iterate_reversed(const Value& self) const override;
  bool contains(const Value& self, const Value& item) const override;
  Value get_item(const Value& self, const Value& key) const override;
  void set_item(const Value& self, const Value& key, const Value& item) const override;
  void delete_item(const Value& self, const Value& key) const override;
  Value get_class_property(Symbol name) const override;
  Value shallow_copy(const Value& self) const override;
  Value deep_copy(const Value& self, const Value& memo) const override;

  // The empty dict that copy() and `|` start from. `model` is an instance of this class.
  virtual Ref<Dict> empty_like(const Dict& /*model*/) const { return make_ref<Dict>(*this); }

 protected:
  explicit DictType(std::string_view subclass) : Type(subclass, &dict_type()) {}

  virtual Value missing(const Value& self, const Value& key) const;  // Python's __missing__.
};

// The items of a dict, or of an instance of a class that has keys() and __getitem__.
std::optional<std::vector<std::pair<Value, Value>>> mapping_items(const Value& value);

// Python's dict.update. `source` is a mapping, an iterable of pairs, or absent.
void update(Dict& dict, const Value& source, const Arguments& keywords);

}  // namespace tsh::interp
