#pragma once

// Random numbers. They are drawn on the host, so every device gets the same ones.

#include <cstdint>
#include <memory>

#include "runtime/ops/creation.h"

namespace tsh {

namespace kernels::cpu {
class Generator;
}

// What torch.Generator is: a seed, and how far its numbers have been drawn.
class RandomStream final : public RefCounted {
 public:
  explicit RandomStream(uint64_t seed);
  ~RandomStream() override;

  void restart(uint64_t seed);
  uint64_t seed() const { return seed_; }
  kernels::cpu::Generator& numbers() { return *numbers_; }

 private:
  uint64_t seed_ = 0;
  std::unique_ptr<kernels::cpu::Generator> numbers_;
};

RandomStream& default_stream();
// As at start-up: the default stream is next seeded from the operating system.
void forget_seed();

Tensor rand(Layout layout, const TensorOptions& options, RandomStream& stream = default_stream(),
            Destination into = {});
Tensor randn(Layout layout, const TensorOptions& options, RandomStream& stream = default_stream(),
             Destination into = {});
Tensor randint(int64_t low, int64_t high, Layout layout, const TensorOptions& options,
               RandomStream& stream = default_stream(), Destination into = {});
Tensor randperm(int64_t count, RandomStream& stream, const TensorOptions& options,
                Destination into = {});

Tensor fill_uniform(const Tensor& destination, double low, double high,
                    RandomStream& stream = default_stream());
// Without `high`, goes up to where the dtype first skips an integer.
Tensor fill_integers(const Tensor& destination, std::optional<int64_t> low,
                     std::optional<int64_t> high, RandomStream& stream = default_stream());
Tensor fill_normal(const Tensor& destination, double mean, double deviation,
                   RandomStream& stream = default_stream());

}  // namespace tsh
