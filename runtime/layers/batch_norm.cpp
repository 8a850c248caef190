#include "runtime/layers/batch_norm.h"

#include "runtime/base/error.h"
#include "runtime/layers/moments.h"
#include "runtime/ops/arithmetic.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/fused.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/views.h"

namespace tsh {
namespace {

constexpr OpInfo kBatchNorm = {"batch_norm", "NativeBatchNormBackward0"};

// Dim 1 of a batch.
class Channels {
 public:
  explicit Channels(const Tensor& batch) : rank_(batch.rank()) {}

  // So that it broadcasts along the channels.
  Tensor aligned(const Tensor& vector) const {
    DimVector sizes(rank_, 1);
    sizes[1] = vector.numel();
    return reshape(wide(vector), sizes);
  }
  Operand aligned(const Operand& operand) const {
    return operand.is_tensor() ? aligned(operand.tensor()) : operand;
  }
  DimVector other_dims() const {
    DimVector dims = {0};
    for (int d = 2; d < rank_; ++d) dims.push_back(d);
    return dims;
  }

 private:
  int rank_;
};

void check_batch(const Tensor& input, bool training, double eps) {
  const bool has_one_value = input.rank() > 0 && input.size(0) == 1 &&
                             (input.rank() == 1 || element_count(input.sizes().subspan(2)) == 1);
  if (training && has_one_value) {
    throw ValueError(
        "in training, batch_norm needs more than one value for each channel, but got sizes {}\n"
        "help: use a larger batch, or call eval() on the model",
        tuple_text(input.sizes()));
  }
  if (input.rank() < 2) {
    throw RuntimeError(
        "batch_norm needs an input of sizes (batch, channels, …), but got sizes {}\nhelp: "
        "unsqueeze(0) adds a batch dimension",
        tuple_text(input.sizes()));
  }
  if (training ? eps <= 0 : eps < 0)
    throw ValueError("eps must be {}, not {}", training ? "positive in training" : "0 or more",
                     eps);
}

void check_channel_tensors(const Tensor& input, const BatchNormOptions& options) {
  const auto& [running_mean, running_var, weight, bias, training, momentum, eps] = options;
  if (!training && !(running_mean && running_var)) {
    throw RuntimeError(
        "batch_norm needs running_mean and running_var unless it is training\nhelp: pass "
        "training=True to use the statistics of the batch");
  }
  if (running_mean.has_value() != running_var.has_value())
    throw ValueError("batch_norm needs both running_mean and running_var, or neither");
  require_float_input(input);
  for (const auto& [role, tensor] : {std::pair{"running_mean", &running_mean},
                                     {"running_var", &running_var},
                                     {"weight", &weight},
                                     {"bias", &bias}}) {
    if (!*tensor) continue;
    if (!same((*tensor)->sizes(), input.sizes().subspan(1, 1))) {
      throw RuntimeError(
          "an input of sizes {} has {} channels, but {} has sizes {}\nhelp: the channels are "
          "dim 1; move them there, or change num_features",
          tuple_text(input.sizes()), input.size(1), role, tuple_text((*tensor)->sizes()));
    }
    check_parameter_dtype(input, *tensor, role);
    common_device(std::array{&input, &**tensor});
  }
  require_no_gradient(running_mean, "running_mean");
  require_no_gradient(running_var, "running_var");
}

// The write goes through an alias with a version counter of its own. Its step is that of a plain
// alias, or reports would blame a .data that the user never wrote.
void update_running(const Tensor& running, const Tensor& observed, double momentum) {
  const Tensor unversioned = shallow_copy(running, Counter::kOwn);
  record_step(unversioned, StepKind::kAlias, &running);
  copy_into(unversioned, momentum * reshape(observed, running.sizes()) +
                             (1 - momentum) * as_dtype(running, Dtype::kFloat64));
}

Moments observe_batch(const Tensor& input, const BatchNormOptions& options) {
  Moments moments = moments_of(input, Channels(input).other_dims());
  if (options.running_mean && options.running_var) {
    const double count = static_cast<double>(input.numel()) / static_cast<double>(input.size(1));
    update_running(*options.running_mean, moments.mean, options.momentum);
    update_running(*options.running_var, moments.variance * (count / (count - 1)),
                   options.momentum);
  }
  return moments;
}

// `center` and `scale` are those of the batch. Outside training, backward reads the running
// statistics anew, and so sees what a later pass in training has made of them.
void derive_batch_norm(LayerScope& op, const Tensor& input, const BatchNormOptions& options,
                       const Tensor& center, const Tensor& scale) {
  enum Saved : uint8_t { kInput, kWeight, kRunningMean, kRunningVar, kCenter, kScale };
  const Channels channels(input);
  const bool training = options.training;
  const Operand weight = or_number(options.weight, 1);
  const Operand running_mean = or_number(options.running_mean, 0);
  const Operand running_var = or_number(options.running_var, 1);
  const auto derive = [&](size_t position, std::initializer_list<Saved> read, auto derivative) {
    std::array<ToSave, 6> saved = {only_checked(input),
                                   only_checked(weight),
                                   only_checked(running_mean),
                                   only_checked(running_var),
                                   center,
                                   scale};
    for (const Saved which : read) saved[which].use = autograd::Use::kRead;
    if (op.needs(position)) op.add_derivative(position, saved, derivative);
  };
  const auto scale_of = [=, eps = options.eps](const Backward& b) {
    return training ? b[kScale] : inverse_deviation(channels.aligned(b[kRunningVar]), eps);
  };
  const auto standardized = [=](const Backward& b) {
    return Standardized(b[kInput], training ? b[kCenter] : channels.aligned(b[kRunningMean]),
                        scale_of(b));
  };
  const auto for_each_channel = [=](const Tensor& terms) {
    return sum(terms, channels.other_dims(), false);
  };
  const auto by_input = [=](const Backward& b) {
    const Tensor grad = wide(b.grad) * channels.aligned(b.saved[kWeight]);
    return training ? standardized(b).through_own_moments(grad, channels.other_dims())
                    : grad * scale_of(b);
  };
  const auto by_weight = [=](const Backward& b) {
    return for_each_channel(b.grad * standardized(b).values);
  };

  op.check_in_order({&input, tensor_in(options.running_mean), tensor_in(options.running_var),
                     tensor_in(options.weight)});
  if (training) {
    derive(0, {kInput, kWeight}, by_input);
    derive(1, {kInput}, by_weight);
  } else {
    derive(0, {kWeight, kRunningVar}, by_input);
    derive(1, {kInput, kRunningMean, kRunningVar}, by_weight);
  }
  derive(2, {}, [=](const Backward& b) { return for_each_channel(wide(b.grad)); });
}

// Some strides fit several formats. PyTorch's fast kernel, which needs all its tensors packed, then
// takes the first of those, and its other kernel the one that they suggest.
Layout batch_norm_layout(const Tensor& input, const BatchNormOptions& options) {
  const bool has_packed_vectors = std::ranges::all_of(
      std::array{&options.running_mean, &options.running_var, &options.weight, &options.bias},
      [](const OptionalTensor* vector) { return !*vector || is_contiguous((*vector)->layout()); });
  using enum MemoryFormat;
  for (const MemoryFormat format : {kContiguous, kChannelsLast, kChannelsLast3d}) {
    if (has_packed_vectors && is_contiguous(input.layout(), format))
      return formatted_layout(input.sizes(), format);
  }
  return layout_in_format_of(input, input.sizes());
}

// PyTorch only keeps the parameters in the graph.
Tensor batch_norm_of_nothing(const Tensor& input, const BatchNormOptions& options) {
  Tensor result = clone(input);
  if (options.weight) result = result * select(*options.weight, 0, 0);
  if (options.bias) result = result + select(*options.bias, 0, 0);
  return as_one_step(result, input);
}

}  // namespace

Tensor batch_norm(const Tensor& input, const BatchNormOptions& options) {
  check_batch(input, options.training, options.eps);
  if (input.numel() == 0) return batch_norm_of_nothing(input, options);
  check_channel_tensors(input, options);
  LayerScope op(kBatchNorm, {&input, tensor_in(options.weight), tensor_in(options.bias)});
  const Channels channels(input);
  const Moments moments = options.training ? observe_batch(input, options)
                                           : Moments{channels.aligned(*options.running_mean),
                                                     channels.aligned(*options.running_var)};
  const Tensor scale = inverse_deviation(moments.variance, options.eps);
  if (op.records()) derive_batch_norm(op, input, options, clone(moments.mean), scale);

  // One multiplication and one addition for each element, which also rounds as PyTorch does.
  const Tensor factor = scale * channels.aligned(or_number(options.weight, 1));
  const Tensor shift = channels.aligned(or_number(options.bias, 0)) - moments.mean * factor;
  return op.store_as(addcmul(shift, wide(input), factor, 1), batch_norm_layout(input, options),
                     input.dtype());
}

}  // namespace tsh
