#include "runtime/io/npy_header.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "runtime/io/errors.h"
#include "runtime/io/output.h"
#include "runtime/ops/copy.h"

namespace tsh::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kDataAlignment = 64;
// Only records with thousands of fields need more, and NumPy's own default limit is 10,000.
constexpr int64_t kMaxNpyHeaderBytes = 1 << 16;

// Reads {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, in any order.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      read_value(key);
      accept(",");
    }
    if (!descr || !fortran_order || !shape)
      throw RuntimeError("its header lacks one of descr, fortran_order and shape");
  }

  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<DimVector> shape;

 private:
  void read_value(std::string_view key) {
    if (key == "descr" && !descr) {
      descr = accept("[") ? skip_fields() : quoted();
    } else if (key == "fortran_order" && !fortran_order) {
      fortran_order = accept("True");
      if (!*fortran_order) expect("False");
    } else if (key == "shape" && !shape) {
      expect("(");
      for (shape.emplace(); !accept(")"); accept(",")) shape->push_back(count());
    } else {
      throw RuntimeError("its header has the unknown or duplicate key {}", in_quotes(key));
    }
  }

  // The other values hold no square bracket.
  std::string_view skip_fields() {
    rest_.remove_prefix(std::min(rest_.rfind(']'), rest_.size()));
    expect("]");
    return "records";
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    throw RuntimeError("its header has {} where {} should be\nthe file is damaged",
                       in_quotes(rest_.substr(0, 24)), wanted);
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(token);
  }

  std::string_view quoted() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  int64_t count() {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) refuse("a size from 0 to 2**63 - 1");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote 3L.
    return value;
  }

  std::string_view rest_;
};

Layout reversed(Layout layout) {
  std::ranges::reverse(layout.sizes());
  std::ranges::reverse(layout.strides());
  return layout;
}

Extent checked_part(const Extent& file, int64_t start, int64_t count, std::string_view what) {
  if (count <= file.size - start) return file.part(start, count);
  throw RuntimeError(
      "{} needs {} bytes from byte {}, but the data ends at byte {}\nit is truncated or "
      "damaged\nhelp: download or save it again",
      what, count, start, file.size);
}

}  // namespace

Layout fortran_layout(IntSpan sizes) {
  DimVector backwards(sizes);
  std::ranges::reverse(backwards);
  return reversed(contiguous_layout(backwards));
}

bool is_fortran_only(const Layout& layout) {
  return !is_contiguous(layout) && is_contiguous(reversed(layout));
}

Tensor in_npy_order(const Tensor& tensor) {
  return is_contiguous(tensor.layout()) || is_fortran_only(tensor.layout())
             ? tensor
             : clone(shallow_copy(tensor, Counter::kShared), MemoryFormat::kContiguous);
}

NpyHeader read_npy_header(const Extent& file) {
  const std::string start = checked_part(file, 0, kMagic.size() + 6, "the header").read();
  if (!start.starts_with(kMagic)) throw RuntimeError("it does not start as a NumPy array does");
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3)
    throw RuntimeError("it is in version {} of the format, and tensorsh reads 1 to 3", version);
  const int64_t length_at = kMagic.size() + 2;
  const int64_t length_bytes = version == 1 ? 2 : 4;
  int64_t length = 0;
  std::memcpy(&length, &start[length_at], length_bytes);
  if (length > kMaxNpyHeaderBytes) {
    throw RuntimeError("its header claims {} bytes, over the limit of {}", length,
                       kMaxNpyHeaderBytes);
  }
  const std::string text =
      checked_part(file, length_at + length_bytes, length, "the header").read();
  const HeaderParser header(text);
  const int64_t data_start = length_at + length_bytes + length;

  std::string_view code = *header.descr;
  const bool is_big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  StoredTensor array = {
      find_stored_dtype(&StoredDtype::numpy, code),
      *header.fortran_order ? fortran_layout(*header.shape) : contiguous_layout(*header.shape)};
  int64_t nbytes = file.size - data_start;
  if (array.dtype != nullptr) {
    nbytes = checked_mul(element_count(*header.shape), array.dtype->element_size());
  } else {
    array.dtype = &unknown_dtype();
    array.unknown_name = code.starts_with('O') ? "object" : *header.descr;
  }
  return {std::move(array), {checked_part(file, data_start, nbytes, "the array"), is_big_endian}};
}

std::string format_npy_header(const StoredDtype& dtype, IntSpan sizes, bool is_fortran) {
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': {}, }}",
                                 dtype.element_size() == 1 ? '|' : '<', dtype.numpy,
                                 is_fortran ? "True" : "False", tuple_text(sizes));
  std::string start(kMagic);
  append_number(start, 1, 2);  // Version 1.0, whose header has room for any 64 sizes.
  text.append(-(start.size() + 2 + text.size() + 1) % kDataAlignment, ' ').append("\n");
  append_number(start, text.size(), 2);
  return start + text;
}

}  // namespace tsh::io
