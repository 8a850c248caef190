#include "interp/library/torch/missing.h"

#include <array>

#include "runtime/core/error.h"

namespace tsh::interp {
namespace {

struct Gap {
  std::string_view what;
  std::string_view names;  // With a space on each side of each.
};

constexpr std::array<Gap, 7> kGaps = {{
    {"this part of autograd", " register_hook output_nr "},
    {"compressed sparse layouts",
     " sparse_csr sparse_csc sparse_csr_tensor sparse_csc_tensor to_sparse_csr to_sparse_csc "},
    {"checkpoint files", " save load save_file load_file safe_open save_npy load_npy "},
    {"NumPy", " numpy from_numpy "},
    {"complex numbers",
     " complex complex64 complex128 cfloat cdouble real imag view_as_real view_as_complex "},
    {"this part of PyTorch",
     " optim fft linalg special jit compile func utils distributed distributions backends amp "
     "inference_mode random get_rng_state set_rng_state "},
    {"this operation",
     " addcmul addcdiv lerp addmm trace std var norm cumsum cumprod softmax log_softmax sort "
     "argsort topk"
     " take_along_dim fliplr flipud dstack column_stack nan_to_num scatter_reduce scatter_reduce_ "
     "dim_order"
     " einsum unique median bernoulli multinomial normal rot90 tan erf log2 log10 log1p expm1 "
     "tril_indices triu_indices"
     " addcmul_ addcdiv_ lerp_ addmm_ cumsum_ random_ bernoulli_ put_ type new share_memory_ "
     "pin_memory"
     " FloatTensor DoubleTensor HalfTensor LongTensor IntTensor ShortTensor CharTensor ByteTensor "
     "BoolTensor "},
}};

constexpr std::string_view kExplorerFunctions = " info why writes aliases draw overlaps_itself ";

}  // namespace

std::string why_missing(std::string_view name) {
  const std::string word = fmt::format(" {} ", name);
  if (kExplorerFunctions.find(word) != std::string_view::npos)
    return fmt::format("{0} is a function of tensorsh's own: call it as {0}(x)", name);
  for (const auto& [what, names] : kGaps) {
    if (names.find(word) != std::string_view::npos)
      return fmt::format("tensorsh leaves out {}; help() lists what it has", what);
  }
  return "";
}

}  // namespace tsh::interp
