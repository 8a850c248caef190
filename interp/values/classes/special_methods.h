#pragma once

// Python's names for the protocols of type.h.

#include "interp/values/type.h"

namespace tsh::interp {

// The names of the special methods and attributes.
struct Dunders {
  Symbol abs{"__abs__"};
  Symbol abstract_methods{"__abstractmethods__"};
  Symbol allocate{"__new__"};
  Symbol boolean{"__bool__"};
  Symbol call{"__call__"};
  Symbol class_of{"__class__"};
  Symbol contains{"__contains__"};
  Symbol delattr{"__delattr__"};
  Symbol delete_in{"__delete__"};
  Symbol delitem{"__delitem__"};
  Symbol dict{"__dict__"};
  Symbol enter{"__enter__"};
  Symbol exit{"__exit__"};
  Symbol format{"__format__"};
  Symbol get{"__get__"};
  Symbol getattr{"__getattr__"};
  Symbol getattribute{"__getattribute__"};
  Symbol getitem{"__getitem__"};
  Symbol hash{"__hash__"};
  Symbol index{"__index__"};
  Symbol init{"__init__"};
  Symbol iter{"__iter__"};
  Symbol len{"__len__"};
  Symbol missing{"__missing__"};
  Symbol next{"__next__"};
  Symbol repr{"__repr__"};
  Symbol reversed{"__reversed__"};
  Symbol set{"__set__"};
  Symbol setattr{"__setattr__"};
  Symbol setitem{"__setitem__"};
  Symbol slots{"__slots__"};
  Symbol str{"__str__"};
};

inline const Dunders& dunder() {
  static const Dunders names;
  return names;
}

enum class Side : uint8_t { kLeft, kRight, kAugmented };

Symbol dunder(UnaryOp op);
Symbol dunder(BinaryOp op, Side side);
Symbol dunder(CompareOp op);

// What an operator's method returns for operands that it does not know.
const Value& not_implemented();

// Whether a built-in type itself has that special method.
bool defines_special_method(const Type& type, Symbol name);
// One function serves all built-in types: it does what its receiver's built-in type does. So it is
// what `x.__add__(y)` and `super().__setitem__(key, item)` call.
Value special_method(Symbol name);

// Calls a special method that a script's class defines for `self`. Absent if it defines none.
Value call_special(const Value& self, Symbol name, const Arguments& arguments = {});

}  // namespace tsh::interp
