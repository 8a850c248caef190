#pragma once

// Cutting a tensor into views along one dimension.

#include <cstdint>
#include <vector>

#include "runtime/core/tensor.h"

namespace tsh {

// A meta or empty tensor can have more pieces than memory could hold tensors.
inline constexpr int64_t kMaxPieces = 10'000'000;

std::vector<Tensor> split(const Tensor& input, int64_t piece_size, int64_t dim);
std::vector<Tensor> split_with_sizes(const Tensor& input, IntSpan sizes, int64_t dim);
std::vector<Tensor> chunk(const Tensor& input, int64_t chunks, int64_t dim);
std::vector<Tensor> split_evenly(const Tensor& input, int64_t sections, int64_t dim);
std::vector<Tensor> split_at(const Tensor& input, IntSpan indices, int64_t dim);
std::vector<Tensor> unbind(const Tensor& input, int64_t dim);

// PyTorch gives the pieces of split, chunk and unbind one node, so none may be written in place
// under autograd. `view` has just been made.
void mark_as_one_of_many(std::string_view node, const Tensor& view);

// Makes the pieces that split or chunk has just given into those of unsafe_split: each keeps its
// node, but has no base and counts its own writes.
std::vector<Tensor> untracked_pieces(std::vector<Tensor> views);

// The dimension that hsplit, vsplit or dsplit cuts.
enum class Axis : uint8_t { kHorizontal, kVertical, kDepth };
std::vector<Tensor> split_axis_evenly(const Tensor& input, int64_t sections, Axis axis);
std::vector<Tensor> split_axis_at(const Tensor& input, IntSpan indices, Axis axis);

}  // namespace tsh
