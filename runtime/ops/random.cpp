#include "runtime/ops/random.h"

#include <random>

#include "kernels/cpu/random.h"
#include "runtime/alias/write_gate.h"
#include "runtime/autograd/recorder.h"
#include "runtime/core/error.h"

namespace tsh {
namespace {

constexpr Write kDrawn = {.effect = Effect::kRandom, .on_host = true};

Ref<RandomStream> seeded_default;

Dtype floating_dtype(Dtype dtype) {
  if (is_floating(dtype)) return dtype;
  throw NotImplementedError("{} makes floats, not {}\nhelp: use randint for integers",
                            current_operation.name, name_of(dtype));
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
  switch (dtype) {
    case Dtype::kBFloat16:
      return int64_t{1} << 8;
    case Dtype::kFloat16:
      return int64_t{1} << 11;
    case Dtype::kFloat32:
      return int64_t{1} << 24;
    case Dtype::kFloat64:
      return int64_t{1} << 53;
    case Dtype::kInt64:
      return INT64_MAX;
    default:
      return static_cast<int64_t>(highest_value(dtype));
  }
}

template <typename Kernel>
Tensor overwrite(std::string_view node, const Tensor& destination, Kernel kernel) {
  Recorder recorder(node, {&destination}, Destination::in_place(destination));
  return recorder.finish(write_in_place(destination, kDrawn, kernel));
}

template <typename Draw>
Tensor draw_fresh(Layout layout, Dtype dtype, const TensorOptions& options, Draw draw) {
  return produce({}, {std::move(layout), dtype, options.device_or_default(), StepKind::kNew},
                 kDrawn, [&](const WriteGate& gate) { draw(gate.output()); });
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

Tensor rand(Layout layout, const TensorOptions& options, RandomStream& stream) {
  return draw_fresh(
      std::move(layout), floating_dtype(options.dtype_or_float()), options,
      [&](const kernels::StridedView& output) { stream.numbers().uniform(output, 0, 1); });
}

Tensor randn(Layout layout, const TensorOptions& options, RandomStream& stream) {
  const bool in_blocks = is_contiguous(layout);
  if (!layout.empty()) floating_dtype(options.dtype_or_float());
  return draw_fresh(std::move(layout), options.dtype_or_float(), options,
                    [&](const kernels::StridedView& output) {
                      stream.numbers().normal(output, 0, 1, in_blocks);
                    });
}

Tensor randint(int64_t low, int64_t high, Layout layout, const TensorOptions& options,
               RandomStream& stream) {
  const Dtype dtype = options.dtype.value_or(Dtype::kInt64);
  check_range(low, high, dtype);

  return draw_fresh(std::move(layout), dtype, options, [&](const kernels::StridedView& output) {
    stream.numbers().integers(output, low, high);
  });
}

Tensor randperm(int64_t count, const TensorOptions& options, RandomStream& stream) {
  const Dtype dtype = options.dtype.value_or(Dtype::kInt64);
  Layout layout = contiguous_layout({&count, 1});
  if (dtype == Dtype::kBool) throw NotImplementedError("randperm makes numbers, not bools");
  if (static_cast<double>(count - 1) > highest_value(dtype)) {
    throw RuntimeError("{} does not fit in {}\nhelp: use a wider dtype", count - 1, name_of(dtype));
  }
  return draw_fresh(std::move(layout), dtype, options, [&](const kernels::StridedView& output) {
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
