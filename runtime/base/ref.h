#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "runtime/base/pool.h"

namespace tsh {

// The base of counted objects. The count lives in the object, so a handle is one pointer, and it is
// not atomic: tensors belong to one thread, and kernels' threads see only raw pointers.
class RefCounted {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;
  virtual ~RefCounted() = default;

  // NOLINTNEXTLINE(misc-new-delete-overloads): the matching delete is the sized one.
  static void* operator new(size_t size) { return pool::allocate(size); }
  static void operator delete(void* block, size_t size) { pool::free(block, size); }

  void retain() const noexcept { ++use_count_; }
  void release() const noexcept {
    if (--use_count_ == 0) destroy();
  }
  int64_t use_count() const noexcept { return use_count_; }

 private:
  // Runs the destructor now or, deep inside other destructors, once those have returned. So a chain
  // of any length, be it of lists or of closures, is freed on a short stack.
  virtual void destroy() const noexcept;

  mutable int64_t use_count_ = 0;
};

// The base of a class that is freed often, and whose objects form no long chain among themselves.
// It saves counting the depth of destructors.
template <typename Final>
class ShallowRefCounted : public RefCounted {
 private:
  friend Final;
  ShallowRefCounted() = default;
  void destroy() const noexcept final { delete static_cast<const Final*>(this); }
};

template <typename T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T* object) noexcept : object_(object) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(const Ref& other) noexcept : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <std::derived_from<T> Derived>
  Ref(Ref<Derived> other) noexcept : object_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  bool operator==(const Ref&) const = default;

  // Hands this handle's count to the caller.
  [[nodiscard]] T* leak() noexcept { return std::exchange(object_, nullptr); }

 private:
  T* object_ = nullptr;
};

template <typename T, typename... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>(new T(std::forward<Arguments>(arguments)...));
}

// For objects that a static holds until the process ends.
template <typename T, typename... Arguments>
T& make_immortal(Arguments&&... arguments) {
  return *make_ref<T>(std::forward<Arguments>(arguments)...).leak();
}

}  // namespace tsh
