#include "runtime/core/extended_backend.h"

#include <array>
#include <memory>
#include <new>
#include <vector>

#include "kernels/common/backend.h"
#include "kernels/common/functors.h"
#include "kernels/common/reduction.h"
#include "runtime/base/missing_feature.h"
#include "runtime/core/context.h"
#include "runtime/core/scalar.h"
#include "runtime/geometry/layout.h"

namespace tsh {
namespace {

using kernels::Backend;
using kernels::LoopPlan;
using kernels::StridedView;

constexpr std::array kParts = {Part::kReal, Part::kImaginary};

// The basic dtype as which the elements of a dtype that is not complex are moved.
Dtype carrier_of(Dtype dtype) {
  return is_storage_only(dtype) ? dtype_of_width(element_size(dtype)) : dtype;
}

StridedView carried(StridedView view) {
  view.dtype = carrier_of(view.dtype);
  return view;
}

std::byte* start_of_part(std::byte* data, Dtype dtype, Part part) {
  return part == Part::kImaginary && data != nullptr ? data + element_size(dtype) / 2 : data;
}

// One part of a complex view.
class PartView : public StridedView {
 public:
  PartView(const StridedView& whole, Part part) : StridedView(whole), doubled_(whole.strides) {
    // The stride of a dimension that is never stepped along may be too large to double.
    for (size_t d = 0; d < sizes.size(); ++d) doubled_[d] *= sizes[d] > 1 ? 2 : 0;
    data = start_of_part(data, dtype, part);
    dtype = real_dtype(dtype);
    strides = doubled_;
  }
  PartView(const PartView&) = delete;

 private:
  DimVector doubled_;
};

// Device memory for the length of one kernel.
auto scratch(Backend& backend, size_t bytes) {
  const auto release = [&backend, bytes](std::byte* data) { backend.deallocate(data, bytes); };
  std::unique_ptr<std::byte, decltype(release)> data(
      backend.allocate(bytes, kernels::Contents::kAnything), release);
  if (!data) throw std::bad_alloc();
  return data;
}

// The same loop, with one operand replaced by a buffer that it runs through in order.
LoopPlan with_packed(LoopPlan plan, int operand, std::byte* data, Dtype dtype) {
  plan.operands[operand] = {data, dtype, false};
  int64_t stride = element_size(dtype);
  for (int d = 0; d < plan.rank; stride *= plan.dims[d++].size)
    plan.dims[d].strides[operand] = stride;
  return plan;
}

void require_basic(Dtype dtype) {
  if (is_extended(dtype)) refuse_extended(dtype);
}

class ExtendedBackend final : public Backend {
 public:
  explicit ExtendedBackend(Backend& basic) : basic_(basic) {}

  std::byte* allocate(size_t bytes, kernels::Contents contents) override {
    return basic_.allocate(bytes, contents);
  }
  void deallocate(std::byte* data, size_t bytes) noexcept override {
    basic_.deallocate(data, bytes);
  }
  void upload(std::byte* device, const std::byte* host, size_t bytes) override {
    basic_.upload(device, host, bytes);
  }
  void download(std::byte* host, const std::byte* device, size_t bytes) override {
    basic_.download(host, device, bytes);
  }
  void synchronize() override { basic_.synchronize(); }
  kernels::FusedKernels* fused() override { return basic_.fused(); }  // For basic dtypes only.

  void fill(const LoopPlan& plan, uint64_t bits) override {
    const Dtype dtype = plan.operands[0].dtype;
    if (is_extended(dtype)) return fill_extended(plan, bits);
    basic_.fill(plan, bits);
  }

  void copy(const LoopPlan& plan) override {
    if (is_extended(plan.operands[0].dtype) || is_extended(plan.operands[1].dtype))
      return copy_extended(plan);
    basic_.copy(plan);
  }

  void pointwise(int functor, Dtype arithmetic, const LoopPlan& plan) override {
    for (int i = 0; i < plan.operand_count; ++i) require_basic(plan.operands[i].dtype);
    require_basic(arithmetic);
    basic_.pointwise(functor, arithmetic, plan);
  }

  void zero_triangle(const kernels::TrianglePlan& plan) override {
    const Dtype dtype = plan.loop.operands[0].dtype;
    if (!is_extended(dtype)) return basic_.zero_triangle(plan);
    basic_.zero_triangle({plan_for_part(plan.loop, Part::kReal), plan.kept_distance});
    if (is_complex(dtype))
      basic_.zero_triangle({plan_for_part(plan.loop, Part::kImaginary), plan.kept_distance});
  }

  void tabulate(std::byte* data, Dtype dtype, int64_t count,
                const kernels::Sequence& sequence) override {
    require_basic(dtype);
    basic_.tabulate(data, dtype, count, sequence);
  }

  void reduce(kernels::Reduction reduction, const StridedView& output,
              const StridedView& input) override {
    using enum kernels::Reduction;
    if (is_complex(input.dtype) && (reduction == kSum || reduction == kMean)) {
      for (const Part part : kParts)
        basic_.reduce(reduction, PartView(output, part), PartView(input, part));
      return;
    }
    require_basic(input.dtype);
    basic_.reduce(reduction, output, input);
  }

  void cumulative_sum(const StridedView& output, const StridedView& input, int dim) override {
    require_basic(input.dtype);
    basic_.cumulative_sum(output, input, dim);
  }

  void cumulative_product(const StridedView& output, const StridedView& input, int dim) override {
    require_basic(input.dtype);
    basic_.cumulative_product(output, input, dim);
  }

  void matmul(const StridedView& output, const StridedView& left,
              const StridedView& right) override {
    require_basic(output.dtype);
    basic_.matmul(output, left, right);
  }

