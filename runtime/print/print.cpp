#include "runtime/print/print.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <vector>

#include "kernels/common/interrupt.h"
#include "runtime/base/error.h"
#include "runtime/core/sparse_parts.h"
#include "runtime/core/transfer.h"
#include "runtime/geometry/index_walk.h"
#include "runtime/graph/node.h"

namespace tsh {
namespace {

constexpr std::string_view kPrefix = "tensor(";

// How many positions of each dimension are shown: all, or the same number from each end.
DimVector shown_sizes(const Tensor& tensor, const PrintOptions& options) {
  DimVector shown = tensor.sizes();
  if (static_cast<double>(tensor.numel()) <= options.threshold) return shown;
  for (int64_t& size : shown) size = size / 2 >= options.edge_items ? 2 * options.edge_items : size;
  return shown;
}

std::vector<Scalar> shown_values(const Tensor& tensor, IntSpan shown) {
  const Tensor host = on_host(tensor);
  std::vector<Scalar> values;
  walk_indices(shown, [&](IntSpan position) {
    DimVector index = position;
    for (int d = 0; d < host.rank(); ++d) {
      if (index[d] >= shown[d] / 2) index[d] += host.size(d) - shown[d];
    }
    values.push_back(element_at(host, index));
    return true;
  });
  return values;
}

// PyTorch's _Formatter: one notation and width for all elements, from the finite, nonzero ones.
class NumberFormat {
 public:
  NumberFormat(std::span<const Scalar> values, const PrintOptions& options)
      : precision_(options.precision) {
    const auto counts = [](Scalar value) {
      return !value.is_floating() || (std::isfinite(value.to_double()) && !value.equals(0));
    };
    double least = std::numeric_limits<double>::infinity();
    double greatest = 0;
    for (const Scalar value : values) {
      if (!value.is_floating() || !counts(value)) continue;
      const double magnitude = std::abs(value.to_double());
      least = std::min(least, magnitude);
      greatest = std::max(greatest, magnitude);
      whole_ &= magnitude == std::ceil(magnitude);
    }
    scientific_ = greatest > 0 && options.scientific.value_or(greatest / least > 1000 ||
                                                              greatest > 1e8 || least < 1e-4);
    for (const Scalar value : values) {
      if (counts(value)) width_ = std::max(width_, std::ssize(unpadded(value)));
    }
  }

  int64_t width() const { return width_; }
  std::string operator()(Scalar value) const {
    return fmt::format("{:>{}}", unpadded(value), width_);
  }

  std::string unpadded(Scalar value) const {
    if (!value.is_floating()) return value.text();
    const double real = value.to_double();
    if (std::isnan(real)) return "nan";
    if (std::isinf(real)) return real > 0 ? "inf" : "-inf";
    if (scientific_) return fmt::format("{:.{}e}", real, precision_);
    return whole_ ? fmt::format("{:.0f}.", real) : fmt::format("{:.{}f}", real, precision_);
  }

 private:
  int precision_;
  bool whole_ = true;
  bool scientific_ = false;
  int64_t width_ = 1;
};

// The parts of complex numbers each have a format of their own, and only the real one is padded.
class ElementFormat {
 public:
  ElementFormat(std::span<const Scalar> values, const PrintOptions& options)
      : real_(parts_of(values, &Scalar::real), options) {
    if (!values.empty() && values.front().is_complex())
      imaginary_.emplace(parts_of(values, &Scalar::imaginary), options);
  }

  int64_t width() const { return real_.width() + (imaginary_ ? imaginary_->width() + 1 : 0); }

  std::string operator()(Scalar value) const {
    if (!imaginary_) return real_(value);
    const std::string imaginary = imaginary_->unpadded(value.imaginary());
    return fmt::format("{}{}{}j", real_(value.real()), imaginary.starts_with('-') ? "" : "+",
                       imaginary);
  }

 private:
  template <typename Member>
  static std::vector<Scalar> parts_of(std::span<const Scalar> values, Member part) {
    std::vector<Scalar> parts;
    parts.reserve(values.size());
    for (const Scalar& value : values) parts.emplace_back((value.*part)());
    return parts;
  }

  NumberFormat real_;
  std::optional<NumberFormat> imaginary_;
};

class Printer {
 public:
  Printer(const Tensor& tensor, const PrintOptions& options, std::string& text)
      : sizes_(tensor.sizes()),
        shown_(shown_sizes(tensor, options)),
        values_(shown_values(tensor, shown_)),
        format_(values_, options),
        line_width_(options.line_width),
        margin_(text.size() - (text.rfind('\n') + 1)),
        text_(text) {}

