#include "runtime/ops/random.h"

#include <cmath>
#include <random>

#include "kernels/cpu/random.h"
#include "runtime/base/error.h"
#include "runtime/core/extended_backend.h"
#include "runtime/gate/op_scope.h"
#include "runtime/ops/complex_views.h"

namespace tsh {
namespace {

constexpr OpInfo kRand = {"rand", "", {.on_host = true}};
constexpr OpInfo kRandomFill = {"random_", "", {.effect = Effect::kRandom, .on_host = true}};

Ref<RandomStream> seeded_default;

Dtype floating_dtype(Dtype dtype) {
  if (is_extended(dtype)) refuse_extended(dtype);
  if (is_floating(dtype)) return dtype;
  throw NotImplementedError("{} makes floats, not {}\nhelp: use randint for integers",
                            context.operation.name, name_of(dtype));
}

void check_range(int64_t low, int64_t high, Dtype dtype) {
  if (low >= high)
    throw RuntimeError("there is no integer from {} up to {}; low must be less than high", low,
                       high);
  if (static_cast<double>(low) < lowest_value(dtype) ||
      static_cast<double>(high - 1) > highest_value(dtype)) {
    throw RuntimeError("integers from {} up to {} do not fit in {}\nhelp: use a wider dtype", low,
                       high, name_of(dtype));
  }
}

int64_t greatest_consecutive(Dtype dtype) {
  const uint64_t power = uint64_t{1} << traits_of(dtype).digits;
  return static_cast<int64_t>(is_floating(dtype) ? power : power - 1);
}

template <typename Kernel>
Tensor overwrite(std::string_view node, const Tensor& destination, Kernel kernel) {
  OpScope op(kRandomFill.with_backward(node), {&destination}, Destination::in_place(destination));
  return op.write_in_place({kRandomFill.write}, kernel);
}

template <typename Draw>
Tensor draw_all(Layout layout, Dtype dtype, const TensorOptions& options, const Destination& into,
                Draw draw) {
  OpScope op(kRand, {}, into);
  return op.produce(
      {std::move(layout), dtype, options.like(into).device_or_default(), StepKind::kNew},
      [&](const WriteGate& gate) { draw(gate.output()); });
}

// PyTorch draws a complex tensor as the floats of its parts.
template <typename Fill>
Tensor draw_parts(Layout layout, const TensorOptions& options, Fill fill) {
  OpScope op(for_complex(kRand), {});
  const Tensor result = zeros(std::move(layout), options);
  fill(view_as_real(result));
  return op.finish(result);
}

bool wants_complex(const TensorOptions& options, const Destination& into) {
  return into.is_fresh() && is_complex(options.dtype_or_float());
}

}  // namespace

RandomStream::RandomStream(uint64_t seed) { restart(seed); }

RandomStream::~RandomStream() = default;

void RandomStream::restart(uint64_t seed) {
  numbers_ = std::make_unique<kernels::cpu::Generator>(static_cast<uint32_t>(seed));
  seed_ = seed;
}

RandomStream& default_stream() {
  if (!seeded_default) seeded_default = make_ref<RandomStream>(std::random_device()());
  return *seeded_default;
}

void forget_seed() { seeded_default = {}; }

Tensor rand(Layout layout, const TensorOptions& options, RandomStream& stream, Destination into) {
  if (wants_complex(options, into)) {
    return draw_parts(std::move(layout), options,
                      [&](const Tensor& parts) { fill_uniform(parts, 0, 1, stream); });
  }
  return draw_all(
      std::move(layout), floating_dtype(options.like(into).dtype_or_float()), options, into,
      [&](const kernels::StridedView& output) { stream.numbers().uniform(output, 0, 1); });
}

Tensor randn(Layout layout, const TensorOptions& options, RandomStream& stream, Destination into) {
  if (wants_complex(options, into)) {
    return draw_parts(std::move(layout), options,
                      [&](const Tensor& parts) { fill_normal(parts, 0, std::sqrt(0.5), stream); });
  }
  const bool in_blocks = is_contiguous(layout);
  if (!layout.empty()) floating_dtype(options.like(into).dtype_or_float());
  return draw_all(std::move(layout), options.like(into).dtype_or_float(), options, into,
                  [&](const kernels::StridedView& output) {
                    stream.numbers().normal(output, 0, 1, in_blocks);
                  });
}

Tensor randint(int64_t low, int64_t high, Layout layout, const TensorOptions& options,
               RandomStream& stream, Destination into) {
  const Dtype dtype = options.like(into).dtype.value_or(Dtype::kInt64);
  check_range(low, high, dtype);

  return draw_all(std::move(layout), dtype, options, into, [&](const kernels::StridedView& output) {
    stream.numbers().integers(output, low, high);
  });
}

Tensor randperm(int64_t count, RandomStream& stream, const TensorOptions& options,
                Destination into) {
  const Dtype dtype = options.like(into).dtype.value_or(Dtype::kInt64);
  Layout layout = contiguous_layout({&count, 1});
  if (dtype == Dtype::kBool) throw NotImplementedError("randperm makes numbers, not bools");
  if (static_cast<double>(count - 1) > highest_value(dtype)) {
    throw RuntimeError("{} does not fit in {}\nhelp: use a wider dtype", count - 1, name_of(dtype));
  }
  return draw_all(std::move(layout), dtype, options, into, [&](const kernels::StridedView& output) {
    stream.numbers().permutation(output.data, dtype, count);
  });
}

Tensor fill_uniform(const Tensor& destination, double low, double high, RandomStream& stream) {
  const double limit = highest_value(floating_dtype(destination.dtype()));
  if (!(-limit <= low && low <= high && high <= limit && high - low <= limit)) {
    throw RuntimeError(
        "cannot draw {} from {} up to {}; the ends must be in order, and they and their distance "
        "must fit",
        name_of(destination.dtype()), low, high);
  }
  return overwrite("UniformBackward0", destination, [&](const WriteGate& gate) {
    stream.numbers().uniform(gate.output(), low, high);
  });
}

Tensor fill_integers(const Tensor& destination, std::optional<int64_t> low,
                     std::optional<int64_t> high, RandomStream& stream) {
  const Dtype dtype = destination.dtype();
  if (is_extended(dtype)) refuse_extended(dtype);
  const int64_t first = low.value_or(0);
  const int64_t greatest = greatest_consecutive(dtype);
  check_range(first, high.value_or(std::min(greatest, INT64_MAX - 1) + 1), dtype);
  const std::string_view node = low    ? "RandomBackward0"
                                : high ? "RandomBackward1"
                                       : "RandomBackward2";
  return overwrite(node, destination, [&](const WriteGate& gate) {
    if (!low && !high) return stream.numbers().natural_numbers(gate.output(), greatest);
    stream.numbers().integers(gate.output(), first,
                              high.value_or(static_cast<int64_t>(greatest + uint64_t{1})));
  });
}

Tensor fill_normal(const Tensor& destination, double mean, double deviation, RandomStream& stream) {
  if (!(deviation >= 0)) throw RuntimeError("std must be 0 or more, not {}", deviation);
  if (destination.numel() > 0) floating_dtype(destination.dtype());
  return overwrite("NormalBackward0", destination, [&](const WriteGate& gate) {
    stream.numbers().normal(gate.output(), mean, deviation, is_contiguous(destination.layout()));
  });
}

}  // namespace tsh
