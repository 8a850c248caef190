// The functions of torch.nn.functional, but for the losses.

#include "interp/library/torch/op_table.h"
#include "interp/values/errors.h"
#include "runtime/base/missing_feature.h"
#include "runtime/layers/activations.h"
#include "runtime/layers/attention.h"
#include "runtime/layers/batch_norm.h"
#include "runtime/layers/convolution.h"
#include "runtime/layers/embedding.h"
#include "runtime/layers/linear.h"
#include "runtime/layers/normalization.h"
#include "runtime/layers/padding.h"
#include "runtime/layers/pooling.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/statistics.h"

namespace tsh::interp {
namespace {

namespace k = kernels;
using enum OpKind;

// PyTorch writes these functions in Python, so inplace= may be any value.
Destination into_if(const Value& inplace, const Tensor& input) {
  return truthy(inplace) ? Destination::in_place(input) : Destination();
}

Tensor look_up(const Tensor& indices, const Tensor& weight, std::optional<int64_t> padding_row,
               std::optional<double> max_norm, double norm_type, bool scale_grad_by_freq,
               bool sparse) {
  if (sparse) {
    throw MissingFeature<>(
        "tensorsh leaves out the sparse gradient of embedding\nhelp: pass sparse=False");
  }
  const int64_t rows = weight.rank() > 0 ? weight.size(0) : 0;
  if (padding_row && (*padding_row < -rows || *padding_row >= rows))
    throw AssertionError("padding_idx={} is out of range for a weight of {} rows", *padding_row,
                         rows);
  return embedding(indices, weight, {padding_row, max_norm, norm_type, scale_grad_by_freq});
}

template <int Rank>
void declare_convolution(OpTable& table, std::string_view name, std::string_view summary,
                         std::string_view example) {
  table
      .add(
          [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
             const IntOrInts& stride, const IntOrInts& padding, const IntOrInts& dilation,
             int64_t groups) {
            return convolution(x, weight, bias, {Rank, stride, IntSpan(padding), dilation, groups});
          },
          {name, "input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1", kComputes,
           kLayer | kFunction, summary, example})
      .overload(
          [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
             const IntOrInts& stride, std::string_view padding, const IntOrInts& dilation,
             int64_t groups) {
            return convolution(x, weight, bias, {Rank, stride, padding, dilation, groups});
          },
          "input, weight, bias=None, stride=1, padding='valid', dilation=1, groups=1");
}

void declare_layers_with_weights(OpTable& table) {
  table.start_family("Layers with weights");
  table.add(linear, {"linear", "input, weight, bias=None", kComputes, kLayer,
                     "input @ weight.T + bias.", "nn.functional.linear(ones(2, 3), ones(4, 3))"});
  table.add(look_up, {"embedding",
                      "input, weight, padding_idx=None, max_norm=None, norm_type=2.0, "
                      "scale_grad_by_freq=False, sparse=False",
                      kComputes, kLayer,
                      "Copies of the rows of weight that input names. With max_norm, it first "
                      "shrinks the longer ones in weight itself.",
                      "nn.functional.embedding(tensor([2, 0]), eye(3))"});
  declare_convolution<1>(table, "conv1d",
                         R"(Slides weight along the last dimension. padding may be "same".)",
                         "conv1d(ones(1, 5), ones(2, 1, 3))");
  declare_convolution<2>(
      table, "conv2d",
      "The same over the last two. The result is channels-last if input or weight is.",
      "conv2d(ones(1, 4, 4), ones(2, 1, 3, 3), padding=1)");
  table.add(
      [](const Tensor& x, const OptionalTensor& running_mean, const OptionalTensor& running_var,
         const OptionalTensor& weight, const OptionalTensor& bias, bool training, double momentum,
         double eps) {
        return batch_norm(x, {running_mean, running_var, weight, bias, training, momentum, eps});
      },
      {"batch_norm",
       "input, running_mean, running_var, weight=None, bias=None, training=False, momentum=0.1, "
       "eps=1e-05",
       kComputes, kLayer,
       "Standardizes each channel. In training, it writes to the running statistics and leaves "
       "their versions as they are.",
       "nn.functional.batch_norm(eye(2), zeros(2), ones(2), training=True)"});
  table.add(layer_norm, {"layer_norm", "input, normalized_shape, weight=None, bias=None, eps=1e-05",
                         kComputes, kLayer | kFunction, "Standardizes over the last dimensions.",
                         "layer_norm(eye(3), (3,))"});
  table.add(
      rms_norm,
      {"rms_norm", "input, normalized_shape, weight=None, eps=None", kComputes, kLayer | kFunction,
       "Divides by the root mean square over the last dimensions.", "rms_norm(eye(3), (3,))"});
}

// Without dim, PyTorch guesses where the classes lie from the rank.
template <Tensor (*Softmax)(const Tensor&, int64_t, std::optional<Dtype>, Destination)>
Tensor softmax_layer(const Tensor& x, std::optional<int64_t> dim, int64_t /*stack_level*/,
                     std::optional<Dtype> dtype) {
  return Softmax(x, dim.value_or(x.rank() <= 1 || x.rank() == 3 ? 0 : 1), dtype, {});
}

void declare_activations(OpTable& table) {
  constexpr std::string_view kSoftmaxSignature = "input, dim=None, _stacklevel=3, dtype=None";
  table.start_family("Activations");
  table.add(
      [](const Tensor& x, const Value& inplace) { return unary<k::Relu>(x, into_if(inplace, x)); },
      {"relu", "input, inplace=False", kComputes, kLayer, "Zero in place of negative numbers.",
       "nn.functional.relu(arange(-2, 2))"});
  table.add([](const Tensor& x) { return unary<k::Relu>(x, Destination::in_place(x)); },
            {"relu_", "input", kWrites, kLayer, "relu with inplace=True.",
             "nn.functional.relu_(arange(-2, 2))"});
  table.add([](const Tensor& x, double slope,
               const Value& inplace) { return leaky_relu(x, slope, into_if(inplace, x)); },
            {"leaky_relu", "input, negative_slope=0.01, inplace=False", kComputes, kLayer,
             "Scales the negative numbers. Backward needs the input, or in place the result.",
             "nn.functional.leaky_relu(arange(-2.0, 2))"});
  table.add(
      [](const Tensor& x, double slope) { return leaky_relu(x, slope, Destination::in_place(x)); },
      {"leaky_relu_", "input, negative_slope=0.01", kWrites, kLayer,
       "leaky_relu with inplace=True.", "nn.functional.leaky_relu_(arange(-2.0, 2))"});
  table.add(
      [](const Tensor& x, double alpha, const Value& inplace) {
        return elu(x, alpha, into_if(inplace, x));
      },
      {"elu", "input, alpha=1.0, inplace=False", kComputes, kLayer,
       "alpha * expm1(x) for each negative x. Backward needs the input, or in place the result.",
       "nn.functional.elu(arange(-2.0, 2))"});
  table.add([](const Tensor& x, double alpha) { return elu(x, alpha, Destination::in_place(x)); },
            {"elu_", "input, alpha=1.0", kWrites, kLayer, "elu with inplace=True.",
             "nn.functional.elu_(arange(-2.0, 2))"});
  table.add(gelu,
            {"gelu", "input, *, approximate='none'", kComputes, kLayer,
             R"(input times its normal distribution function, which approximate="tanh" estimates.)",
             "nn.functional.gelu(arange(-2.0, 2))"});
  table.add([](const Tensor& x, const Value& inplace) { return silu(x, into_if(inplace, x)); },
            {"silu", "input, inplace=False", kComputes, kLayer, "input * sigmoid(input).",
             "nn.functional.silu(arange(-2.0, 2))"});
  table.add(softplus,
            {"softplus", "input, beta=1.0, threshold=20.0", kComputes, kLayer,
             "log1p(exp(beta * input)) / beta, or input where beta * input is above threshold.",
             "nn.functional.softplus(arange(-2.0, 2))"});
  table.add([](const Tensor& x) { return unary<k::Sigmoid>(x); },
            {"sigmoid", "input", kComputes, kLayer, "The same as torch.sigmoid.",
             "nn.functional.sigmoid(arange(3))"});
  table.add([](const Tensor& x) { return unary<k::Tanh>(x); },
            {"tanh", "input", kComputes, kLayer, "The same as torch.tanh.",
             "nn.functional.tanh(arange(3))"});
  table.add(softmax_layer<softmax>, {"softmax", kSoftmaxSignature, kComputes, kLayer,
                                     "As torch.softmax. Without dim, it takes 0 for up to one "
                                     "dimension and for three, and else 1.",
                                     "nn.functional.softmax(eye(2), dim=-1)"});
  table.add(softmax_layer<log_softmax>,
            {"log_softmax", kSoftmaxSignature, kComputes, kLayer, "The logarithm of softmax.",
             "nn.functional.log_softmax(eye(2), dim=-1)"});
  table.add([](const Tensor& x, double p, bool training,
               const Value& inplace) { return dropout(x, p, training, into_if(inplace, x)); },
            {"dropout", "input, p=0.5, training=True, inplace=False", kComputes, kLayer,
             "Zeroes elements with probability p, and scales the rest up. Outside training, or for "
             "p=0, it returns input itself.",
             "nn.functional.dropout(ones(8))"});
}

// The stride is the kernel's size unless it is given.
Sliding pooling_sliding(IntSpan kernel, std::optional<IntSpan> stride, IntSpan padding,
                        IntSpan dilation, bool ceil_mode) {
  return {pair_from(kernel, "kernel_size", 1),
          pair_from(stride && !stride->empty() ? *stride : kernel, "stride", 1),
          pair_from(padding, "padding", 0), pair_from(dilation, "dilation", 1), ceil_mode};
}

// None in place of a size stands for the input's.
Tensor pool_to_size(const Tensor& x, const Value& output_size) {
  const Argument given = sequence_items(output_size).value_or(Argument(&output_size, 1));
  const bool is_list = sequence_items(output_size).has_value();
  if (is_list && x.rank() <= std::ssize(given)) {
    throw ValueError(
        "an output_size of {} sizes needs an input of more dimensions, but got sizes {}",
        given.size(), tuple_text(x.sizes()));
  }
  if (is_list && given.size() != 2)
    throw RuntimeError("adaptive_avg_pool2d needs one int or two for output_size, but got {}",
                       repr(output_size));
  DimVector sizes;
  for (const Value& size : given) {
    if (is_list && size.is_none()) {
      sizes.push_back(x.sizes().last(given.size())[sizes.size()]);
    } else if (Parameter<int64_t>::accepts(size)) {
      sizes.push_back(to_index(size));
    } else {
      throw TypeError("adaptive_avg_pool2d() needs ints for 'output_size', but got {}",
                      type_name(size));
    }
  }
  return adaptive_avg_pool2d(x, pair_from(sizes, "output_size", 0));
}

void declare_layers_without_weights(OpTable& table) {
  table.start_family("Padding, pooling and attention");
  table.add(
      pad,
      {"pad", "input, pad, mode='constant', value=None", kComputes, kLayer,
       R"(A copy with margins, given in pairs from the last dimension backwards. mode may be "reflect", "replicate" or "circular".)",
       "nn.functional.pad(eye(2), (1, 0))"});
  table.add(one_hot, {"one_hot", "tensor, num_classes=-1", kComputes, kLayer,
                      "For each index, a row of int64 zeros with a 1 at that position.",
                      "nn.functional.one_hot(tensor([2, 0]))"});
  table.add(
      [](const Tensor& x, double p, ReducedDims dims, double eps, const OptionalTensor& out) {
        return to_unit_norm(x, p, dims, eps, out ? Destination::out(*out) : Destination());
      },
      {"normalize", "input, p=2.0, dim=1, eps=1e-12, out=None", kComputes, kLayer,
       "Divides by the p-norm along dim.", "nn.functional.normalize(tensor([[3.0, 4.0]]))"});
  table.add(
      [](const Tensor& x, const IntOrInts& kernel, std::optional<IntSpan> stride,
         const IntOrInts& padding, const IntOrInts& dilation, bool ceil_mode,
         const Value& return_indices) {
        const ValuesAndIndices maxima =
            max_pool2d(x, pooling_sliding(kernel, stride, padding, dilation, ceil_mode));
        return truthy(return_indices) ? to_value(std::vector{maxima.values, maxima.indices})
                                      : to_value(maxima.values);
      },
      {"max_pool2d",
       "input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, "
       "return_indices=False",
       kComputes, kLayer, "The greatest element of each window over the last two dimensions.",
       "nn.functional.max_pool2d(eye(4)[None], 2)"});
  table.add(
      [](const Tensor& x, const IntOrInts& kernel, std::optional<IntSpan> stride,
         const IntOrInts& padding, bool ceil_mode, bool counts_padding,
         std::optional<int64_t> divisor) {
        return avg_pool2d(x, pooling_sliding(kernel, stride, padding, DimVector{1}, ceil_mode),
                          counts_padding, divisor);
      },
      {"avg_pool2d",
       "input, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True, "
       "divisor_override=None",
       kComputes, kLayer, "The mean of each window over the last two dimensions.",
       "nn.functional.avg_pool2d(eye(4)[None], 2)"});
  table.add(pool_to_size, {"adaptive_avg_pool2d", "input, output_size", kComputes, kLayer,
                           "The same, with the windows that give output_size.",
                           "nn.functional.adaptive_avg_pool2d(eye(5)[None], 2)"});
  table.add(
      [](const Tensor& query, const Tensor& key, const Tensor& value, const OptionalTensor& mask,
         double dropout_p, bool is_causal, std::optional<double> scale, bool enable_gqa) {
        return scaled_dot_product_attention(query, key, value,
                                            {mask, dropout_p, is_causal, scale, enable_gqa});
      },
      {"scaled_dot_product_attention",
       "query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, *, scale=None, "
       "enable_gqa=False",
       kComputes, kLayer, "softmax(query @ key.mT * scale + attn_mask) @ value.",
       "nn.functional.scaled_dot_product_attention(eye(3), eye(3), eye(3), is_causal=True)"});
}

}  // namespace

void declare_layer_ops(OpTable& table) {
  declare_layers_with_weights(table);
  declare_activations(table);
  declare_layers_without_weights(table);
}

}  // namespace tsh::interp
