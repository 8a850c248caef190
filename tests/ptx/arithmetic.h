#pragma once

// The instructions that compute a value from values. A value is the low bits of a uint64_t.

#include <array>
#include <cstdint>

#include "tests/ptx/program.h"

namespace tsh::ptx {

using Inputs = std::array<uint64_t, 4>;

uint64_t compute_integer(const Instruction& instruction, const Inputs& inputs, bool& carry);
// An approximate float32 result is `skew` units in the last place off, as the hardware's may be.
uint64_t compute_float(const Instruction& instruction, const Inputs& inputs, int skew);
uint64_t convert(const Instruction& instruction, uint64_t input);
bool compare(const Instruction& instruction, uint64_t left, uint64_t right);
bool test(const Instruction& instruction, uint64_t input);

}  // namespace tsh::ptx
