#include <cstring>
#include <variant>

#include "kernels/common/element.h"
#include "kernels/cuda/cuda_backend.h"

namespace tsh::kernels::cuda {
namespace {

template <typename T>
T read_host_scalar(const std::byte* data, Dtype dtype) {
  return visit_dtype(dtype, [&]<typename From>(From value) {
    std::memcpy(&value, data, sizeof value);
    return convert<T>(value);
  });
}

template <typename T>
std::array<T, kMaxOperands - 1> host_scalars(const LoopPlan& plan) {
  std::array<T, kMaxOperands - 1> scalars{};
  for (int i = 1; i < plan.operand_count; ++i) {
    const auto [data, dtype, host_scalar] = plan.operands[i];
    if (host_scalar) scalars[i - 1] = read_host_scalar<T>(data, dtype);
  }
  return scalars;
}

// The dtype that the inputs on the device share. Nothing if they differ, or if the third input is
// one of them, as a kernel that streams loads only two.
std::optional<Dtype> dtype_of_inputs(const LoopPlan& plan) {
  std::optional<Dtype> shared;
  for (int i = 1; i < plan.operand_count; ++i) {
    const LoopPlan::Operand& input = plan.operands[i];
    if (input.host_scalar) continue;
    if (i > 2 || shared.value_or(input.dtype) != input.dtype) return std::nullopt;
    shared = input.dtype;
  }
  return shared;
}

template <typename... Members>
bool is_among(TypeList<Members...> /*group*/, int functor) {
  return ((functor == Functors::kIndexOf<Members>) || ...);
}

int64_t output_width(const LoopPlan& plan) { return element_size(plan.operands[0].dtype); }

}  // namespace

uint64_t CudaBackend::copied_bits(const StridedView& scalar, Dtype dtype) {
  uint64_t bits = 0;
  if (scalar.dtype == dtype) {
    std::memcpy(&bits, scalar.data, element_size(dtype));
  } else {
    visit_dtype(dtype, [&]<typename To>(To) {
      const To value = read_host_scalar<To>(scalar.data, scalar.dtype);
      std::memcpy(&bits, &value, sizeof value);
    });
  }
  return bits;
}

template <typename Kernel>
void CudaBackend::launch_stream(Kernel kernel, int lanes, const Slice& slice,
                                const SliceVisitor& otherwise) {
  const std::optional<StreamPlan> stream = plan_stream(slice.plan, lanes, Kernel::kPacks);
  if (!stream) return otherwise(slice);
  kernel.operands = device_operands(slice.plan);
  kernel.walk = stream->walk;
  launch(kernel, stream->geometry);
  const int64_t done = slice.plan.dims[0].size / lanes * lanes;
  if (done < slice.plan.dims[0].size) otherwise(without_first_columns(slice, done));
}

void CudaBackend::launch_fill(const LoopPlan& plan, uint64_t bits) {
  visit_width(output_width(plan), [&]<typename Word>(Word) {
    const Fill<Word> walking = {.value = static_cast<Word>(bits)};
    if (device_operands(plan)[1].data != nullptr) return launch_loop(walking, plan);
    const StreamFill streaming = {.repeated = raw_of(repeat<kLanesOf<Word>>(walking.value))};
    for_each_slice(plan, [&](const Slice& slice) {
      launch_stream(streaming, kLanesOf<Word>, slice,
                    [&](const Slice& rest) { launch_packs(walking, rest.plan); });
    });
  });
}

void CudaBackend::fill(const LoopPlan& plan, uint64_t bits) {
  const LoopPlan::Operand& mask = plan.operands[1];
  const bool host_mask = plan.operand_count > 1 && mask.host_scalar;
  if (!host_mask || *mask.data != std::byte{0}) launch_fill(plan, bits);
}

void CudaBackend::copy(const LoopPlan& plan) {
  const LoopPlan::Operand& output = plan.operands[0];
  const LoopPlan::Operand& input = plan.operands[1];
  if (input.host_scalar) {
    return launch_fill(plan, copied_bits({input.data, input.dtype}, output.dtype));
  }
  if (input.dtype != output.dtype) return cast(plan);

  for_each_slice(plan, [&](const Slice& slice) {
    visit_width(output_width(plan), [&]<typename Word>(Word) {
      const int partner = transposed_dimension(slice.plan);
      if (partner == 0) {
        return launch_stream(StreamCopy{}, kLanesOf<Word>, slice,
                             [&](const Slice& rest) { launch_packs(Copy<Word>{}, rest.plan); });
      }
      const TransposingCopy<Word> kernel = {device_operands(slice.plan),
                                            plan_tiles(slice.plan, partner)};
      launch(kernel, {kernel.walk.tile_count, kBlockThreads});
    });
  });
}

void CudaBackend::cast(const LoopPlan& plan) {
  const Dtype from = plan.operands[1].dtype;
  // A dtype's arithmetic type holds all its values, so the step through it changes nothing.
  const SliceVisitor walk = [&](const Slice& rest) {
    launch_pointwise(kIdentity, arithmetic_dtype(from), rest.plan);
  };
  for_each_slice(plan, [&](const Slice& slice) {
    visit_dtype(from, [&]<typename From>(From) {
      visit_width(output_width(plan), [&]<typename Word>(Word) {
        using Kernel = StreamCast<From, Word>;
        launch_stream(Kernel{}, Kernel::kLanes, slice, walk);
      });
    });
  });
}

void CudaBackend::pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) {
  const std::optional<Dtype> shared = dtype_of_inputs(plan);
  const bool has_streamed = shared && arithmetic_dtype(*shared) == arithmetic &&
                            visit_dtype(*shared, [&]<typename In>(In) {
                              return map_by_stream<In, Arithmetic>(functor, plan) ||
                                     map_by_stream<In, Comparisons>(functor, plan) ||
                                     map_by_stream<In, Logic>(functor, plan) ||
                                     map_by_stream<In, Activations>(functor, plan);
                            });
  if (!has_streamed) launch_pointwise(functor, arithmetic, plan);
}

