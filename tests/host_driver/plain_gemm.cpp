#include "tests/host_driver/plain_gemm.h"

#include <algorithm>

#include "kernels/common/element.h"

namespace tsh::kernels::cuda {
namespace {

template <typename T>
struct Matrices {
  T* data;
  int64_t row_step;
  int64_t column_step;
  int64_t stride;

  T& at(int64_t matrix, int64_t row, int64_t column) const {
    return data[matrix * stride + row * row_step + column * column_step];
  }
};

// The data is null unless BLAS would accept the factor and all of it is in device memory.
template <typename T>
Matrices<T> matrices_in(const Resolve& resolve, const Gemm::Factor& factor, int count, int rows,
                        int columns) {
  Matrices<T> result = {nullptr, 1, factor.pitch, factor.stride};
  if (factor.transposed) std::swap(result.row_step, result.column_step);
  if (factor.pitch < (factor.transposed ? columns : rows) || factor.stride < 0) return result;
  const int64_t last = (count - 1) * result.stride + (rows - 1) * result.row_step +
                       (columns - 1) * result.column_step;
  result.data = reinterpret_cast<T*>(resolve(factor.data, (last + 1) * sizeof(T)));
  return result;
}

template <typename T>
bool multiply_as(const Gemm& gemm, const Resolve& resolve) {
  const auto [dtype, count, rows, columns, depth, a, b, c] = gemm;
  if (std::min({count, rows, columns, depth}) < 1) return false;
  const auto left = matrices_in<T>(resolve, a, count, rows, depth);
  const auto right = matrices_in<T>(resolve, b, count, depth, columns);
  const auto product =
      matrices_in<T>(resolve, {c, false, rows, int64_t{rows} * columns}, count, rows, columns);
  if (left.data == nullptr || right.data == nullptr || product.data == nullptr) return false;
  for (int m = 0; m < count; ++m) {
    for (int j = 0; j < columns; ++j) {
      for (int i = 0; i < rows; ++i) {
        double sum = 0;
        for (int k = 0; k < depth; ++k)
          sum += convert<double>(left.at(m, i, k)) * convert<double>(right.at(m, k, j));
        product.at(m, i, j) = convert<T>(sum);
      }
    }
  }
  return true;
}

}  // namespace

bool multiply_plainly(const Gemm& gemm, const Resolve& resolve) {
  return visit_dtype(gemm.dtype, [&]<typename T>(T) {
    if constexpr (is_floating(kDtypeOf<T>)) return multiply_as<T>(gemm, resolve);
    return false;
  });
}

}  // namespace tsh::kernels::cuda
