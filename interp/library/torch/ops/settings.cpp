#include "interp/library/torch/op_table.h"
#include "interp/library/torch/typed_tensors.h"
#include "runtime/base/error.h"

namespace tsh::interp {
namespace {

// A double has no digits past this, and a wider line would only be padding.
constexpr int64_t kMaxPrecision = 1100;

void set_printoptions(std::optional<int64_t> precision, std::optional<double> threshold,
                      std::optional<int64_t> edge_items, std::optional<double> line_width,
                      std::optional<std::string_view> profile, std::optional<bool> scientific) {
  if (precision && (*precision < 0 || *precision > kMaxPrecision)) {
    throw ValueError("precision must be from 0 to {}, not {}", kMaxPrecision, *precision);
  }
  if (edge_items && *edge_items < 0)
    throw ValueError("edgeitems must be 0 or more, not {}", *edge_items);
  PrintOptions& options = context.print_options;
  if (profile == "default") options = {};
  if (profile == "short") options = {.precision = 2, .edge_items = 2};
  if (profile == "full") options = {.threshold = std::numeric_limits<double>::infinity()};
  options.precision = static_cast<int>(precision.value_or(options.precision));
  options.threshold = threshold.value_or(options.threshold);
  options.edge_items = edge_items.value_or(options.edge_items);
  if (line_width) options.line_width = Scalar(std::clamp(*line_width, 0.0, 1e15)).to_int();
  options.scientific = scientific;  // As in PyTorch, each call sets it.
}

void set_default_dtype(Dtype dtype) {
  if (!kFloats.contains(dtype))
    throw TypeError("the default dtype must be a float, not {}", name_of(dtype));
  context.default_float_dtype = dtype;
}

void set_default_tensor_type(const Value& type) {
  const TensorOptions options = options_of_type(type);
  if (!options.device)
    throw TypeError("give a class such as torch.DoubleTensor, or use set_default_dtype");
  set_default_dtype(options.dtype_or_float());
  context.default_device = *options.device;
}

}  // namespace

void declare_setting_ops(OpTable& table) {
  using enum OpKind;

  table.start_family("Settings");
  table.add(set_printoptions, {"set_printoptions",
                               "precision=None, threshold=None, edgeitems=None, linewidth=None, "
                               "profile=None, sci_mode=None",
                               kConfigures, kFunction, "Changes how tensors print.",
                               "set_printoptions(precision=2); ones(2) / 3"});
  table.add(set_default_dtype,
            {"set_default_dtype", "d", kConfigures, kFunction,
             "Sets the dtype of new float tensors.", "set_default_dtype(float64); ones(2).dtype"});
  table.add(set_default_tensor_type, {"set_default_tensor_type", "t", kConfigures, kFunction,
                                      "Sets the default dtype and device, by a class.",
                                      "set_default_tensor_type(DoubleTensor); ones(2).dtype"});
  table.add([] { return context.default_float_dtype; },
            {"get_default_dtype", "", kConfigures, kFunction, "The dtype of new float tensors.",
             "get_default_dtype()"});
  table.add(
      [](std::optional<Device> device) { context.default_device = device.value_or(Device::kCpu); },
      {"set_default_device", "device", kConfigures, kFunction, "Sets where new tensors are made.",
       "set_default_device('meta'); ones(2)"});
  table.add([] { return context.default_device; },
            {"get_default_device", "", kConfigures, kFunction, "Where new tensors are made.",
             "get_default_device()"});
}

}  // namespace tsh::interp
