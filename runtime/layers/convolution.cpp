#include "runtime/layers/convolution.h"

#include "runtime/base/error.h"
#include "runtime/layers/padding.h"
#include "runtime/layers/windows.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kConvolution = {"convolution", "ConvolutionBackward0"};

// A convolution over one dimension is one over images of height 1.
Tensor as_images(const Tensor& tensor) {
  return tensor.rank() == 3 ? unsqueeze(tensor, 2) : tensor;
}

// A convolution as one matrix product for each group: output = filters @ patches. A filter is a row
// of the weights of one output channel, and a patch a column of the inputs under one window.
class ConvolutionPlan {
 public:
  ConvolutionPlan(const Tensor& images, const Tensor& kernels, const Sliding& sliding,
                  int64_t groups, MemoryFormat format)
      : windows_(images.sizes(), sliding),
        groups_(groups),
        batch_(images.size(0)),
        in_channels_(images.size(1)),
        out_channels_(kernels.size(0)),
        format_(format) {}

  Tensor output(const Tensor& input, const Tensor& weight) const {
    const auto [height, width] = windows_.counts();
    return transpose(
        view(bmm(filters(weight), patches(input)), DimVector{out_channels_, batch_, height, width}),
        0, 1);
  }

  Tensor input_gradient(const Tensor& grad, const Tensor& weight) const {
    DimVector sizes = {in_channels_};
    sizes.append(windows_.sliding().kernel);
    sizes.push_back(batch_);
    sizes.append(windows_.counts());
    const Tensor taps = view(bmm(transpose_last_two(filters(weight)), output_rows(grad)), sizes);
    return windows_.add_up(permute(taps, DimVector{3, 0, 4, 5, 1, 2}));
  }

  Tensor weight_gradient(const Tensor& grad, const Tensor& input) const {
    const auto [height, width] = windows_.sliding().kernel;
    return view(bmm(output_rows(grad), transpose_last_two(patches(input))),
                DimVector{out_channels_, in_channels_ / groups_, height, width});
  }

  // How PyTorch lays out these images, as a tensor of `rank` dimensions.
  Layout layout_for(const Tensor& images, int rank) const {
    Layout layout = formatted_layout(images.sizes(), format_);
    if (rank == 3) layout.erase(2);
    return layout;
  }

 private:
  int64_t patch_size() const {
    return checked_mul(in_channels_ / groups_, element_count(windows_.sliding().kernel));
  }
  int64_t patch_count() const { return checked_mul(batch_, element_count(windows_.counts())); }

  Tensor filters(const Tensor& weight) const {
    return reshape(wide(weight), DimVector{groups_, out_channels_ / groups_, patch_size()});
  }
  Tensor patches(const Tensor& input) const {
    const Tensor taps = windows_.taps_of(as_images(wide(input)), 0);
    return reshape(permute(taps, DimVector{1, 4, 5, 0, 2, 3}),
                   DimVector{groups_, patch_size(), patch_count()});
  }
  Tensor output_rows(const Tensor& grad) const {
    return reshape(transpose(wide(grad), 0, 1),
                   DimVector{groups_, out_channels_ / groups_, patch_count()});
  }

  Windows windows_;
  int64_t groups_;
  int64_t batch_;
  int64_t in_channels_;
  int64_t out_channels_;
  MemoryFormat format_;
};

void check_ranks(const Tensor& input, const Tensor& weight, int rank) {
  if ((input.rank() == rank + 1 || input.rank() == rank + 2) && weight.rank() == rank + 2) return;
  throw RuntimeError(
      "{0} needs an input of sizes (batch, channels, {1}) or (channels, {1}), and a weight of "
      "sizes (out_channels, channels / groups, {1}), but got sizes {2} and {3}",
      context.operation.name, rank == 1 ? "length" : "height, width", tuple_text(input.sizes()),
      tuple_text(weight.sizes()));
}

void check_channels(const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
                    int64_t groups) {
  if (weight.numel() == 0)
    throw RuntimeError("a weight of sizes {} has no elements to convolve with",
                       tuple_text(weight.sizes()));
  if (groups < 1 || weight.size(0) % groups != 0) {
    throw RuntimeError(
        "groups={} must be a positive divisor of the {} output channels of a weight of sizes {}",
        groups, weight.size(0), tuple_text(weight.sizes()));
  }
  if (input.size(1) != checked_mul(weight.size(1), groups)) {
    throw RuntimeError(
        "an input of sizes {} has {} channels, but a weight of sizes {} with groups={} takes {}\n"
        "help: the channels are the input's dim 1; move them there, or change in_channels",
        tuple_text(input.sizes()), input.size(1), tuple_text(weight.sizes()), groups,
        weight.size(1) * groups);
  }
  if (bias && !same(bias->sizes(), weight.sizes().first(1))) {
    throw RuntimeError("{0} output channels need a bias of sizes ({0},), not {1}", weight.size(0),
                       tuple_text(bias->sizes()));
  }
}

