#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interp/syntax/operators.h"
#include "interp/syntax/symbol_map.h"
#include "interp/values/callable.h"
#include "interp/values/native.h"
#include "interp/values/value.h"

namespace tsh::interp {

class Exception;

class Iterator : public Object {
 public:
  const Type& type() const override;

  // Absent once exhausted.
  virtual Value next() = 0;
  // A lower bound on the items to come, so that a list(...) past the size limit is refused at once.
  virtual uint64_t length_hint() const { return 0; }
  // Once exhausted: the value that its StopIteration carries.
  virtual Value take_result() { return Value::none(); }
};

// A Python class: what its instances do under each of the language's protocols. Behaviour lives
// here and not in Object so that numbers and tensors, which are not Objects, work the same way.
//
// The defaults are those of Python's `object`: identity for equality, and otherwise an error that
// names the type. Callers go through the functions of protocol.h.
class Type : public Callable {
 public:
  // `qualified_name` is "int" or "torch.Size", and outlives the type.
  explicit Type(std::string_view qualified_name, const Type* base = nullptr)
      : qualified_name_(qualified_name), base_(base) {}

  const Type& type() const override;
  std::string_view name() const final;  // Without the module.
  std::string_view qualified_name() const { return qualified_name_; }
  virtual bool derives_from(const Type& other) const;
  // The method resolution order: itself, and its ancestors up to `object`.
  virtual std::vector<const Type*> mro() const;
  // For a script's class, the built-in one whose representation its instances have.
  virtual const Type& native() const { return *this; }
  virtual bool is_instance(const Value& value) const;  // By default, whether its type derives.

  // What type(self) gives, for a subclass whose instances are represented like this type's.
  virtual const Type& class_of(const Value& /*self*/) const { return *this; }

  // Constructs an instance.
  Value call(const Arguments& arguments) const override;
  virtual bool has_callable_instances() const { return false; }  // Other than of kind kCallable.
  virtual Value call_instance(const Value& self, const Arguments& arguments) const;

  virtual std::string repr(const Value& self) const;
  virtual std::string str(const Value& self) const;
  virtual std::string format(const Value& self, std::string_view spec) const;

  virtual bool truthy(const Value& /*self*/) const { return true; }
  virtual uint64_t hash(const Value& self) const;
  // Whether an instance stands for an unknown value, which might equal a key with another hash.
  virtual bool is_opaque() const { return false; }
  virtual std::optional<int64_t> index(const Value& /*self*/) const { return {}; }  // __index__.
  // The bool, int or float it stands for, or absent.
  virtual Value number(const Value& /*self*/) const { return {}; }

  // These return absent when they do not apply to the operands. `binary` and `compare` are asked of
  // the left operand's type and then of the right one's, with the operands in source order.
  virtual Value unary(UnaryOp /*op*/, const Value& /*self*/) const { return {}; }
  virtual Value absolute(const Value& /*self*/) const { return {}; }
  virtual Value binary(BinaryOp op, const Value& left, const Value& right) const;
  // Whether, as the right operand's type, it is asked before its ancestor `base`.
  virtual bool precedes(BinaryOp /*op*/, const Type& /*base*/) const { return true; }
  virtual Value binary_in_place(BinaryOp op, const Value& self, const Value& right) const;
  virtual Value compare(CompareOp op, const Value& left, const Value& right) const;

  virtual int64_t length(const Value& self) const;
  virtual Ref<Iterator> iterate(const Value& self) const;
  virtual Ref<Iterator> iterate_reversed(const Value& self) const;
  virtual bool contains(const Value& self, const Value& item) const;
  virtual Value get_item(const Value& self, const Value& key) const;
  virtual void set_item(const Value& self, const Value& key, const Value& item) const;
  virtual void delete_item(const Value& self, const Value& key) const;