  bool add_offsets(const StridedView& offsets, const StridedView& index,
                   const kernels::IndexedDimension& dim) override {
    return basic_.add_offsets(offsets, index, dim);
  }

  void gather(const StridedView& output, const StridedView& source,
              const StridedView& offsets) override {
    if (!is_complex(output.dtype)) return basic_.gather(carried(output), carried(source), offsets);
    for_each_part(offsets, [&](Part part, const StridedView& doubled) {
      basic_.gather(PartView(output, part), PartView(source, part), doubled);
    });
  }

  void scatter(const StridedView& output, const StridedView& offsets, const StridedView& values,
               kernels::Combine combine, const kernels::Targets& targets) override {
    using enum kernels::Combine;
    if (combine != kReplace && !(combine == kAdd && is_complex(output.dtype)))
      require_basic(output.dtype);
    if (!is_complex(output.dtype))
      return basic_.scatter(carried(output), offsets, carried(values), combine, targets);
    for_each_part(offsets, [&](Part part, const StridedView& doubled) {
      basic_.scatter(PartView(output, part), doubled, PartView(values, part), combine,
                     {2 * targets.extent - 1, targets.overlapping});
    });
  }

  void list_true(const StridedView& output, const StridedView& mask) override {
    basic_.list_true(output, mask);
  }

  void sort_positions(const StridedView& positions, const StridedView& input, int dim,
                      const kernels::Ordering& ordering) override {
    require_basic(input.dtype);
    basic_.sort_positions(positions, input, dim, ordering);
  }

  int64_t group_by_sorting(IntSpan keys, int64_t limit,
                           const kernels::Grouping& grouping) override {
    return basic_.group_by_sorting(keys, limit, grouping);
  }
  int64_t group_by_merging(IntSpan keys, int64_t limit, int64_t split,
                           const kernels::Grouping& grouping) override {
    return basic_.group_by_merging(keys, limit, split, grouping);
  }

 private:
  [[gnu::noinline]] void fill_extended(const LoopPlan& plan, uint64_t bits) {
    basic_.fill(plan_for_part(plan, Part::kReal), bits);
    if (is_complex(plan.operands[0].dtype)) basic_.fill(plan_for_part(plan, Part::kImaginary), 0);
  }

  [[gnu::noinline]] void copy_extended(const LoopPlan& plan) {
    const Dtype to = plan.operands[0].dtype;
    const Dtype from = plan.operands[1].dtype;
    if (to != from && (is_storage_only(to) || is_storage_only(from) || to == Dtype::kBool))
      return convert_on_host(plan);
    basic_.copy(plan_for_part(plan, Part::kReal));
    if (!is_complex(to)) return;
    LoopPlan imaginary = plan_for_part(plan, Part::kImaginary);
    if (is_complex(from)) return basic_.copy(imaginary);
    imaginary.operand_count = 1;
    imaginary.sequential = false;
    for (int d = 0; d < imaginary.rank; ++d) imaginary.dims[d].strides[1] = 0;
    basic_.fill(imaginary, 0);
  }

  // No kernel converts these dtypes, so each element goes through a Scalar, which converts to any.
  void convert_on_host(const LoopPlan& plan) {
    const Dtype to = plan.operands[0].dtype;
    const Dtype from = plan.operands[1].dtype;
    std::vector<std::byte> source(checked_mul(plan.count, element_size(from)));
    std::vector<std::byte> result(checked_mul(plan.count, element_size(to)));
    const auto packed = scratch(basic_, std::max(source.size(), result.size()));
    copy(with_packed(plan, 0, packed.get(), from));
    basic_.download(source.data(), packed.get(), source.size());
    for (int64_t i = 0; i < plan.count; ++i) {
      const Scalar number = Scalar::load(&source[i * element_size(from)], from);
      number.wrapped(to).store(&result[i * element_size(to)]);
    }
    basic_.upload(packed.get(), result.data(), result.size());
    copy(with_packed(plan, 1, packed.get(), to));
  }

  // Calls `move(part, offsets that count floats)`, given offsets that count complex elements.
  template <typename Move>
  void for_each_part(const StridedView& offsets, Move move) {
    const Layout layout = contiguous_layout(offsets.sizes);
    const auto buffer = scratch(basic_, layout.end_offset() * sizeof(int64_t));
    const StridedView doubled = {buffer.get(), Dtype::kInt64, layout.sizes(), layout.strides()};
    basic_.pointwise(kernels::Functors::kIndexOf<kernels::Add>, Dtype::kInt64,
                     kernels::plan_loop(doubled, std::array{offsets, offsets}));
    for (const Part part : kParts) move(part, doubled);
  }

  Backend& basic_;
};

}  // namespace

Backend& with_extended_dtypes(Backend& basic) { return *new ExtendedBackend(basic); }

LoopPlan plan_for_part(LoopPlan plan, Part part) {
  for (auto& [data, dtype, host_scalar] : std::span(plan.operands).first(plan.operand_count)) {
    if (is_complex(dtype)) data = start_of_part(data, dtype, part);
    dtype = carrier_of(real_dtype(dtype));
  }
  return plan;
}

[[gnu::noinline]] void refuse_extended(Dtype dtype) {
  throw MissingFeature<>(
      "tensorsh leaves out {} for {}\nhelp: {}", context.operation.name, name_of(dtype),
      is_complex(dtype)    ? "work on .real and .imag, or on view_as_real(x)"
      : is_floating(dtype) ? "it only stores and converts this dtype; compute with .float()"
                           : "it only stores and converts this dtype; compute with .long()");
}

}  // namespace tsh