// If the strides of either tensor suggest channels-last, PyTorch makes both contiguous in that
// format. Its kernel then reads the format from the new strides, which may no longer suggest it if
// most sizes are 1. The input of conv1d is made contiguous before all that.
MemoryFormat result_format(const Tensor& input, const Tensor& weight) {
  using enum MemoryFormat;
  std::array layouts = {as_images(input).layout(), as_images(weight).layout()};
  const auto pack = [](Layout& layout, MemoryFormat format) {
    if (!is_contiguous(layout, format)) layout = formatted_layout(layout.sizes(), format);
  };
  const auto either_looks_channels_last = [&] {
    return std::ranges::count(layouts, kChannelsLast, suggested_format) > 0;
  };
  if (input.rank() == 3) pack(layouts[0], kContiguous);
  if (input.numel() == 0 || !either_looks_channels_last()) return kContiguous;
  for (Layout& layout : layouts) pack(layout, kChannelsLast);
  return either_looks_channels_last() ? kChannelsLast : kContiguous;
}

Tensor convolve(const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
                const Sliding& sliding, int64_t groups) {
  LayerScope op(kConvolution, {&input, &weight, tensor_in(bias)});
  require_dtype_of_input(input, weight, "weight");
  if (bias) require_dtype_of_input(input, *bias, "bias");
  if (input.dtype() == Dtype::kBool) refuse_dtype(Dtype::kBool);
  const ConvolutionPlan plan(as_images(input), weight, sliding, groups,
                             result_format(input, weight));
  const int rank = input.rank();
  const auto with_own_rank = [rank](const Tensor& images) {
    return rank == 3 ? select(images, 2, 0) : images;
  };
  const auto as_gradient = [=](const Tensor& images) {
    return copy_as(with_own_rank(images), plan.layout_for(images, rank), images.dtype());
  };
  op.derive(0, {only_checked(input), weight},
            [=](const Backward& b) { return as_gradient(plan.input_gradient(b.grad, b[1])); });
  op.derive(1, {input, only_checked(weight)},
            [=](const Backward& b) { return as_gradient(plan.weight_gradient(b.grad, b[0])); });
  op.derive(2, {only_checked(input), only_checked(weight)},
            [](const Backward& b) { return sum(as_images(b.grad), DimVector{0, 2, 3}, false); });

  const Tensor images = plan.output(input, weight);
  if (bias)
    add(images, reshape(*bias, DimVector{bias->numel(), 1, 1}), 1, Destination::in_place(images));
  return op.store_as(with_own_rank(images), plan.layout_for(images, rank), input.dtype());
}

// Where the padding is uneven, PyTorch pads the input itself by the extra element at the end.
Tensor convolve_to_same_size(const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
                             Sliding sliding, int64_t groups) {
  if (sliding.stride != Pair{1, 1})
    throw RuntimeError("padding=\"same\" needs a stride of 1\nhelp: give the padding as numbers");
  DimVector extra;
  for (const size_t axis : {1, 0}) {
    const int64_t total = checked_mul(sliding.kernel[axis] - 1, sliding.dilation[axis]);
    sliding.padding[axis] = total / 2;
    extra.append(DimVector{0, total % 2});
  }
  return convolve(std::ranges::max(extra) > 0 ? pad_with(input, extra, 0) : input, weight, bias,
                  sliding, groups);
}

}  // namespace

Tensor convolution(const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
                   const ConvolutionOptions& options) {
  const auto& [rank, stride, padding, dilation, groups] = options;
  check_ranks(input, weight, rank);
  if (input.rank() == rank + 1)
    return squeeze(convolution(unsqueeze(input, 0), weight, bias, options), 0);
  check_channels(input, weight, bias, groups);
  Sliding sliding = {pair_from(weight.sizes().last(rank), "the kernel's size", 1, rank),
                     pair_from(stride, "stride", 1, rank),
                     {0, 0},
                     pair_from(dilation, "dilation", 1, rank)};
  if (const auto* amounts = std::get_if<IntSpan>(&padding)) {
    sliding.padding = pair_from(*amounts, "padding", 0, rank);
  } else if (const auto name = std::get<std::string_view>(padding); name == "same") {
    return convolve_to_same_size(input, weight, bias, sliding, groups);
  } else if (name != "valid") {
    throw RuntimeError(R"(padding must be numbers, "valid" or "same", not "{}")", name);
  }
  return convolve(input, weight, bias, sliding, groups);
}

}  // namespace tsh
