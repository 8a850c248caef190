#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace tsh::io {

// Data moves in pieces of this size, between which Ctrl-C is heeded and progress is shown.
inline constexpr int64_t kPieceBytes = int64_t{16} << 20;

enum class Direction : uint8_t { kLoading, kSaving };

// How far a load or a save has come.
class Progress {
 public:
  // Told of each step. The last call has `done == total`, even after a failure.
  static inline std::function<void(const Progress&)> handler;

  Progress(Direction way, std::string file, int64_t bytes)
      : direction(way), name(std::move(file)), total(bytes) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    done_ = total;
    if (handler) handler(*this);
  }

  int64_t done() const { return done_; }
  void advance(int64_t bytes) {
    done_ += bytes;
    if (handler && done_ < total) handler(*this);
  }

  const Direction direction;
  const std::string name;
  const int64_t total;
  const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

 private:
  int64_t done_ = 0;
};

}  // namespace tsh::io
