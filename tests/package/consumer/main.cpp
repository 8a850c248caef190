#include <fmt/core.h>

#include "runtime/ops/creation.h"
#include "runtime/ops/views.h"

int main() {
  const tsh::Tensor x = tsh::eye(3, 4);
  const tsh::Tensor row = tsh::select(x, 0, 1);
  const tsh::Tensor column = tsh::select(x, 1, 2);
  const tsh::Overlap found = tsh::find_overlap(row.footprint(), column.footprint());
  if (found.answer == tsh::Answer::kYes) fmt::print("they meet at row[{}]\n", found.first[0]);
}
