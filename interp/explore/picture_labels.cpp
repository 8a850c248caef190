#include "interp/explore/picture_labels.h"

#include <fmt/ranges.h>

#include "interp/explore/names.h"
#include "runtime/core/transfer.h"

namespace tsh::interp {
namespace {

std::string index_label(IntSpan sizes, int64_t position) {
  const DimVector index = index_at(sizes, position);
  return fmt::format("[{}]", fmt::join(index.begin(), index.end(), ","));
}

// Fetches the one element, so that a huge tensor on a GPU is not brought to the host.
std::string value_label(const Tensor& tensor, int64_t position) {
  Layout place = contiguous_layout(DimVector{});
  place.offset = tensor.layout().offset_of(index_at(tensor.sizes(), position));
  // A storage can be shrunk to the middle of an element.
  if (place.offset >= tensor.storage().nbytes() / tensor.element_size()) return "cut";
  const Tensor element = shallow_copy(tensor, Counter::kOwn, place, tensor.dtype());
  const Scalar value = element_at(on_host(element), {});
  if (value.is_complex())
    return fmt::format("{:.3g}{:+.3g}j", value.real().to_double(), value.imaginary());
  if (!value.is_floating()) return value.text();
  const std::string digits = fmt::format("{:.4g}", value.to_double());
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + '.' : digits;
}

}  // namespace

std::optional<Labels> labels_named(std::string_view name) {
  if (name == "index") return Labels::kIndex;
  if (name == "position") return Labels::kPosition;
  if (name == "value") return Labels::kValue;
  return std::nullopt;
}

DimVector index_at(IntSpan sizes, int64_t position) {
  DimVector index(sizes.size(), 0);
  for (size_t dim = sizes.size(); dim-- > 0; position /= sizes[dim]) {
    index[dim] = position % sizes[dim];
  }
  return index;
}

int widest_index(const Tensor& tensor) {
  if (tensor.numel() == 0) return 0;
  return static_cast<int>(index_label(tensor.sizes(), tensor.numel() - 1).size());
}

std::string cell_label(const Tensor& tensor, Mark mark, Labels labels) {
  if (mark.kind == Mark::kUndecided) return "?";
  if (mark.kind != Mark::kOnce && mark.kind != Mark::kRepeated) return "";
  const char* repeat = mark.kind == Mark::kRepeated ? "*" : "";
  if (labels == Labels::kValue) return value_label(tensor, mark.position) + repeat;
  const int64_t position =
      contiguous_layout(tensor.sizes())
          .offset_of(shown_index(tensor, index_at(tensor.sizes(), mark.position)));
  return (labels == Labels::kIndex ? index_label(tensor.sizes(), position)
                                   : std::to_string(position)) +
         repeat;
}

}  // namespace tsh::interp
