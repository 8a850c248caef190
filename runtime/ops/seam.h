#pragma once

// Why strides allow no view of other sizes, and which line made them so.

#include <string>

#include "runtime/core/tensor.h"

namespace tsh {

// Two dimensions with a gap or a jump between them in memory; any in between have size 1.
struct Seam {
  int outer;
  int inner;
};

std::string seam_text(const Layout& layout, Seam seam);
// Points at the step that made the seam.
std::string origin_of_strides(const Tensor& tensor, Seam seam);

}  // namespace tsh
