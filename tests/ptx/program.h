#pragma once

// PTX functions, decoded to be interpreted. The meanings are those of NVIDIA's "Parallel Thread
// Execution ISA".

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tsh::ptx {

// What would stop a GPU, or give a result that depends on its timing.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// clang-format off
enum class Op : uint8_t {
  kUnknown, kNothing, kSpecial, kMove, kLoad, kStore, kAtomicAdd, kConvert, kConvertAddress,
  kCompare, kSelect, kTest, kBranch, kIndexedBranch, kCall, kReturn, kExit,
  kBarrier, kWarpBarrier, kShuffle, kVote, kMatch,
  kAdd, kSubtract, kMultiply, kMultiplyAdd, kDivide, kRemainder, kNegate, kAbs, kMin, kMax,
  kAnd, kOr, kXor, kNot, kShiftLeft, kShiftRight, kFunnelShift, kPermute, kExtract, kInsert,
  kLeadingZeros, kPopulation, kReverse, kSqrt, kRsqrt, kReciprocal, kExp2, kLog2, kCopySign,
};

enum Modifier : uint32_t {
  kHigh = 1U << 0, kWide = 1U << 1, kCarryIn = 1U << 2, kCarryOut = 1U << 3, kFlushes = 1U << 4,
  kSaturates = 1U << 5, kApproximate = 1U << 6, kToIntegral = 1U << 7, kShared = 1U << 8,
  kTo = 1U << 9, kOrdered = 1U << 10, kWithAnd = 1U << 11, kWithOr = 1U << 12, kReduces = 1U << 13,
  kUp = 1U << 14, kDown = 1U << 15, kButterfly = 1U << 16, kAll = 1U << 17, kAny = 1U << 18,
  kLeft = 1U << 19, kClamps = 1U << 20, kFinite = 1U << 21, kInfinite = 1U << 22,
};

// A comparison is the set of outcomes for which it holds.
enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

enum class Special : uint8_t {
  kThread, kThreads, kBlock, kBlocks, kLane, kLanesBelow, kLanesUpTo, kLanesAbove, kLanesFrom,
};
// clang-format on

struct Type {
  enum Kind : uint8_t { kUnsigned, kSigned, kFloat, kBFloat };

  // The low bits of `value`, extended by the sign if there is one.
  uint64_t fit(uint64_t value) const {
    const int spare = 64 - bits;
    return kind == kSigned ? static_cast<int64_t>(value << spare) >> spare
                           : value << spare >> spare;
  }
  bool is_float() const { return kind >= kFloat; }

  Kind kind = kUnsigned;
  uint8_t bits = 64;
};

// The first registers of every call.
enum FixedRegister : uint8_t { kZero, kFrame, kDiscarded, kFirstRegister };

// A register plus a constant. That covers numbers, addresses, and variables in the call's frame.
struct Operand {
  uint32_t slot = kZero;
  bool is_negated = false;  // Only a predicate can be.
  uint64_t constant = 0;
};

// In a frame, or among a kernel's parameters.
struct Variable {
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct Function;

struct Instruction {
  bool has(Modifier modifier) const { return (modifiers & modifier) != 0; }

  Op op = Op::kUnknown;
  Type type;
  Type source;  // Of a conversion.
  uint8_t outcomes = 0;
  uint8_t operand_count = 0;
  int8_t list_at = -1;  // Which operand is written as {a, b} and so stands in `list`.
  uint32_t modifiers = 0;
  int rounding = 0;  // As fesetround takes it.
  uint32_t second_result = kDiscarded;
  Operand guard = {kZero, true};
  std::array<Operand, 5> operands;
  std::vector<Operand> list;      // Also a call's arguments.
  std::vector<uint32_t> targets;  // Of a branch.
  const Function* callee = nullptr;
  std::string_view text;
};

struct Function {
  std::string_view name;
  std::vector<Instruction> code;
  std::vector<Variable> parameters;
  Variable result;
  uint32_t registers = kFirstRegister;
  uint32_t frame_bytes = 0;
  uint32_t shared_bytes = 0;
  uint32_t max_threads = 1024;
  // The most that the functions which it calls need on top of its own.
  uint32_t callee_registers = 0;
  uint32_t callee_frame_bytes = 0;
  bool synchronizes = false;
};

}  // namespace tsh::ptx
