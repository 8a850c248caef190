#include "tests/ptx/thread.h"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "tests/ptx/arithmetic.h"

namespace tsh::ptx {
namespace {

// The registers that a load or a store moves: those of its vector, or one.
std::span<const Operand> moved_by(const Instruction& instruction, int operand) {
  if (instruction.list_at == operand) return instruction.list;
  return {&instruction.operands[operand], 1};
}

}  // namespace

Thread::Thread(Block& block, uint32_t index, uint64_t* registers, uint64_t frame)
    : block_(&block),
      index_(index),
      registers_(registers),
      function_(&block.launch.kernel),
      next_(function_->code.data()) {
  registers_[kZero] = 0;
  registers_[kFrame] = frame;
}

void Thread::run() {
  const Instruction* current = nullptr;
  try {
    do current = next_++;
    while (!is_true(current->guard) || execute(*current));
  } catch (const Fault& fault) {
    throw Fault(fmt::format("{}, at `{}` in thread {} of block {}", fault.what(), current->text,
                            index_, block_->index));
  }
}

void Thread::resume(uint64_t result, bool second_result) {
  const Instruction& instruction = *std::exchange(waits_at_, nullptr);
  if (instruction.op <= Op::kWarpBarrier && !instruction.has(kReduces)) return;
  registers_[instruction.operands[0].slot] = result;
  registers_[instruction.second_result] = second_result ? 1 : 0;
}

bool Thread::execute(const Instruction& instruction) {
  // clang-format off
  switch (instruction.op) {
    case Op::kNothing: return true;
    case Op::kLoad: load(instruction); return true;
    case Op::kStore: store(instruction); return true;
    case Op::kCall: enter(instruction); return true;
    case Op::kBranch:
    case Op::kIndexedBranch:
      next_ = &function_->code[instruction.targets.at(static_cast<uint32_t>(read(instruction.operands[0])))];
      return true;
    case Op::kReturn:
      if (!callers_.empty()) { leave(); return true; }
      [[fallthrough]];
    case Op::kExit: next_ = nullptr; return false;
    case Op::kBarrier: case Op::kWarpBarrier: case Op::kShuffle: case Op::kVote: case Op::kMatch:
      waits_at_ = &instruction;
      return false;
    default: break;
  }
  // clang-format on
  if (instruction.list_at >= 0) {
    move_list(instruction);
  } else {
    registers_[instruction.operands[0].slot] = compute(instruction);
  }
  return true;
}

// A register may hold junk above its width, which each instruction that reads it ignores.
uint64_t Thread::compute(const Instruction& instruction) {
  const auto& operands = instruction.operands;
  const uint64_t a = read(operands[1]);
  const uint64_t b = read(operands[2]);
  switch (instruction.op) {
    case Op::kUnknown:
      throw Fault("an instruction that the stand-in lacks");
    case Op::kMove:
      return a;
    case Op::kSpecial:
      return special(static_cast<Special>(a));
    case Op::kSelect:
      return is_true(operands[3]) ? a : b;
    case Op::kConvert:
      return convert(instruction, a);
    case Op::kTest:
      return test(instruction, a) ? 1 : 0;
    case Op::kConvertAddress: {
      const uint64_t window = instruction.has(kShared) ? Memory::start_of(Memory::kShared) : 0;
      return instruction.has(kTo) ? a - window : a + window;
    }
    case Op::kCompare: {
      const auto joined = [&](bool holds) -> uint64_t {
        if (instruction.has(kWithAnd)) holds &= is_true(operands[3]);
        if (instruction.has(kWithOr)) holds |= is_true(operands[3]);
        return holds ? 1 : 0;
      };
      const bool holds = compare(instruction, a, b);
      const uint64_t first = joined(holds);
      registers_[instruction.second_result] = joined(!holds);
      return first;
    }
    case Op::kAtomicAdd: {
      const size_t width = instruction.type.bits / 8;
      std::byte* place = reach(instruction, 1, width, nullptr);
      uint64_t before = 0;
      std::memcpy(&before, place, width);
      const uint64_t after = before + b;
      std::memcpy(place, &after, width);
      return before;
    }
    default:
      break;
  }
  const Inputs inputs = {a, b, read(operands[3]), read(operands[4])};
  return instruction.type.is_float() ? compute_float(instruction, inputs, block_->launch.skew)
                                     : compute_integer(instruction, inputs, carry_);
}

uint64_t Thread::special(Special which) const {
  const uint64_t lane = uint64_t{1} << index_ % kWarpSize;
  // clang-format off
  switch (which) {
    case Special::kThread: return index_;
    case Special::kThreads: return block_->launch.threads;
    case Special::kBlock: return block_->index;
    case Special::kBlocks: return block_->launch.blocks;
    case Special::kLane: return index_ % kWarpSize;
    case Special::kLanesBelow: return lane - 1;
    case Special::kLanesUpTo: return 2 * lane - 1;
    case Special::kLanesAbove: return ~(2 * lane - 1);
    case Special::kLanesFrom: break;
  }
  // clang-format on
  return ~(lane - 1);
}

// Packs registers into one, or takes one apart.
void Thread::move_list(const Instruction& instruction) {
  const Type part = {Type::kUnsigned,
                     static_cast<uint8_t>(instruction.type.bits / instruction.list.size())};
  uint64_t whole = read(instruction.operands[1]);
  for (int shift = 0; const Operand& operand : instruction.list) {
    if (instruction.list_at == 0) {
      registers_[operand.slot] = whole >> shift;
    } else {
      whole |= part.fit(read(operand)) << shift;
    }
    shift += part.bits;
  }
  if (instruction.list_at != 0) registers_[instruction.operands[0].slot] = whole;
}

std::byte* Thread::reach(const Instruction& instruction, int operand, size_t bytes,
                         const std::byte* stored) {
  uint64_t address = read(instruction.operands[operand]);
  if (instruction.has(kShared))
    address = Memory::start_of(Memory::kShared) + static_cast<uint32_t>(address);
  if ((address & (bytes - 1)) != 0)
    throw Fault(fmt::format("a misaligned access of {} bytes", bytes));
  std::byte* place = block_->memory.at(address, bytes);
  const uint64_t region = Memory::region_of(address);
  const bool is_private = region == Memory::kParameters || region == Memory::kLocal;
  if (block_->launch.checks_races && !is_private && !instruction.has(kOrdered) &&
      instruction.op != Op::kAtomicAdd) {
    block_->memory.check_race(
        address, bytes,
        {block_->index * block_->launch.threads + index_ + 1,
         region == Memory::kShared ? block_->barrier_epoch : block_->launch_epoch, stored});
  }
  return place;
}

void Thread::load(const Instruction& instruction) {
  const size_t width = instruction.type.bits / 8;
  const std::span<const Operand> results = moved_by(instruction, 0);
  const std::byte* place = reach(instruction, 1, width * results.size(), nullptr);
  for (const Operand& result : results) {
    uint64_t value = 0;
    std::memcpy(&value, std::exchange(place, place + width), width);
    registers_[result.slot] = instruction.type.fit(value);
  }
}

void Thread::store(const Instruction& instruction) {
  const size_t width = instruction.type.bits / 8;
  std::array<std::byte, 40> bytes;
  size_t count = 0;
  for (const Operand& operand : moved_by(instruction, 1)) {
    const uint64_t value = read(operand);
    std::memcpy(&bytes.at(std::exchange(count, count + width)), &value, sizeof value);
  }
  std::memcpy(reach(instruction, 0, count, bytes.data()), bytes.data(), count);
}

void Thread::enter(const Instruction& call) {
  const Memory& memory = block_->memory;
  const uint64_t frame = registers_[kFrame] + function_->frame_bytes;
  for (size_t i = 0; i < call.list.size(); ++i) {
    const auto [offset, size] = call.callee->parameters[i];
    std::memcpy(memory.at(frame + offset, size), memory.at(read(call.list[i]), size), size);
  }
  callers_.push_back({function_, &call});
  registers_ += function_->registers;
  registers_[kZero] = 0;
  registers_[kFrame] = frame;
  function_ = call.callee;
  next_ = function_->code.data();
}

void Thread::leave() {
  const Memory& memory = block_->memory;
  const auto [offset, size] = function_->result;
  const std::byte* result = memory.at(registers_[kFrame] + offset, size);
  const auto [caller, call] = callers_.back();
  callers_.pop_back();
  registers_ -= caller->registers;
  if (size > 0) std::memcpy(memory.at(read(call->operands[0]), size), result, size);
  function_ = caller;
  next_ = call + 1;
}

}  // namespace tsh::ptx
