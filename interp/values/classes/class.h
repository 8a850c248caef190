#pragma once

#include "interp/values/dict.h"
#include "interp/values/protocol.h"
#include "interp/values/type.h"

namespace tsh::interp {

// A class that a script has defined. Each protocol calls the special method that it finds in the
// MRO, and otherwise does what the built-in base does.
class Class final : public Type {
 public:
  // `bases` are types. `members` has a str for __module__ and for __qualname__.
  Class(std::vector<Value> bases, Ref<Dict> members);

  void traverse(const ReferenceVisitor& visit) const override;
  std::string_view qualname() const override { return qualname_; }
  std::span<const Value> bases() const { return bases_; }
  Dict& members() const { return *members_; }
  std::vector<std::string_view> member_names() const;  // The inherited ones too.
  // The first definition in the MRO, unbound, or absent.
  Value lookup(Symbol name) const;

  bool derives_from(const Type& other) const override;
  std::vector<const Type*> mro() const override { return mro_; }
  const Type& native() const override { return *native_; }
  Value own_attribute(Symbol name) const override;
  Value find_special(Symbol name) const override;
  Value get_class_property(Symbol name) const override;
  Value call(const Arguments& arguments) const override;
  std::vector<std::string_view> keywords() const override;

  // The rest is in dispatch.cpp.
  bool has_callable_instances() const override;
  Value call_instance(const Value& self, const Arguments& arguments) const override;
  std::string repr(const Value& self) const override;
  std::string str(const Value& self) const override;
  std::string format(const Value& self, std::string_view spec) const override;
  bool truthy(const Value& self) const override;
  uint64_t hash(const Value& self) const override;
  std::optional<int64_t> index(const Value& self) const override;
  Value number(const Value& self) const override;
  Value unary(UnaryOp op, const Value& self) const override;
  Value absolute(const Value& self) const override;
  Value binary(BinaryOp op, const Value& left, const Value& right) const override;
  bool precedes(BinaryOp op, const Type& base) const override;
  Value binary_in_place(BinaryOp op, const Value& self, const Value& right) const override;
  Value compare(CompareOp op, const Value& left, const Value& right) const override;
  int64_t length(const Value& self) const override;
  Ref<Iterator> iterate(const Value& self) const override;
  Ref<Iterator> iterate_reversed(const Value& self) const override;
  bool contains(const Value& self, const Value& item) const override;
  Value get_item(const Value& self, const Value& key) const override;
  void set_item(const Value& self, const Value& key, const Value& item) const override;
  void delete_item(const Value& self, const Value& key) const override;
  Value get_property(const Value& self, Symbol name) const override;
  void set_property(const Value& self, Symbol name, const Value& item) const override;
  void delete_property(const Value& self, Symbol name) const override;
  std::vector<std::string_view> property_names(const Value& self) const override;
  std::string why_left_out(const Value& self, Symbol name) const override;
  Value bind(const Value& self, const Value& instance, const Type& owner) const override;
  bool is_data_descriptor() const override;
  void assign(const Value& self, const Value& instance, const Value& item) const override;
  Value enter(const Value& self) const override;
  bool exit(const Value& self, const Exception* exception) const override;
  Value shallow_copy(const Value& self) const override;
  Value deep_copy(const Value& self, const Value& memo) const override;

  // For a class that stands in for an unknown one, whose members are all missing features.
  std::string why_members_are_missing;

 private:
  // The first class in the MRO that defines `name`, or null.
  const Type* owner_of(Symbol name) const {
    uint64_t change_count = 0;
    for (const Dict* members : inherited_members_) change_count += members->change_count();
    if (change_count != change_count_) forget_owners(change_count);
    const Type* const* known = owners_.find(name);
    return known != nullptr ? *known : find_owner(name);
  }
  const Type* find_owner(Symbol name) const;
  void forget_owners(uint64_t change_count) const;

  std::string_view qualname_;
  std::vector<Value> bases_;  // They keep the MRO alive.
  std::vector<const Type*> mro_;
  const Type* native_;
  Ref<Dict> members_;
  // What owner_of has found, which holds until a key of one of these dicts comes or goes.
  mutable SymbolMap<const Type*> owners_;
  std::vector<const Dict*> inherited_members_;  // Its own too.
  mutable uint64_t change_count_ = 0;           // Of those dicts, as `owners_` last saw them.
  mutable bool has_getattribute_ = false;       // Kept up to date by owner_of.
};

// What the `class` statement does after its body. `arguments` are the bases and the keywords.
// `on_made` is given the class before any of its methods can run.
Value make_class(const Arguments& arguments, Ref<Dict> members,
                 const std::function<void(const Value&)>& on_made = {});

inline bool is_class_instance(const Value& value) {
  if (!value.is_object()) return false;
  const Type& type = value.as<Object>().type();
  return &type.native() != &type;
}

// The first definition among `types`, unbound, or absent.
Value find_in_mro(std::span<const Type* const> types, Symbol name);

}  // namespace tsh::interp
