#pragma once

// torch.Generator, which manual_seed returns and generator= takes.

#include "interp/library/torch/convert.h"
#include "runtime/ops/random.h"

namespace tsh::interp {

const Type& random_generator_type();

// Restarts the default stream, and gives its generator.
Value manual_seed(Scalar seed);

// None stands for the default stream.
template <>
struct Parameter<RandomStream> {
  static constexpr std::string_view kExpected = "a torch.Generator";
  static bool accepts(const Value& value);
  static RandomStream& from(Argument arg);
};

}  // namespace tsh::interp
