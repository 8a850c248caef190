#pragma once

namespace tsh {

// PyTorch's conjugate and negative bits. With one set, the storage holds other signs than the
// tensor shows, and they are changed on each read and write.
struct Signs {
  bool conjugated = false;
  bool negated = false;

  bool any() const { return conjugated || negated; }
  bool operator==(const Signs&) const = default;
  friend Signs operator^(Signs a, Signs b) {
    return {a.conjugated != b.conjugated, a.negated != b.negated};
  }
};

}  // namespace tsh
