#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interp/values/type.h"

namespace tsh::interp {

const Type& str_type();
const Type& bytes_type();
const Type& bytearray_type();

// The class `str`. That of torch.__version__ derives from it.
class StrType : public Type {
 public:
  StrType();

  std::string repr(const Value& self) const override;
  std::string str(const Value& self) const override;
  std::string format(const Value& self, std::string_view spec) const override;
  bool truthy(const Value& self) const override;
  uint64_t hash(const Value& self) const override;
  int64_t length(const Value& self) const override;
  Value binary(BinaryOp op, const Value& left, const Value& right) const override;
  Value compare(CompareOp op, const Value& left, const Value& right) const override;
  Ref<Iterator> iterate(const Value& self) const override;
  Ref<Iterator> iterate_reversed(const Value& self) const override;
  bool contains(const Value& self, const Value& item) const override;
  Value get_item(const Value& self, const Value& key) const override;

 protected:
  explicit StrType(std::string_view subclass) : Type(subclass, &str_type()) {}
};

// Immutable UTF-8 text, indexed by code point.
class Str : public Object {
 public:
  static constexpr Kind kKind = Kind::kStr;
  Kind kind() const final { return kKind; }
  const Type& type() const override { return str_type(); }

  explicit Str(std::string text);
  Str(const Str& head, const Str& tail);  // Joins them without counting their code points again.

  const std::string& text() const { return text_; }
  int64_t length() const { return length_; }  // In code points.
  bool is_ascii() const { return static_cast<size_t>(length_) == text_.size(); }
  // Where the code point at `index`, from 0 to length(), starts in text(), and the reverse.
  // Neither takes time in proportion to the length, after the first call.
  size_t offset_of(int64_t index) const;
  int64_t index_at(size_t offset) const;
  uint64_t hash() const;
  Symbol symbol() const { return symbol_ != Symbol() ? symbol_ : symbol_ = Symbol(text_); }

 private:
  const std::vector<size_t>& block_offsets() const;

  std::string text_;
  int64_t length_;
  mutable uint64_t hash_ = 0;                                   // Zero until first asked for.
  mutable std::unique_ptr<std::vector<size_t>> block_offsets_;  // Null until first asked for.
  mutable Symbol symbol_;                                       // Empty until first asked for.
};

// A bytes or a bytearray.
class Bytes final : public Object {
 public:
  const Type& type() const override { return is_array_ ? bytearray_type() : bytes_type(); }

  explicit Bytes(std::string bytes, bool is_array = false)
      : bytes_(std::move(bytes)), is_array_(is_array) {}

  const std::string& bytes() const { return bytes_; }
  std::string& array() { return bytes_; }  // Only a bytearray may be changed.
  bool is_array() const { return is_array_; }

  int64_t loans = 0;  // How many storages lie on these bytes, which may then not move.

 private:
  std::string bytes_;
  bool is_array_;
};

std::span<const NativeDefinition> str_methods();

// The text of a str, or a TypeError that says that `role` must be one.
const std::string& text_argument(const Value& value, std::string_view role);

// Python's str.encode and bytes.decode. `encoding` is absent or a str.
Value encode(const Str& text, const Value& encoding);
Value decode(const Bytes& bytes, const Value& encoding, const Value& errors);

Value make_str(std::string text);
Value make_bytes(std::string bytes);

}  // namespace tsh::interp