  // A method takes its receiver as the first argument, so calling one allocates no bound method.
  // Looks in the base types too; null if there is none.
  const Callable* find_method(Symbol name) const {
    for (const Type* owner = this; owner != nullptr; owner = owner->base_) {
      if (const Callable* method = owner->own_method(name)) return method;
    }
    return nullptr;
  }
  // What this class itself defines, unbound, or absent.
  virtual Value own_attribute(Symbol name) const;
  // A special method such as __len__, unbound, if a script's class defines it. Otherwise absent.
  virtual Value find_special(Symbol /*name*/) const { return {}; }
  // An attribute of the class itself, such as dict.fromkeys, or absent.
  virtual Value get_class_property(Symbol /*name*/) const { return {}; }
  // An attribute that is not a method, or absent.
  // The defaults of these four use the instance's __dict__, if it has one.
  virtual Value get_property(const Value& self, Symbol name) const;
  virtual void set_property(const Value& self, Symbol name, const Value& item) const;
  virtual void delete_property(const Value& self, Symbol name) const;
  virtual std::vector<std::string_view> property_names(const Value& self) const;
  virtual std::vector<std::string_view> method_names() const;
  // For a missing attribute. why_left_out is empty unless Python or PyTorch has it, which makes it
  // a missing feature; its `self` is absent if the attribute was looked up on the class.
  // explain_missing is a hint about any other missing attribute, or empty.
  virtual std::string why_left_out(const Value& self, Symbol name) const;
  virtual std::string explain_missing(const Value& /*self*/, Symbol /*name*/) const { return {}; }

  // For a value that is found in a class: Python's __get__, where `instance` is absent for a lookup
  // on the class `owner`; and __set__, or with an absent item __delete__.
  virtual Value bind(const Value& self, const Value& instance, const Type& owner) const;
  virtual bool is_data_descriptor() const { return false; }
  virtual void assign(const Value& /*self*/, const Value& /*instance*/,
                      const Value& /*item*/) const {}

  // The `with` statement. `exit` is given the exception that ends the block, or null, and tells
  // whether to swallow it.
  virtual Value enter(const Value& self) const;
  virtual bool exit(const Value& /*self*/, const Exception* /*exception*/) const { return false; }

  // The copy module. `memo` is a dict that lives for one deepcopy, keyed by address.
  virtual Value shallow_copy(const Value& self) const;
  virtual Value deep_copy(const Value& self, const Value& memo) const;

 protected:
  void add_method(Symbol name, Ref<Callable> method);
  // For a type with too many methods to add them all at start-up. Asked once for each name.
  virtual Ref<Callable> make_method(Symbol /*name*/) const { return {}; }
  // Each one's first parameter is the receiver, which is checked to be of this type.
  void add_methods(std::span<const NativeDefinition> methods);
  void add_methods(std::initializer_list<NativeDefinition> methods) {
    add_methods(std::span(methods.begin(), methods.size()));
  }
  // What `call` does unless it is overridden.
  void set_constructor(std::string_view signature, NativeFunction function);

 private:
  const Callable* own_method(Symbol name) const {
    const Ref<Callable>* known = methods_.find(name);
    return known != nullptr ? known->get() : first_look_up(name);
  }
  const Callable* first_look_up(Symbol name) const;

  std::string_view qualified_name_;
  const Type* base_;
  mutable SymbolMap<Ref<Callable>> methods_;  // Null for a name that is known to be none.
  std::vector<Symbol> method_symbols_;
  Ref<Callable> constructor_;
};

// Types are immortal singletons, made on first use.
template <std::derived_from<Type> T>
const T& the_type() {
  static const T& type = make_immortal<T>();
  return type;
}

const Type& tensor_type();  // The torch library defines it.
const Type& type_of_immediate(const Value& value);

inline const Type& type_of(const Value& value) {
  if (value.is(Kind::kTensor)) return tensor_type();
  return value.is_object() ? value.as<Object>().type() : type_of_immediate(value);
}

// The class `type`.
const Type& type_type();
const Type& object_type();

}  // namespace tsh::interp
