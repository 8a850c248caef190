#include "tests/ptx/grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "tests/ptx/thread.h"

namespace tsh::ptx {
namespace {

uint32_t next_epoch() {
  static uint32_t latest = 0;
  return ++latest;
}

// The lane that `lane` reads in a shuffle, and whether that is within its segment.
std::pair<int, bool> shuffle_source(const Thread& thread, int lane) {
  const Instruction& shuffle = *thread.waits_at();
  const auto amount = static_cast<int>(thread.read(shuffle.operands[2]) % kWarpSize);
  const uint64_t limits = thread.read(shuffle.operands[3]);
  const auto segment = static_cast<int>((limits >> 8) % kWarpSize);
  const int edge = (lane & segment) | (static_cast<int>(limits % kWarpSize) & ~segment);
  const int source = shuffle.has(kUp)          ? lane - amount
                     : shuffle.has(kDown)      ? lane + amount
                     : shuffle.has(kButterfly) ? lane ^ amount
                                               : (lane & segment) | (amount & ~segment);
  const bool is_inside = shuffle.has(kUp) ? source >= edge : source <= edge;
  return {is_inside ? source : lane, is_inside};
}

// Completes the instruction at which `waiter` stands, if all the lanes that it names have come.
bool meet(std::span<Thread> warp, const Thread& waiter) {
  const Instruction& wanted = *waiter.waits_at();
  const uint64_t named = waiter.read(wanted.operands[wanted.operand_count - 1]);
  std::array<uint64_t, kWarpSize> offered = {};
  uint32_t present = 0;
  uint32_t ballot = 0;
  for (size_t lane = 0; lane < warp.size(); ++lane) {
    if ((named >> lane & 1) == 0 || warp[lane].has_ended()) continue;
    const Instruction* own = warp[lane].waits_at();
    if (own == nullptr || own->op != wanted.op) return false;
    present |= 1U << lane;
    offered[lane] = wanted.type.fit(warp[lane].read(own->operands[1]));
    if (warp[lane].is_true(own->operands[1])) ballot |= 1U << lane;
  }
  for (int lane = 0; lane < std::ssize(warp); ++lane) {
    Thread& thread = warp[lane];
    if ((present >> lane & 1) == 0) continue;
    if (wanted.op == Op::kShuffle) {
      const auto [source, is_inside] = shuffle_source(thread, lane);
      if ((present >> source & 1) == 0)
        throw Fault(fmt::format("a shuffle from a lane that is absent, at `{}`", wanted.text));
      thread.resume(offered[source], is_inside);
    } else if (wanted.op == Op::kMatch) {
      uint32_t equal = 0;
      for (uint32_t other = 0; other < kWarpSize; ++other)
        equal |= (offered[other] == offered[lane] ? 1U : 0U) << other;
      thread.resume(equal & present);
    } else if (wanted.has(kAll) || wanted.has(kAny)) {
      thread.resume((wanted.has(kAll) ? ballot == present : ballot != 0) ? 1 : 0);
    } else {
      thread.resume(ballot);
    }
  }
  return present != 0;
}

// Takes a warp to its end or to the block's next barrier.
void run_warp(std::span<Thread> warp) {
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (Thread& thread : warp) {
      if (!thread.has_ended() && thread.waits_at() == nullptr) thread.run();
    }
    for (const Thread& thread : warp) {
      if (thread.waits_at() != nullptr && thread.waits_at()->op != Op::kBarrier)
        has_moved |= meet(warp, thread);
    }
  }
}

// Lets all threads past their barrier. Returns false if all have ended instead.
bool pass_barrier(std::span<Thread> threads, bool must_all_come) {
  const auto waiter = std::ranges::find_if_not(threads, &Thread::has_ended);
  if (waiter == threads.end()) return false;
  const Instruction& barrier = *waiter->waits_at();
  size_t waiting = 0;
  size_t votes = 0;
  for (const Thread& thread : threads) {
    const Instruction* own = thread.waits_at();
    if (own != nullptr ? own->op != Op::kBarrier || (must_all_come && own != &barrier)
                       : must_all_come)
      throw Fault(fmt::format("a barrier that not all threads reach, at `{}`", barrier.text));
    if (own == nullptr) continue;
    ++waiting;
    if (thread.is_true(own->operands[own->operand_count - 1])) ++votes;
  }
  const bool holds = barrier.has(kWithAnd) ? votes == waiting : votes > 0;
  for (Thread& thread : threads) {
    if (!thread.has_ended()) thread.resume(holds ? 1 : 0);
  }
  return true;
}

void copy_arguments(const Launch& launch, Memory& memory) {
  const std::vector<Variable>& parameters = launch.kernel.parameters;
  memory.reset(Memory::kParameters,
               parameters.empty() ? 0 : parameters.back().offset + parameters.back().size);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto [offset, size] = parameters[i];
    std::memcpy(memory.at(Memory::start_of(Memory::kParameters) + offset, size),
                launch.arguments[i], size);
  }
}

}  // namespace

void run_grid(const Launch& launch, Memory& memory) {
  const Function& kernel = launch.kernel;
  copy_arguments(launch, memory);
  // Threads that never wait for each other can use the same registers in turn.
  const size_t seats = kernel.synchronizes ? launch.threads : 1;
  const size_t register_count = kernel.registers + kernel.callee_registers;
  const size_t frame_bytes = kernel.frame_bytes + kernel.callee_frame_bytes;
  static std::vector<uint64_t> registers;
  registers.resize(std::max(registers.size(), seats * register_count));
  memory.reset(Memory::kLocal, seats * frame_bytes);

  Block block = {launch, memory, 0, next_epoch()};
  std::vector<Thread> threads;
  for (; block.index < launch.blocks; ++block.index) {
    memory.reset(Memory::kShared, kernel.shared_bytes);
    threads.clear();
    for (uint32_t i = 0; i < launch.threads; ++i) {
      threads.emplace_back(block, i, &registers[i % seats * register_count],
                           Memory::start_of(Memory::kLocal) + i % seats * frame_bytes);
    }
    do {
      block.barrier_epoch = next_epoch();
      for (size_t first = 0; first < threads.size(); first += kWarpSize)
        run_warp(
            std::span(threads).subspan(first, std::min<size_t>(kWarpSize, threads.size() - first)));
    } while (pass_barrier(threads, launch.checks_races));
  }
}

}  // namespace tsh::ptx
