// Matrix products, cut into panels of the output whose sizes depend on the shapes alone. Threads
// share the panels, so the result is the same for any number of them; an interrupt is noticed
// between panels; and an operand that must be converted or packed needs only a panel's worth of
// memory. BLAS multiplies large float panels, and plain loops the rest.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/common/element.h"
#include "kernels/common/functors.h"
#include "kernels/common/interrupt.h"
#include "kernels/cpu/blas.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/dense_loops.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/nest.h"
#include "kernels/cpu/parallel.h"

namespace tsh::kernels::cpu {
namespace {

// Of a product (rows, depth) @ (depth, columns).
struct Shape {
  int64_t rows;
  int64_t columns;
  int64_t depth;

  double steps() const {
    return static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(depth);
  }
};

constexpr Shape kPanel = {256, 512, 1024};

// Plain loops finish this many multiplications in a hundredth of the time that loading BLAS takes.
constexpr double kMaxStepsWithoutBlas = 1 << 17;

// A dot product shorter than this does not fill the lanes.
constexpr int64_t kShortDepth = 32;

// A matrix that is dense along its rows, or if `transposed`, along its columns.
template <typename T>
struct Factor {
  const T* data;
  int64_t pitch;  // In elements.
  bool transposed;
};

template <typename T>
struct PanelProduct {
  Shape shape;
  Factor<T> left;
  Factor<T> right;
  T* sums;
  int64_t sums_pitch;
  bool accumulate;  // Otherwise `sums` is overwritten.
};

// `left` is not transposed.
template <typename T>
void multiply_without_blas(const PanelProduct<T>& product) {
  const auto [rows, columns, depth] = product.shape;
  const Factor<T> right = product.right;
  for (int64_t i = 0; i < rows; ++i) {
    const T* row = product.left.data + i * product.left.pitch;
    T* sums = product.sums + i * product.sums_pitch;
    if (!product.accumulate) std::fill_n(sums, columns, T{0});
    if (right.transposed) {
      for (int64_t j = 0; j < columns; ++j) {
        const T* column = right.data + j * right.pitch;
        const auto step = [=](T sum, int64_t k) { return AddScaled{}(sum, row[k], column[k]); };
        sums[j] = Add{}(sums[j], fold_in_lanes(depth, T{0}, step, Add{}));
      }
    } else {
      for (int64_t k = 0; k < depth; ++k) {
        const T scale = row[k];
        const T* scaled = right.data + k * right.pitch;
        TSH_INDEPENDENT_ITERATIONS
        for (int64_t j = 0; j < columns; ++j) sums[j] = AddScaled{}(sums[j], scaled[j], scale);
      }
    }
  }
}

template <typename T>
void multiply_with(Gemm<T> gemm, const PanelProduct<T>& product) {
  const auto& [shape, left, right, sums, sums_pitch, accumulate] = product;
  const auto form = [](const Factor<T>& factor) {
    return factor.transposed ? kTransposed : kAsStored;
  };
  const auto narrow = [](int64_t value) { return static_cast<int>(value); };
  gemm(kRowMajor, form(left), form(right), narrow(shape.rows), narrow(shape.columns),
       narrow(shape.depth), 1, left.data, narrow(left.pitch), right.data, narrow(right.pitch),
       accumulate ? 1 : 0, sums, narrow(sums_pitch));
}

// The stride of a dimension of size 1 may be anything, and need not fit once it counts bytes.
int64_t byte_stride(const StridedView& view, int dim) {
  return view.sizes[dim] > 1 ? view.strides[dim] * element_size(view.dtype) : 0;
}

struct Batch {
  Plane first;
  int64_t stride;  // In bytes.

  explicit Batch(const StridedView& view)
      : first{view.data, byte_stride(view, 2), byte_stride(view, 1)},
        stride(byte_stride(view, 0)) {}

  Plane at(int64_t matrix, int64_t row, int64_t column) const {
    return {first.at(column, row) + matrix * stride, first.step, first.pitch};
  }
};

struct Problem {
  Dtype dtype;
  int64_t matrices;
  Shape shape;
  Batch output;
  Batch left;
  Batch right;

  // (A B)' = B' A'
  void transpose() {
    std::swap(shape.rows, shape.columns);
    std::swap(left, right);
    for (Batch* batch : {&output, &left, &right}) batch->first = batch->first.transposed();
  }

  bool needs_blas() const {
    return is_floating(dtype) && shape.rows > 1 && shape.steps() > kMaxStepsWithoutBlas;
  }
};

// Computes panels in T, which is the arithmetic type of the problem's dtype.
template <typename T>
class PanelWorker {
 public:
  explicit PanelWorker(const Problem& problem) : problem_(problem) {}

