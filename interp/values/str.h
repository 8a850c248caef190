#pragma once

#include <string>
#include <string_view>

#include "interp/values/type.h"

namespace tsh::interp {

// Immutable UTF-8 text, indexed by code point.
class Str final : public Object {
 public:
  static constexpr Kind kKind = Kind::kStr;
  Kind kind() const override { return kKind; }
  const Type& type() const override;

  explicit Str(std::string text);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

Value make_str(std::string text);
Value make_bytes(std::string bytes);

}  // namespace tsh::interp
