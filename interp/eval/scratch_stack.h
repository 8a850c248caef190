#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace tsh::interp {

// Room for arguments, subscripts and local variables, taken and given back in stack order. It never
// moves, so a callee may borrow a span of it, and its pages are not touched until they are used.
template <typename T>
class ScratchStack {
 public:
  ScratchStack() : begin_(std::allocator<T>().allocate(kCapacity)), top_(begin_) {}
  ScratchStack(const ScratchStack&) = delete;
  ScratchStack& operator=(const ScratchStack&) = delete;
  ~ScratchStack() { std::allocator<T>().deallocate(begin_, kCapacity); }

  // Default-constructed items that live as long as it does. What the stack cannot hold goes on the
  // heap.
  class Window {
   public:
    Window(ScratchStack& stack, size_t size) : stack_(stack), old_top_(stack.top_) {
      const bool fits = size <= static_cast<size_t>(stack.begin_ + kCapacity - old_top_);
      items_ = {fits ? old_top_ : std::allocator<T>().allocate(size), size};
      if (fits) stack.top_ += size;
      for (T& item : items_) std::construct_at(&item);
    }
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window() {
      std::destroy(items_.begin(), items_.end());
      if (stack_.top_ == old_top_ && !items_.empty()) {
        std::allocator<T>().deallocate(items_.data(), items_.size());
      }
      stack_.top_ = old_top_;
    }

    std::span<T> items() const { return items_; }
    T& operator[](size_t i) const { return items_[i]; }

   private:
    ScratchStack& stack_;
    T* old_top_;
    std::span<T> items_;
  };

 private:
  static constexpr size_t kCapacity = (size_t{64} << 10U) / sizeof(T);

  T* begin_;
  T* top_;
};

}  // namespace tsh::interp
