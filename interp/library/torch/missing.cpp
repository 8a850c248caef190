#include "interp/library/torch/missing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "interp/values/errors.h"
#include "interp/values/left_out.h"

namespace tsh::interp {
namespace {

struct Omission {
  std::string_view what;
  std::string_view names;  // As is_among takes them.
};

// The parity run checks that no public name of PyTorch's is taken for a misspelling.
// clang-format off
constexpr std::array<Omission, 10> kOmissions = {{
    {"this part of autograd",
     "register_* output_nr grad_dtype set_anomaly* is_anomaly* vmap volatile "},
    {"compressed sparse layouts",
     "sparse_csr* sparse_csc* sparse_bs* sparse_compressed_tensor to_sparse_cs* to_sparse_bs* is_sparse_csr "
     "crow_indices ccol_indices col_indices row_indices "},
    {"quantization", "quantize* quantization dequantize fake_quantize* qint* quint* q_* qscheme int_repr is_quantized "},
    {"this dtype",
     "complex32 bcomplex32 chalf uint1 uint2 uint3 uint4 uint5 uint6 uint7 int1 int2 int3 int4 int5 int6 int7 "
     "float4_* bit bits* "},
    {"this kind of device", "mps xpu mtia ipu is_mps is_xpu is_xla is_ipu is_mtia is_maia is_vulkan is_mkldnn accelerator "},
    {"this layer, or has it only in torch.nn.functional",
     "conv3d conv_* convolution max_pool* avg_pool* adaptive_* batch_norm* group_norm "
     "instance_norm *dropout embedding* lstm* gru* rnn_* bilinear celu selu prelu rrelu hardshrink "
     "pixel_* *_loss kl_div cosine_similarity pairwise_distance grid_sampler* "},
    {"linear algebra beyond products",
     "linalg cholesky* det logdet slogdet eig symeig svd* pca_lowrank qr geqrf orgqr ormqr lu lu_* lstsq solve "
     "triangular_solve inverse pinverse matrix_* lobpcg nuclear_norm "},
    {"this way to draw random numbers",
     "binomial poisson cauchy exponential geometric log_normal random "
     "get_rng_state set_rng_state default_generator distributions quasirandom "},
    {"this part of PyTorch",
     "fft special jit compiler export func functional fx onnx ops library distributed "
     "multiprocessing backends amp ao autocast GradScaler hub profiler serialization overrides futures "
     "return_types *Storage storage_type Stream Event share_memory is_shared pin_memory is_pinned is_nested "
     "get_num_* set_num_* *deterministic_algorithms *_matmul_precision set_flush_denormal set_warn_always "
     "from_dlpack to_dlpack from_file sym_* as_subclass __config__ "
     "ctypes hash_tensor legacy_contiguous_format "},
    {"this operation",
     "*gamma igammac i0 rsub chain_matmul cdist pdist dsmm hsmm hspmm smm spmm saddmm sspaddmm sparse_mask "
     "sparse_resize* nanquantile quantile frobenius_norm histc histogram* nonzero_static vander segment_reduce "
     "*_copy unsafe_split_with_sizes scalar_tensor is_storage stft istft *_window fill resize resize_as "},
}};
// clang-format on

// PyTorch has these too, but as bare names they are more likely a script's own.
constexpr std::string_view kEverydayWords =
    "apply cond cpu gradient index map map2 masked mode name names nested package range seed "
    "signal storage threshold typename types version ";

// The remaining members, which are never meant by a bare name.
constexpr std::string_view kOfModuleOnly =
    "_* *Type *Error *Spec *Guard *Logger *Module *Dict *Context Script* Sym* Dispatch* Disable* "
    "Benchmark* PyTorchFile* USE_* AVG SUM AliasDb Argument Block CallStack Capsule Code "
    "CompilationUnit ConcreteModuleTypeBuilder DeepCopyMemoTable ErrorReport ExecutionPlan "
    "FileCheck FunctionSchema Future Gradient Graph* IODescriptor JITException LoggerBase Node "
    "OperatorInfo PRIVATE_OPS StorageBase TYPE_CHECKING Tag ThroughputBenchmark TracingState Use "
    "Value cudnn_* fbgemm_* miopen_* mkldnn_* native_* autocast_* get_autocast_* set_autocast_* "
    "is_autocast_* has_* parse_* per_channel_* per_tensor_* import_ir_* profiler_* *_debug_mode "
    "affine_grid_generator are_deterministic_algorithms_enabled binary_cross_entropy_with_logits "
    "builtins channel_shuffle choose_qparams_optimized classes classproperty clear_autocast_cache "
    "compiled_with_cxx11_abi constant_pad_nd cpp empty_quantized fork functools "
    "fused_moving_avg_obs_fake_quant get_device_module get_file_path glob importlib "
    "init_num_threads inspect is_deterministic_algorithms_warn_only_enabled is_distributed "
    "is_vulkan_available is_warn_always_enabled jagged math merge_type_from_type_comment monitor "
    "norm_except_dim os platform prepare_multiprocessing_environment resize_as_sparse_ "
    "slice_inverse sys textwrap thread_safe_generator threading torch torch_version typing "
    "typing_extensions unify_type_list wait warnings while_loop windows";
constexpr std::string_view kOfTensorOnly =
    "_addmm_activation _autocast_* _backward_hooks _cdata _clear_non_serializable_cached_data "
    "_coalesced_ _conj* _dimI _dimV _fix_weakref _grad _grad_fn _has_symbolic_sizes_strides "
    "_is_all_true _is_any_true _is_zerotensor _lazy_clone _make_* _neg_view _nested_tensor_* "
    "_philox_* _post_accumulate_grad_hooks _python_dispatch _reduce_ex_internal _rev_view_* "
    "_sparse_mask_projection _to_dense _to_sparse* _typed_storage _use_count _view_func* "
    "const_data_ptr is_distributed module_load record_stream reinforce resize_as_sparse_ "
    "slice_inverse to_mkldnn to_padded_tensor";

constexpr std::string_view kExplorerFunctions = "info why writes aliases draw overlaps_itself ";

// "erf" for "erf_": an in-place variant is left out together with its operation.
std::string_view plain_form(std::string_view name) {
  if (name.ends_with('_') && !name.starts_with('_')) name.remove_suffix(1);
  return name;
}

std::string leaves_out(std::string_view what) {
  return fmt::format("tensorsh leaves out {}; help() lists what it has", what);
}

// For a member of torch or of a tensor. `own_members` are the names that only that owner has.
std::string why_member_left_out(std::string_view name, std::string_view own_members) {
  if (std::string reason = why_left_out_of_torch(name); !reason.empty()) return reason;
  const bool is_real = is_among(plain_form(name), kEverydayWords) || is_among(name, own_members);
  return is_real ? leaves_out("this part of PyTorch") : "";
}

}  // namespace

std::string why_left_out_of_torch(std::string_view name) {
  const auto* omission = std::ranges::find_if(
      kOmissions, [&](const Omission& some) { return is_among(plain_form(name), some.names); });
  return omission != kOmissions.end() ? leaves_out(omission->what) : "";
}

std::string why_left_out_of_tensor(std::string_view name) {
  return why_member_left_out(name, kOfTensorOnly);
}

std::string hint_about_member(std::string_view name) {
  if (!is_among(name, kExplorerFunctions)) return {};
  return fmt::format("{0} is a function of tensorsh's own: call it as {0}(x)", name);
}

std::string why_left_out_of_module(std::string_view name) {
  return why_member_left_out(name, kOfModuleOnly);
}

}  // namespace tsh::interp
