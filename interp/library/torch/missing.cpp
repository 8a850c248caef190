#include "interp/library/torch/missing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "interp/values/errors.h"

namespace tsh::interp {
namespace {

struct Gap {
  std::string_view what;
  std::string_view names;  // Each is followed by a space, and may begin or end with a wildcard.
};

// The parity run checks that no public name of PyTorch's is taken for a misspelling.
// clang-format off
constexpr std::array<Gap, 14> kGaps = {{
    {"NumPy", "np numpy from_numpy "},
    {"torch.nn.functional", "F "},
    {"this part of autograd",
     "register_* output_nr grad_dtype inference_mode is_inference* set_anomaly* is_anomaly* vmap volatile "},
    {"compressed sparse layouts",
     "sparse_csr* sparse_csc* sparse_bs* sparse_compressed_tensor to_sparse_cs* to_sparse_bs* is_sparse_csr "
     "crow_indices ccol_indices col_indices row_indices "},
    {"complex numbers",
     "complex* bcomplex32 cfloat cdouble chalf real imag angle polar conj* resolve_conj resolve_neg is_conj "
     "is_neg isreal view_as_real view_as_complex adjoint mH H "},
    {"quantization", "quantize* quantization dequantize fake_quantize* qint* quint* q_* qscheme int_repr is_quantized "},
    {"this dtype",
     "uint1 uint2 uint3 uint4 uint5 uint6 uint7 uint16 uint32 uint64 int1 int2 int3 int4 int5 int6 int7 float8_* "
     "float4_* bit bits* "},
    {"this kind of device", "mps xpu mtia ipu is_mps is_xpu is_xla is_ipu is_mtia is_maia is_vulkan is_mkldnn accelerator "},
    {"the layers of neural networks",
     "conv1d conv2d conv3d conv_* convolution max_pool* avg_pool* adaptive_* batch_norm* group_norm layer_norm "
     "instance_norm rms_norm *dropout embedding* lstm* gru* rnn_* bilinear celu selu prelu rrelu hardshrink "
     "pixel_* *_loss kl_div cosine_similarity pairwise_distance grid_sampler* "},
    {"linear algebra beyond products",
     "linalg cholesky* det logdet slogdet eig symeig svd* pca_lowrank qr geqrf orgqr ormqr lu lu_* lstsq solve "
     "triangular_solve inverse pinverse matrix_* lobpcg nuclear_norm "},
    {"this way to draw random numbers",
     "bernoulli binomial multinomial normal poisson cauchy exponential geometric log_normal random "
     "get_rng_state set_rng_state default_generator distributions quasirandom "},
    {"this part of PyTorch",
     "optim fft special jit compile compiler export func functional fx onnx ops library utils distributed "
     "multiprocessing backends amp ao autocast GradScaler hub profiler serialization overrides futures "
     "return_types *Storage storage_type Stream Event share_memory is_shared pin_memory is_pinned is_nested "
     "get_num_* set_num_* *deterministic_algorithms *_matmul_precision set_flush_denormal set_warn_always "
     "from_dlpack to_dlpack from_file frombuffer sym_* as_subclass __config__ "
"ctypes hash_tensor legacy_contiguous_format "},
    {"this function",
     "acos acosh asin asinh atan atan2 atanh arc* cosh sinh sinc deg2rad rad2deg erf erfc erfinv exp2 expm1 "
     "log2 log10 log1p logaddexp* logit xlogy *gamma igammac i0 hypot frac fix frexp ldexp float_power fmax fmin "
     "gcd lcm copysign nextafter heaviside sgn signbit positive rsub nan_to_num isneginf isposinf "},
    {"this operation",
     "addbmm addmv addr baddbmm chain_matmul einsum tensordot inner vdot ger kron cross cdist pdist dist "
     "dsmm hsmm hspmm smm spmm saddmm sspaddmm sparse_mask sparse_resize* "
     "aminmax cummax cummin cumprod logcumsumexp logsumexp median nanmean nanmedian nanquantile nansum quantile "
     "kthvalue msort std_mean var_mean cov corrcoef renorm frobenius_norm diff trapz *trapezoid "
     "bincount bucketize searchsorted histc histogram* unique unique_consecutive isin is_nonzero nonzero_static "
     "block_diag cartesian_prod combinations column_stack dstack diagflat fliplr flipud rot90 vander logspace "
     "take_along_dim put index_reduce scatter_reduce segment_reduce *_scatter *_copy unsafe_* unravel_index "
     "tril_indices triu_indices sum_to_size dim_order empty_permuted scalar_tensor asarray is_storage "
     "stft istft *_window fill resize resize_as "},
}};
// clang-format on

// PyTorch has these too, but as bare names they are more likely a script's own.
constexpr std::string_view kEverydayWords =
    "apply cond cpu gradient index map map2 masked mode name names nested package range seed "
    "signal storage threshold typename types version ";

constexpr std::string_view kExplorerFunctions = "info why writes aliases draw overlaps_itself ";

bool fits(std::string_view name, std::string_view pattern) {
  if (pattern.starts_with('*')) return name.ends_with(pattern.substr(1));
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                : name == pattern;
}

// An in-place form goes with its plain one.
bool is_among(std::string_view name, std::string_view patterns) {
  if (name.ends_with('_') && !name.starts_with('_')) name.remove_suffix(1);
  for (size_t end = 0; !patterns.empty(); patterns.remove_prefix(end + 1)) {
    end = patterns.find(' ');
    if (fits(name, patterns.substr(0, end))) return true;
  }
  return false;
}

std::string leaves_out(std::string_view what) {
  return fmt::format("tensorsh leaves out {}; help() lists what it has", what);
}

std::string why_not_in(const Module& module, std::string_view name) {
  std::vector<std::string_view> present = module.names();
  std::erase_if(present, [&](std::string_view own) {
    return module.find(Symbol(own)).try_as<Module>() != nullptr;
  });
  return fmt::format("tensorsh leaves out all of {} but {}{}", module.name(),
                     fmt::join(present, ", "), suggest(name, present));
}

}  // namespace

std::string why_missing(std::string_view name) {
  if (is_among(name, kExplorerFunctions))
    return fmt::format("{0} is a function of tensorsh's own: call it as {0}(x)", name);
  const auto* gap =
      std::ranges::find_if(kGaps, [&](const Gap& some) { return is_among(name, some.names); });
  return gap != kGaps.end() ? leaves_out(gap->what) : "";
}

std::string why_no_member(std::string_view name, std::span<const std::string_view> present) {
  if (std::string reason = why_missing(name); !reason.empty()) return reason;
  if (is_among(name, kEverydayWords)) return leaves_out("this part of PyTorch");
  if (!suggest(name, present).empty()) return "";
  return "if PyTorch has it, tensorsh leaves it out; help() lists what it has";
}

void explain_missing_members(Module& torch) {
  torch.explain_missing = [&torch](std::string_view name) {
    return why_no_member(name, torch.names());
  };
  for (const std::string_view name : torch.names()) {
    auto* module = torch.find(Symbol(name)).try_as<Module>();
    if (module == nullptr) continue;
    module->explain_missing = [module](std::string_view member) {
      return why_not_in(*module, member);
    };
  }
}

}  // namespace tsh::interp
