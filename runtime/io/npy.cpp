#include "runtime/io/npy.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "kernels/common/backend.h"
#include "runtime/core/transfer.h"
#include "runtime/io/errors.h"
#include "runtime/io/output.h"
#include "runtime/ops/copy.h"

namespace tsh::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kDataAlignment = 64;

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
      if (accept("[")) {
        throw RuntimeError(
            "it holds records with named fields, which a tensor cannot\nhelp: save each field as "
            "an array of its own");
      }
      descr = quoted();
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

}  // namespace

NpyReader::NpyReader(Input input) : input_(std::move(input)) {
  naming_file(input_.name(), kValueError, [this] { read_header(); });
}

void NpyReader::read_header() {
  require_format(input_, Format::kNpy);
  const int version = input_.read_number<uint8_t>(kMagic.size(), "the version");
  if (version < 1 || version > 3)
    throw RuntimeError("it is in version {} of the format, and tensorsh reads 1 to 3", version);
  const int64_t length_at = kMagic.size() + 2;
  const int64_t length = version == 1 ? input_.read_number<uint16_t>(length_at, "the header")
                                      : input_.read_number<uint32_t>(length_at, "the header");
  if (length > kMaxHeaderBytes)
    throw RuntimeError("its header claims {} bytes, over the limit of {}", length, kMaxHeaderBytes);
  const int64_t header_at = length_at + (version == 1 ? 2 : 4);
  const std::string text = input_.read(header_at, length, "the header");
  const HeaderParser header(text);
  data_start_ = header_at + length;

  std::string_view code = *header.descr;
  is_big_endian_ = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const StoredDtype* dtype = find_stored_dtype(&StoredDtype::numpy, code);
  if (dtype == nullptr) {
    throw RuntimeError(
        "its elements, {}, are {}\nhelp: convert the array with astype before saving it",
        in_quotes(*header.descr),
        code.starts_with('O') ? "pickled Python objects" : "of no tensor's dtype");
  }

  DimVector sizes = *header.shape;
  const int64_t nbytes = checked_mul(element_count(sizes), dtype->element_size());
  input_.require(data_start_, nbytes, "the array");
  if (*header.fortran_order) std::ranges::reverse(sizes);
  const Layout layout =
      *header.fortran_order ? reversed(contiguous_layout(sizes)) : contiguous_layout(sizes);
  catalog_ = {.format = Format::kNpy,
              .files = {{input_.name(), input_.size()}},
              .storages = {{nbytes}},
              .entries = {{std::filesystem::path(input_.name()).stem(), {dtype, layout, 0}}}};
}

Tensor NpyReader::load(Device device) && {
  const Tensor loaded = naming_file(input_.name(), kValueError, [&] {
    const StoredTensor& stored = catalog_.entries[0].tensor;
    if (device == Device::kMeta) {
      return Tensor::allocate(stored.layout, *stored.dtype->computable, device,
                              kernels::Contents::kAnything);
    }
    const int64_t width = stored.dtype->element_size();
    const int64_t nbytes = catalog_.storages[0].nbytes;
    input_.require_memory(nbytes);
    Progress progress(Direction::kLoading, input_.name(), nbytes);
    const Ref<Storage> storage = input_.load(data_start_, nbytes, width, progress);
    if (is_big_endian_) swap_bytes(*storage, stored.dtype->word_size());
    return Tensor::on(*storage, stored.layout, *stored.dtype->computable);
  });
  return on_device(loaded, device);
}

void save_npy(const Tensor& tensor, const std::string& path) {
  const std::string_view code = stored_dtype(tensor.dtype()).numpy;
  if (code.empty())
    throw TypeError("NumPy has no {}\nhelp: save .float()", name_of(tensor.dtype()));
  if (tensor.is_sparse()) throw TypeError("NumPy has no sparse arrays\nhelp: save .to_dense()");
  if (tensor.device() == Device::kMeta)
    throw TypeError("a meta tensor has no data to save\nhelp: make the tensor on the cpu");
  if (!has_countable_sizes(tensor, tensor.element_size())) {
    throw ValueError(
        "sizes {} are too large for NumPy to load\nhelp: save a tensor of smaller sizes",
        tuple_text(tensor.sizes()));
  }

  const bool is_c = is_contiguous(tensor.layout());
  const bool is_fortran = !is_c && is_contiguous(reversed(tensor.layout()));
  const Tensor dense =
      is_c || is_fortran ? tensor
                         : clone(shallow_copy(tensor, Counter::kShared), MemoryFormat::kContiguous);

  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': {}, }}",
                                   tensor.element_size() == 1 ? '|' : '<', code,
                                   is_fortran ? "True" : "False", tuple_text(tensor.sizes()));
  std::string start(kMagic);
  append_number(start, 1, 2);  // Version 1.0, whose header has room for any 64 sizes.
  header.append(-(start.size() + 2 + header.size() + 1) % kDataAlignment, ' ').append("\n");
  append_number(start, header.size(), 2);

  Draft draft(path);
  draft.write(start + header);
  DataWriter(path, dense.nbytes(), [&](std::string_view bytes) {
    draft.write(bytes);
  }).write(dense);
  draft.commit();
}

}  // namespace tsh::io
