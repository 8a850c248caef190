#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "runtime/base/ref.h"

namespace tsh::interp {

class Dict;
class Type;

// How a value is represented. Its Python class is its Type: a torch.Size is of kind kTuple.
enum class Kind : uint8_t {
  kAbsent,  // No value: an unbound slot, an omitted argument, an operator that does not apply.
  kNone,
  kEllipsis,
  kBool,
  kInt,
  kFloat,
  kTensor,  // This and the kinds below are counted. A tensor points straight at its TensorImpl.
  kStr,     // This and the kinds below are Objects.
  kTuple,
  kList,
  kDict,
  kSet,
  kSlice,
  kCallable,
  kOther,
};

struct Reference;
using ReferenceVisitor = std::function<void(const Reference&)>;

class Object : public RefCounted {
 public:
  // A subclass that has a Kind of its own redefines kKind and overrides kind().
  static constexpr Kind kKind = Kind::kOther;

  virtual const Type& type() const = 0;
  virtual Kind kind() const { return kKind; }
  // Shows the values that it holds a count of, like CPython's tp_traverse. The cycle collector
  // leaks what is left out, and would free what is shown more often than it is held.
  virtual void traverse(const ReferenceVisitor& /*visit*/) const {}
  // Where its __dict__ is kept, which is null until it is needed. Null if it can have none.
  virtual Ref<Dict>* instance_dict() { return nullptr; }
};

// Any value of the language, in two words. Numbers are held in place.
class Value {
 public:
  Value() = default;
  static Value none() { return {Kind::kNone, {}}; }
  static Value ellipsis() { return {Kind::kEllipsis, {}}; }
  static Value boolean(bool value) { return {Kind::kBool, {.integer = value ? 1 : 0}}; }
  static Value integer(int64_t value) { return {Kind::kInt, {.integer = value}}; }
  static Value real(double value) { return {Kind::kFloat, {.real = value}}; }
  // Takes over one reference to `counted`.
  static Value adopt(Kind kind, RefCounted* counted) { return {kind, {.counted = counted}}; }

  template <std::derived_from<Object> T>
  Value(Ref<T> object) : kind_(object->kind()), payload_{.counted = object.leak()} {}
  explicit Value(const Object& object) : Value(Ref(const_cast<Object*>(&object))) {}

  [[gnu::always_inline]] Value(const Value& other) noexcept
      : kind_(other.kind_), payload_(other.payload_) {
    if (is_counted()) payload_.counted->retain();
  }
  Value(Value&& other) noexcept
      : kind_(std::exchange(other.kind_, Kind::kAbsent)), payload_(other.payload_) {}
  // The old value is dropped last, as it may own the new one.
  [[gnu::always_inline]] Value& operator=(Value other) noexcept {
    std::swap(kind_, other.kind_);
    std::swap(payload_, other.payload_);
    return *this;
  }
  // A faster assignment for a value that is known to be absent, and so has nothing to release.
  void fill(Value&& other) noexcept {
    kind_ = std::exchange(other.kind_, Kind::kAbsent);
    payload_ = other.payload_;
  }
  [[gnu::always_inline]] ~Value() {
    if (is_counted()) payload_.counted->release();
  }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool present() const { return kind_ != Kind::kAbsent; }
  bool is_none() const { return kind_ == Kind::kNone; }
  bool is_integral() const { return kind_ == Kind::kInt || kind_ == Kind::kBool; }
  bool is_number() const { return is_integral() || kind_ == Kind::kFloat; }
  bool is_counted() const { return kind_ >= Kind::kTensor; }
  bool is_object() const { return kind_ >= Kind::kStr; }

  // Unchecked: the caller has tested kind().
  int64_t as_int() const { return payload_.integer; }  // A bool is 0 or 1.
  double as_float() const { return payload_.real; }
  RefCounted* counted() const { return payload_.counted; }
  template <std::derived_from<Object> T>
  T& as() const {
    return static_cast<T&>(*payload_.counted);
  }

  // Null unless the value is a T.
  template <std::derived_from<Object> T>
  T* try_as() const {
    if constexpr (T::kKind == Kind::kOther || T::kKind == Kind::kCallable) {
      return kind_ == T::kKind ? dynamic_cast<T*>(payload_.counted) : nullptr;
    } else {
      return kind_ == T::kKind ? &as<T>() : nullptr;
    }
  }

 private:
  union Payload {
    int64_t integer;
    double real;
    RefCounted* counted;
  };

  Value(Kind kind, Payload payload) : kind_(kind), payload_(payload) {}

  Kind kind_ = Kind::kAbsent;
  Payload payload_{};
};

static_assert(sizeof(Value) == 16);

// How an object refers to a value.
struct Reference {
  enum class Via : uint8_t {
    kItem,
    kAttribute,
    kNamespace,  // The target is the object's __dict__.
    kCapture,
    kContent,  // The object is a cell, which stands for the target.
    kUnnamed,
  };

  Via via;
  const Value& target;
  Value key;              // For kItem.
  std::string_view name;  // For kAttribute and kCapture.
};

}  // namespace tsh::interp
