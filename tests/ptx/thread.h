#pragma once

#include <cstdint>
#include <vector>

#include "tests/ptx/grid.h"

namespace tsh::ptx {

inline constexpr uint32_t kWarpSize = 32;

// What the threads of the running block have in common.
struct Block {
  const Launch& launch;
  Memory& memory;
  uint32_t index = 0;
  // Accesses to global memory are ordered only by launches, and to shared memory by barriers too.
  uint32_t launch_epoch = 0;
  uint32_t barrier_epoch = 0;
};

class Thread {
 public:
  // `registers` has room for the kernel's and its callees', and so has the frame.
  Thread(Block& block, uint32_t index, uint64_t* registers, uint64_t frame);

  // Until it ends, or comes to an instruction that needs other threads.
  void run();
  bool has_ended() const { return next_ == nullptr; }
  const Instruction* waits_at() const { return waits_at_; }
  // Completes that instruction.
  void resume(uint64_t result = 0, bool second_result = false);

  uint64_t read(const Operand& operand) const {
    return registers_[operand.slot] + operand.constant;
  }
  bool is_true(const Operand& operand) const {
    return (read(operand) % 2 != 0) != operand.is_negated;
  }

 private:
  struct Caller {
    const Function* function;
    const Instruction* call;
  };

  bool execute(const Instruction& instruction);  // Whether to go on.
  uint64_t compute(const Instruction& instruction);
  uint64_t special(Special which) const;
  void move_list(const Instruction& instruction);
  std::byte* reach(const Instruction& instruction, int operand, size_t bytes,
                   const std::byte* stored);
  void load(const Instruction& instruction);
  void store(const Instruction& instruction);
  void enter(const Instruction& call);
  void leave();

  Block* block_;
  uint32_t index_;
  uint64_t* registers_;
  const Function* function_;
  const Instruction* next_;
  const Instruction* waits_at_ = nullptr;
  std::vector<Caller> callers_;
  bool carry_ = false;
};

}  // namespace tsh::ptx
