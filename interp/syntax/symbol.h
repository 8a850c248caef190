#pragma once

#include <cstdint>
#include <string_view>

namespace tsh::interp {

// An interned name. Comparing two is comparing integers, and ids are dense, so they index tables.
class Symbol {
 public:
  Symbol() = default;  // The empty name.
  explicit Symbol(std::string_view text);

  uint32_t id() const { return id_; }
  std::string_view text() const;  // Valid until the process ends, and followed by a null.

  bool operator==(const Symbol&) const = default;

 private:
  uint32_t id_ = 0;
};

}  // namespace tsh::interp