// Does nothing, and returns false, unless there is such a kernel for the functor and the operands.
template <typename In, typename Group>
bool CudaBackend::map_by_stream(int functor, const LoopPlan& plan) {
  using Kernel = StreamMap<In, Group>;
  if constexpr (Kernels::kContains<Kernel>) {
    using T = Kernel::T;
    const Dtype result = std::is_same_v<Group, Comparisons> ? Dtype::kBool : kDtypeOf<In>;
    if (!is_among(Group{}, functor) || plan.operands[0].dtype != result) return false;
    Kernel kernel = {.functor = functor, .scalars = host_scalars<T>(plan)};
    if constexpr (!Kernel::kIsWidened) {
      for (int i = 0; i < 2; ++i)
        kernel.repeated[i] = raw_of(repeat<Kernel::kLanes>(kernel.scalars[i]));
    }
    // In a pack of bools, any other number would turn into 1.
    if (std::is_same_v<In, Bool> && std::ranges::max(kernel.scalars) > 1) return false;
    const SliceVisitor walk = [&](const Slice& rest) {
      launch_pointwise(functor, kDtypeOf<T>, rest.plan);
    };
    for_each_slice(plan,
                   [&](const Slice& slice) { launch_stream(kernel, Kernel::kLanes, slice, walk); });
    return true;
  }
  return false;
}

void CudaBackend::launch_pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) {
  visit_dtype(arithmetic, [&]<typename T>(T) {
    if constexpr (std::is_arithmetic_v<T>)
      launch_loop(Pointwise<T>{.functor = functor, .scalars = host_scalars<T>(plan)}, plan);
  });
}

void CudaBackend::zero_triangle(const TrianglePlan& plan) {
  for_each_slice(plan.loop, [&](const Slice& slice) {
    visit_width(output_width(slice.plan), [&]<typename Word>(Word) {
      const StreamTriangle<Word> streaming = {
          .kept_distance = plan.kept_distance - slice.offsets[1],
          .step = static_cast<int>(slice.plan.dims[0].strides[1])};
      launch_stream(streaming, kLanesOf<Word>, slice, [&](const Slice& rest) {
        launch_packs(ZeroTriangle<Word>{.kept_distance = plan.kept_distance - rest.offsets[1]},
                     rest.plan);
      });
    });
  });
}

void CudaBackend::tabulate(std::byte* data, Dtype dtype, int64_t count, const Sequence& sequence) {
  const View output = View::contiguous(data, dtype, {count});
  const LoopPlan plan = loop_over(output, output.positions());
  std::visit(
      [&]<typename Rule>(const Rule& rule) { launch_loop(Tabulate<Rule>{.rule = rule}, plan); },
      sequence.rule);
}

void CudaBackend::enumerate(const LoopPlan& plan) {
  for_each_slice(plan, [&](const Slice& slice) {
    launch_packs(Enumerate{.first_position = slice.offsets[1]}, slice.plan);
  });
}

}  // namespace tsh::kernels::cuda
