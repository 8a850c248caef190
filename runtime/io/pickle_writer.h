#pragma once

#include <unordered_map>

#include "runtime/io/big_integer.h"
#include "runtime/io/pickle.h"

namespace tsh::io::pickle {

// Writes a pickle of protocol 2, where it can in the instructions that PyTorch's weights-only
// loader knows. It refuses to go past any limit of our own reader.
class Writer {
 public:
  Writer();

  void put(Opcode opcode);
  void boolean(bool value) { put(value ? Opcode::kNewTrue : Opcode::kNewFalse); }
  void integer(int64_t value);
  void integer(const BigInteger& value);
  void real(double value);
  void text(std::string_view utf8);
  void old_str(std::string_view raw);  // Python 2's.
  void bytes(std::string_view raw);
  void integers(std::span<const int64_t> values);  // A tuple.
  void global(std::string_view module, std::string_view name);

  template <typename Items>
  void tuple(Items write_items) {
    put(Opcode::kMark);
    write_items();
    put(Opcode::kTuple);
  }
  template <typename Arguments>
  void call(std::string_view module, std::string_view name, Arguments write_arguments) {
    global(module, name);
    tuple(write_arguments);
    put(Opcode::kReduce);
  }

  // Pickle's memo keeps an object's identity. `memoize` follows the value that was just written.
  // `put_if_memoized` writes a reference to it, or else writes nothing and returns false.
  void memoize(const void* object);
  bool put_if_memoized(const void* object);
  bool is_memoized(const void* object) const { return memo_.contains(object); }

  // Counts one step of hashing a dict's key or a set's item, which the reader has a Budget for.
  void count_hashing() { ++hashing_steps_; }

  std::string finish() &&;

 private:
  void counted(Opcode opcode, std::string_view raw, size_t length_width);

  std::string bytes_;
  size_t values_ = 0;
  int64_t hashing_steps_ = 0;
  std::unordered_map<const void*, uint32_t> memo_;
};

}  // namespace tsh::io::pickle