  void print(size_t dim = 0) {
    if (dim == sizes_.size()) {
      text_ += format_(values_[next_++]);
      return;
    }
    kernels::throw_if_interrupted();
    const bool is_row = dim + 1 == sizes_.size();
    const auto indent = static_cast<int64_t>(margin_ + dim);
    const int64_t per_line =
        is_row ? std::max<int64_t>((line_width_ - indent) / (format_.width() + 2), 1) : 1;
    const bool cut = shown_[dim] < sizes_[dim];
    text_ += '[';
    for (int64_t i = 0; i < shown_[dim] + (cut ? 1 : 0); ++i) {
      if (i % per_line != 0) {
        text_ += ", ";
      } else if (i > 0) {
        text_.append(",")
            .append(is_row ? 1 : sizes_.size() - dim - 1, '\n')
            .append(indent + 1, ' ');
      }
      if (cut && i == shown_[dim] / 2) {
        text_ += is_row && i > 0 ? " ..." : "...";
      } else {
        print(dim + 1);
      }
    }
    text_ += ']';
  }

 private:
  IntSpan sizes_;
  DimVector shown_;
  std::vector<Scalar> values_;
  size_t next_ = 0;
  ElementFormat format_;
  int64_t line_width_;
  size_t margin_;  // The column of the outermost bracket.
  std::string& text_;
};

// What follows the elements, such as the dtype, in the order of PyTorch's _str_intern.
std::vector<std::string> suffixes(const Tensor& tensor, const PrintOptions& options) {
  std::vector<std::string> all;
  const bool meta = tensor.device() == Device::kMeta;
  if (tensor.device() != context.unprinted_device)
    all.push_back(fmt::format("device='{}'", name_of(tensor.device())));
  const bool sparse = tensor.is_sparse();
  if (meta || sparse || (tensor.numel() == 0 ? tensor.rank() != 1 : options.edge_items == 0))
    all.push_back("size=" + tuple_text(tensor.sizes()));
  if (sparse && !meta) all.push_back(fmt::format("nnz={}", sparse::parts_of(tensor).nnz()));
  const Dtype dtype = tensor.dtype();
  const bool evident = (sparse || (!meta && tensor.numel() > 0)) &&
                       (dtype == Dtype::kInt64 || dtype == Dtype::kBool ||
                        dtype == complex_dtype(context.default_float_dtype));
  if (dtype != context.default_float_dtype && !evident)
    all.push_back(fmt::format("dtype=torch.{}", name_of(dtype)));
  if (sparse) all.emplace_back("layout=torch.sparse_coo");
  if (std::string state = autograd::state_text(tensor); !state.empty())
    all.push_back(std::move(state));
  return all;
}

void append_elements(const Tensor& tensor, const PrintOptions& options, std::string& text) {
  if (tensor.device() == Device::kMeta) {
    text += "...";
  } else if (tensor.numel() == 0) {
    text += "[]";
  } else {
    Printer(tensor, options, text).print();
  }
}

void append_part(std::string_view name, const Tensor& part, const PrintOptions& options,
                 std::string& text) {
  text.append(name).append("=").append(kPrefix);
  append_elements(part, options, text);
  if (part.numel() == 0 || part.device() == Device::kMeta)
    text += ", size=" + tuple_text(part.sizes());
  text += ')';
}

}  // namespace

int64_t printed_element_count(const Tensor& tensor, const PrintOptions& options) {
  if (tensor.is_sparse()) {
    const sparse::Parts& parts = sparse::parts_of(tensor);
    return std::max(printed_element_count(parts.indices, options),
                    printed_element_count(parts.values, options));
  }
  return tensor.device() == Device::kMeta ? 0 : element_count(shown_sizes(tensor, options));
}

std::string to_string(const Tensor& tensor, const PrintOptions& options) {
  if (const int64_t count = printed_element_count(tensor, options); count > kMaxPrintedElements) {
    throw RuntimeError(
        "printing sizes {} would show {} elements, more than the limit of {}\nhelp: print a slice",
        tuple_text(tensor.sizes()), count, kMaxPrintedElements);
  }
  std::string text(kPrefix);
  if (tensor.is_sparse()) {
    append_part("indices", sparse::parts_of(tensor).indices, options, text);
    text.append(",\n").append(kPrefix.size(), ' ');
    append_part("values", sparse::parts_of(tensor).values, options, text);
  } else {
    append_elements(tensor, options, text);
  }
  bool must_break = tensor.is_sparse();
  // PyTorch's _add_suffixes overstates the length of the elements' last line by two.
  auto line_length = static_cast<int64_t>(text.size() - (text.rfind('\n') + 1)) + 2;
  for (const std::string& suffix : suffixes(tensor, options)) {
    line_length += std::ssize(suffix) + 2;
    if (std::exchange(must_break, false) || line_length > options.line_width) {
      text.append(",\n").append(kPrefix.size(), ' ');
      line_length = std::ssize(kPrefix) + std::ssize(suffix);
    } else {
      text += ", ";
    }
    text += suffix;
  }
  return (autograd::is_parameter(tensor) ? "Parameter containing:\n" : "") + text + ')';
}

}  // namespace tsh
