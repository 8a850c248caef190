// torch.nn.functional. Its functions are declared in ops/layers.cpp and ops/losses.cpp.

#include "interp/library/torch/op_module.h"
#include "interp/library/torch/torch.h"
#include "interp/values/left_out.h"

namespace tsh::interp {
namespace {

// The rest of PyTorch's module, as is_among takes names.
constexpr std::string_view kLeftOutLayers =
    "*_loss *_pool1d *_pool3d *_with_indices adaptive_max_pool2d affine_grid alpha_dropout "
    "bilinear celu celu_ channel_shuffle conv3d conv_* cosine_similarity dropout1d dropout2d "
    "dropout3d embedding_bag feature_alpha_dropout fold fractional_max_pool2d glu grid_sample "
    "group_norm grouped_mm gumbel_softmax hard* instance_norm interpolate kl_div "
    "linear_cross_entropy local_response_norm logsigmoid lp_pool2d max_unpool* mish "
    "multi_head_attention_forward native_channel_shuffle pairwise_distance pdist pixel_* prelu "
    "relu6 rrelu rrelu_ scaled_grouped_mm scaled_mm selu selu_ softmin softshrink softsign "
    "tanhshrink threshold threshold_ unfold upsample* "
    // What its source file imports, or defines for its own use.
    "_* BroadcastingList* Callable DType GRID_SAMPLE_* Optional ScalingType SwizzleType "
    "TYPE_CHECKING Tensor *_notes assert_int_or_pair boolean_dispatch dataclasses grad "
    "handle_torch_function has_torch_function* importlib math np torch warnings ";

}  // namespace

Ref<Module> make_functional_module() {
  Ref<Module> module = make_ref<OpModule>("torch.nn.functional", kLayer);
  module->why_left_out = [](std::string_view name) -> std::string {
    return is_among(name, kLeftOutLayers)
               ? "tensorsh leaves out this part of torch.nn.functional; help() lists what it has"
               : "";
  };
  return module;
}

}  // namespace tsh::interp
