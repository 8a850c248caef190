#include "interp/library/numpy/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "interp/library/numpy/number_text.h"
#include "kernels/common/interrupt.h"
#include "runtime/geometry/index_walk.h"
#include "runtime/ops/copy.h"
#include "runtime/print/print.h"

namespace tsh::interp::numpy {
namespace {

constexpr int64_t kThreshold = 1000;
constexpr int64_t kEdgeItems = 3;
constexpr size_t kLineWidth = 75;

DimVector shown_shape(const Array& array) {
  DimVector shown = array.sizes();
  if (array.numel() <= kThreshold) return shown;
  for (int64_t& size : shown) size = std::min(size, 2 * kEdgeItems);
  return shown;
}

// Appends the nested brackets to the text that opens them.
class ArrayPrinter {
 public:
  // `separator` is "" or ",". So many characters of the last line are kept free by `reserve`.
  ArrayPrinter(const Array& array, std::string opening, std::string_view separator, size_t reserve)
      : sizes_(array.sizes()),
        shown_(shown_shape(array)),
        separator_(separator),
        margin_(opening.size()),
        width_(kLineWidth - reserve - array.rank()),
        text_(std::move(opening)) {
    if (printed_count(array) > kMaxPrintedElements) {
      throw RuntimeError(
          "printing the shape {} would show more than {} elements\nhelp: print a slice",
          tuple_text(sizes_), kMaxPrintedElements);
    }
    const std::byte* start = array.memory().storage().data();
    walk_indices(shown_, [&](IntSpan position) {
      DimVector index = position;
      for (size_t d = 0; d < index.size(); ++d)
        index[d] += index[d] < kEdgeItems ? 0 : sizes_[d] - shown_[d];
      values_.push_back(Scalar::load(
          start + array.layout().offset_of(index) * element_size(array.dtype()), array.dtype()));
      return true;
    });
    format_ = element_format(values_, array.dtype());
  }

  std::string text() && {
    if (values_.empty()) return text_ + "[]";
    if (sizes_.empty())
      return text_ + (values_[0].is_bool() ? values_[0].text() : format_(values_[0]));
    print(0);
    return std::move(text_);
  }

 private:
  void print(size_t axis) {
    kernels::throw_if_interrupted();
    const bool is_row = axis + 1 == sizes_.size();
    const bool is_cut = shown_[axis] < sizes_[axis];
    text_ += '[';
    for (int64_t i = 0; i < shown_[axis] + (is_cut ? 1 : 0); ++i) {
      const bool is_gap = is_cut && i == kEdgeItems;
      const std::string word = is_gap ? "..." : is_row ? format_(values_[next_++]) : "";
      if (i > 0) separate(axis, is_row && column() + separator_.size() + 1 + word.size() <= width_);
      text_ += word;
      if (!is_row && !is_gap) print(axis + 1);
    }
    text_ += ']';
  }

  size_t column() const { return text_.size() - (text_.rfind('\n') + 1); }

  void separate(size_t axis, bool stays_on_line) {
    text_ += separator_;
    if (stays_on_line) {
      text_ += ' ';
      return;
    }
    text_.erase(text_.find_last_not_of(' ') + 1);
    text_.append(std::max<size_t>(sizes_.size() - axis - 1, 1), '\n')
        .append(margin_ + axis + 1, ' ');
  }

  IntSpan sizes_;
  DimVector shown_;
  std::string_view separator_;
  size_t margin_;
  size_t width_;  // What a row may fill, short of the brackets that might close after it.
  std::string text_;
  std::vector<Scalar> values_;
  size_t next_ = 0;
  std::function<std::string(Scalar)> format_;
};

}  // namespace

int64_t printed_count(const Array& array) { return element_count(shown_shape(array)); }

std::string array_str(const Array& array) {
  if (array.rank() == 0) return scalar_text(item(array.memory()).wrapped(array.dtype()));
  return ArrayPrinter(array, "", "", 0).text();
}

std::string array_repr(const Array& array) {
  constexpr std::string_view kOpening = "array(";
  constexpr DtypeSet kImplied = {Dtype::kBool, Dtype::kInt64, Dtype::kFloat64, Dtype::kComplex128};
  const std::string text = ArrayPrinter(array, std::string(kOpening), ",", 1).text();
  std::vector<std::string> extras;
  if (array.numel() > kThreshold || (array.numel() == 0 && array.rank() != 1))
    extras.push_back("shape=" + tuple_text(array.sizes()));
  if (!kImplied.contains(array.dtype()) || array.numel() == 0)
    extras.push_back(fmt::format("dtype={}", name_of(array.dtype())));
  if (extras.empty()) return text + ')';
  const std::string ending = fmt::format("{})", fmt::join(extras, ", "));
  const bool fits = text.size() - (text.rfind('\n') + 1) + 2 + ending.size() <= kLineWidth;
  return text + (fits ? ", " : ",\n" + std::string(kOpening.size(), ' ')) + ending;
}

}  // namespace tsh::interp::numpy
