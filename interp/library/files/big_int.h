// An int of over 64 bits from a file, such as a seed. It prints, compares and is saved again.

#pragma once

#include "interp/values/type.h"
#include "runtime/io/big_integer.h"

namespace tsh::interp {

struct BigInt final : Object {
  explicit BigInt(io::BigInteger number) : value(std::move(number)) {}
  const Type& type() const override;

  const io::BigInteger value;
};

}  // namespace tsh::interp
