#include "runtime/core/promotion.h"

#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/missing_feature.h"

namespace tsh {

Dtype promote_extended(Dtype a, Dtype b) {
  if (a == b) return a;
  if (a < b) std::swap(a, b);
  if (is_complex(a)) return complex_dtype(promote_types(real_dtype(a), real_dtype(b)));
  if (!is_floating(a) && kFloats.contains(b)) return b;
  throw RuntimeError("{} and {} have no common dtype\nhelp: convert one with .to(dtype)",
                     name_of(a), name_of(b));
}

Dtype promote_weakly(Dtype strong, Dtype weak) {
  if (can_cast(weak, strong)) return strong;
  return is_floating(strong) ? complex_of(strong) : weak;
}

Dtype complex_of(Dtype dtype) {
  if (real_dtype(complex_dtype(dtype)) == dtype) return complex_dtype(dtype);
  throw MissingFeature<>("tensorsh leaves out complex numbers of {}\nhelp: convert with .float()",
                         name_of(dtype));
}

}  // namespace tsh
