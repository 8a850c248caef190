#include "interp/library/torch/generator_object.h"
#include "interp/library/torch/op_table.h"
#include "interp/library/torch/ops/like.h"
#include "runtime/ops/bernoulli.h"
#include "runtime/ops/sampling.h"

namespace tsh::interp {
namespace {

using enum OpKind;
using Format = std::optional<MemoryFormat>;
using Draw = Tensor (*)(Layout, const TensorOptions&, RandomStream&, Destination);

template <Draw Make>
Tensor sized(IntSpan size, RandomStream& stream, const TensorOptions& options, Destination into) {
  return Make(contiguous_layout(size), options, stream, into);
}

template <Draw Make>
Tensor like(const Tensor& model, Format format, RandomStream& stream,
            const TensorOptions& options) {
  return Make(layout_of(model, format), options.like(model), stream, {});
}

Tensor integers(int64_t low, int64_t high, IntSpan size, RandomStream& stream,
                const TensorOptions& options, Destination into) {
  return randint(low, high, contiguous_layout(size), options, stream, into);
}

Tensor integers_like(const Tensor& model, int64_t low, int64_t high, Format format,
                     RandomStream& stream, const TensorOptions& options) {
  return randint(low, high, layout_of(model, format), options.like(model), stream);
}

}  // namespace

void declare_random_ops(OpTable& table) {
  constexpr std::string_view kSized = "size, *, generator=None";
  constexpr std::string_view kRandomLike = "input, *, memory_format=None, generator=None";

  table.start_family("Random");
  table.add(manual_seed,
            {"manual_seed", "seed: SymInt", kConfigures, kFunction,
             "Restarts the random numbers, which are then PyTorch's.", "manual_seed(0); rand(2)"});
  table.add([] { return static_cast<int64_t>(default_stream().seed()); },
            {"initial_seed", "", kConfigures, kFunction, "The seed of the random numbers.",
             "manual_seed(7); initial_seed()"});
  table.add(sized<rand>, {"rand", kSized, kCreates, kFunction | kOut,
                          "Uniform numbers from 0 up to 1.", "rand(2, 2)"});
  table.add(like<rand>,
            {"rand_like", kRandomLike, kCreates, kFunction,
             "As rand, with the input's sizes, dtype and order in memory.", "rand_like(ones(3))"});
  table.add(sized<randn>, {"randn", kSized, kCreates, kFunction | kOut,
                           "Normal numbers of mean 0 and deviation 1.", "randn(2, 2)"});
  table.add(like<randn>, {"randn_like", kRandomLike, kCreates, kFunction,
                          "As randn, with the input's sizes, dtype and order in memory.",
                          "randn_like(ones(3))"});
  table
      .add([](int64_t high, IntSpan size, RandomStream& stream, const TensorOptions& options,
              Destination into) { return integers(0, high, size, stream, options, into); },
           {"randint", "high: SymInt, size, *, generator=None", kCreates, kFunction | kOut,
            "Integers from low up to, but without, high.", "randint(1, 7, (2, 3))"})
      .overload(integers, "low: SymInt, high: SymInt, size, *, generator=None");
  table
      .add(
          [](const Tensor& model, int64_t high, Format format, RandomStream& stream,
             const TensorOptions& options) {
            return integers_like(model, 0, high, format, stream, options);
          },
          {"randint_like", "input, high, *, memory_format=None, generator=None", kCreates,
           kFunction, "As randint, with the input's sizes, dtype and order in memory.",
           "randint_like(arange(4), 10)"})
      .overload(integers_like, "input, low, high, *, memory_format=None, generator=None");
  table.add(randperm, {"randperm", "n: SymInt, *, generator=None", kCreates, kFunction | kOut,
                       "The integers below n in a random order.", "randperm(5)"});
  table.add(fill_uniform, {"uniform_", "input, from=0, to=1, *, generator=None", kWrites, kMethod,
                           "Fills with uniform random numbers.", "empty(3).uniform_(-1, 1)"});
  table
      .add([](const Tensor& x, int64_t low, std::optional<int64_t> high,
              RandomStream& stream) { return fill_integers(x, low, high, stream); },
           {"random_", "input, from, to, *, generator=None", kWrites, kMethod,
            "Fills with the numbers of randint.", "LongTensor(3).random_(1, 7)"})
      .overload([](const Tensor& x, int64_t high,
                   RandomStream& stream) { return fill_integers(x, {}, high, stream); },
                "input, to, *, generator=None")
      .overload(
          [](const Tensor& x, RandomStream& stream) { return fill_integers(x, {}, {}, stream); },
          "input, *, generator=None");
  table.add(fill_normal, {"normal_", "input, mean=0, std=1, *, generator=None", kWrites, kMethod,
                          "Fills with normal random numbers.", "empty(3).normal_(0, 0.1)"});
  table
      .add([](const Tensor& p, RandomStream& stream,
              Destination into) { return bernoulli(p, p, stream, into); },
           {"bernoulli", "input, *, generator=None", kComputes, kBoth | kOut,
            "1 with the probability that each element gives, or with p, and else 0.",
            "full((4,), 0.5).bernoulli()"})
      .overload(
          [](const Tensor& x, double p, RandomStream& stream) { return bernoulli(x, p, stream); },
          "input, p, *, generator=None");
  table.add(fill_bernoulli,
            {"bernoulli_", "input, p=0.5, *, generator=None", kWrites, kMethod,
             "Fills with 1 at probability p, and else with 0.", "empty(4).bernoulli_(0.9)"});
  table
      .add(normal,
           {"normal", "mean, std=1, *, generator=None", kComputes, kFunction | kOut,
            "Normal numbers, each with its own mean or deviation; or for two numbers, of a size.",
            "normal(arange(3.0), 0.1)"})
      .overload(normal_of_sizes, "mean, std, size, *, generator=None");
  table.add(multinomial,
            {"multinomial", "input, num_samples: SymInt, replacement=False, *, generator=None",
             kComputes, kBoth | kOut, "Positions in each row, drawn with its elements for weights.",
             "multinomial(tensor([0.0, 1, 3]), 2)"});
}

}  // namespace tsh::interp