  void compute(int64_t matrix, int64_t row, int64_t column) {
    const Shape whole = problem_.shape;
    const Extent extent = {std::min(kPanel.columns, whole.columns - column),
                           std::min(kPanel.rows, whole.rows - row)};
    const Plane output = problem_.output.at(matrix, row, column);
    const bool in_place = is_usable(output, extent);
    if (!in_place) sums_.resize(extent.count());
    PanelProduct<T> product;
    product.sums = in_place ? reinterpret_cast<T*>(output.data) : sums_.data();
    product.sums_pitch = in_place ? pitch_of(output, extent) : extent.width;
    for (int64_t k = 0; k < whole.depth && !is_interrupted(); k += kPanel.depth) {
      product.shape = {extent.height, extent.width, std::min(kPanel.depth, whole.depth - k)};
      product.accumulate = k > 0;
      multiply(product, problem_.left.at(matrix, row, k), problem_.right.at(matrix, k, column));
    }
    if (!in_place) unpack_plane(output, problem_.dtype, bytes_of(sums_), kDtypeOf<T>, extent);
  }

 private:
  static constexpr int64_t kBytes = sizeof(T);

  static std::byte* bytes_of(std::vector<T>& buffer) {
    return reinterpret_cast<std::byte*>(buffer.data());
  }

  static int64_t pitch_of(const Plane& plane, Extent extent) {
    return extent.height == 1 ? extent.width : plane.pitch / kBytes;
  }

  // Whether BLAS could take it as a row-major matrix.
  bool is_usable(const Plane& plane, Extent extent) const {
    const int64_t pitch = pitch_of(plane, extent);
    return problem_.dtype == kDtypeOf<T> && (plane.step == kBytes || extent.width == 1) &&
           pitch >= extent.width && pitch <= std::numeric_limits<int>::max();
  }

  Factor<T> factor(Plane plane, Extent extent, bool transposed, std::vector<T>& buffer) const {
    if (transposed) {
      plane = plane.transposed();
      extent = extent.transposed();
    }
    if (is_usable(plane, extent)) {
      return {reinterpret_cast<const T*>(plane.data), pitch_of(plane, extent), transposed};
    }
    buffer.resize(extent.count());
    pack_plane(bytes_of(buffer), kDtypeOf<T>, plane, problem_.dtype, extent);
    return {buffer.data(), extent.width, transposed};
  }

  void multiply(PanelProduct<T>& product, const Plane& left, const Plane& right) {
    const auto [rows, columns, depth] = product.shape;
    const auto lies_in_columns = [](const Plane& plane) {
      return std::abs(plane.pitch) < std::abs(plane.step);
    };
    if constexpr (std::floating_point<T>) {
      if (problem_.needs_blas()) {
        product.left = factor(left, {depth, rows}, lies_in_columns(left), left_);
        product.right = factor(right, {columns, depth}, lies_in_columns(right), right_);
        multiply_with(std::get<Gemm<T>>(blas()), product);
        return;
      }
    }
    const bool by_dots = depth >= kShortDepth && (lies_in_columns(right) || columns < 8);
    product.left = factor(left, {depth, rows}, false, left_);
    product.right = factor(right, {columns, depth}, by_dots, right_);
    vectorized<multiply_without_blas<T>>()(product);
  }

  const Problem& problem_;
  std::vector<T> left_;
  std::vector<T> right_;
  std::vector<T> sums_;
};

template <typename T>
void multiply_panels(const Problem& problem, bool in_threads) {
  Nest panels;
  panels.add({divide_up(problem.shape.columns, kPanel.columns), {}});
  panels.add({divide_up(problem.shape.rows, kPanel.rows), {}});
  panels.add({problem.matrices, {}});
  // Multiplying in registers is several times quicker than a pass through memory.
  const double work = static_cast<double>(problem.matrices) * problem.shape.steps() / 4;
  parallel_for(panels.count(), in_threads ? static_cast<int64_t>(std::min(work, 1e18)) : 0,
               [&](int64_t begin, int64_t end) {
                 PanelWorker<T> worker(problem);
                 Cursor panel(panels, begin);
                 for (int64_t i = begin; i < end && !is_interrupted(); ++i, panel.advance()) {
                   worker.compute(panel.index(2), panel.index(1) * kPanel.rows,
                                  panel.index(0) * kPanel.columns);
                 }
               });
}

}  // namespace

void matmul(const StridedView& output, const StridedView& left, const StridedView& right) {
  const Shape shape = {output.sizes[1], output.sizes[2], left.sizes[2]};
  if (shape.depth == 0) {
    backend().fill(plan_loop(output), 0);
    return;
  }
  Problem problem = {output.dtype,  output.sizes[0], shape,
                     Batch(output), Batch(left),     Batch(right)};
  // A matrix times a vector is bound by memory, and the plain loops read it once as it lies.
  if (shape.columns == 1) problem.transpose();
  if (problem.needs_blas()) blas();  // Loading changes the environment, so no thread may do it.
  const bool in_threads = !problem.needs_blas() || blas_has_room_for(thread_count());
  visit_dtype(arithmetic_dtype(output.dtype), [&]<typename T>(T) {
    if constexpr (std::is_arithmetic_v<T>) multiply_panels<T>(problem, in_threads);
  });
  throw_if_interrupted();
}

}  // namespace tsh::kernels::cpu
