#include "interp/eval/memory_reserve.h"

#include <atomic>
#include <cstdlib>
#include <new>
#include <utility>

namespace tsh::interp {
namespace {

constexpr size_t kReserveBytes = size_t{1} << 20;
constexpr size_t kSmallestPiece = 1024;

struct Piece {
  Piece* next;
};

std::atomic<Piece*> reserve = nullptr;  // A kernel's thread may be the one that runs out.

void release(Piece* pieces) {
  while (pieces != nullptr) std::free(std::exchange(pieces, pieces->next));
}

// All or nothing. It comes in pieces where the pool's slabs have left the heap with small gaps
// only.
Piece* gather() {
  Piece* pieces = nullptr;
  size_t held = 0;
  for (size_t size = kReserveBytes; size >= kSmallestPiece; size /= 2) {
    while (void* memory = std::malloc(size)) {
      pieces = new (memory) Piece{pieces};
      held += size;
      if (held >= kReserveBytes) return pieces;
    }
  }
  release(pieces);
  return nullptr;
}

}  // namespace

void renew_memory_reserve() {
  if (reserve != nullptr) return;
  std::set_new_handler([] {
    release(reserve.exchange(nullptr));
    throw std::bad_alloc();
  });
  // Never the last free bytes, which the user needs in order to delete something.
  if (Piece* left_free = gather()) {
    reserve = gather();
    release(left_free);
  }
}

}  // namespace tsh::interp
