#include "runtime/io/pickled_numpy.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "runtime/base/utf8.h"
#include "runtime/io/npy_header.h"
#include "runtime/io/pickled_calls.h"

namespace tsh::io {
namespace {

using pickle::Kind;
using pickle::Node;
using pickle::Nodes;
using pickle::Opcode;

// Protocol 2 spells bytes as a call on Latin-1 text, which the node holds in UTF-8.
const Node* holder_of_bytes(const Node& node) {
  const bool is_text = node.is_call_of("_codecs.encode") && !node.arguments->items.empty();
  return is_text ? node.arguments->items[0] : &node;
}

std::string bytes_in(const Node& node) {
  const Node& holder = *holder_of_bytes(node);
  if (&holder == &node) return node.text;
  std::string bytes;
  for (const char byte : holder.text) {
    if (is_continuation(byte) && !bytes.empty()) {
      bytes.back() = static_cast<char>((bytes.back() & 3) << 6 | (byte & 0x3F));
    } else {
      bytes += byte;
    }
  }
  return bytes;
}

// NumPy 2 moved numpy.core to numpy._core.
bool is_numpy_call(const Node& node, std::string_view function) {
  if (!node.is(Kind::kCall) || !node.callee->is(Kind::kGlobal)) return false;
  const std::string_view name = node.callee->text;
  if (!name.ends_with(function)) return false;
  const std::string_view package = name.substr(0, name.size() - function.size());
  return package == "numpy._core." || package == "numpy.core.";
}

struct OrderedDtype {
  const StoredDtype* dtype = nullptr;
  bool is_big_endian = false;
};

// dtype(code, …), with the state (version, byte order, subarray, names, fields, …) of 8 items, or
// of 9 if it has metadata.
OrderedDtype ordered_dtype_in(const Node& node) {
  if (!node.is_call_of("numpy.dtype") || node.arguments->items.empty() || node.state == nullptr)
    return {};
  const Nodes state = node.state->items;
  if (state.size() < 2 || state.size() > 8 || (state.size() > 3 && !state[3]->is(Kind::kNone)))
    return {};
  return {find_stored_dtype(&StoredDtype::numpy, node.arguments->items[0]->text),
          state[1]->text == ">"};
}

struct ArrayFields {
  const Node* shape;
  const Node* dtype;
  bool is_fortran;
  const Node* data;
  const Node* axes = nullptr;  // The array is the transpose, by these, of one in C order.
};

// _reconstruct(ndarray, …) with the state (1, shape, dtype, is_fortran, data), or in protocol 5
// _frombuffer(data, dtype, shape, order, perhaps axes).
std::optional<ArrayFields> array_fields_in(const Node& node) {
  if (!node.is(Kind::kCall)) return std::nullopt;
  const Nodes given = node.arguments->items;
  if (is_numpy_call(node, "numeric._frombuffer") && given.size() >= 4) {
    return ArrayFields{given[2], given[1], given[3]->text == "F", given[0],
                       given.size() > 4 && given[3]->text == "K" ? given[4] : nullptr};
  }
  if (!is_numpy_call(node, "multiarray._reconstruct") || given.empty() ||
      !given[0]->is_global("numpy.ndarray") || node.state == nullptr ||
      node.state->items.size() != 5) {
    return std::nullopt;
  }
  const Nodes state = node.state->items;
  return ArrayFields{state[1], state[2], state[3]->integer != 0, state[4]};
}

Layout layout_of(const ArrayFields& fields, IntSpan sizes) {
  if (fields.is_fortran) return fortran_layout(sizes);
  Layout stored = contiguous_layout(sizes);
  if (fields.axes == nullptr) return stored;
  const DimVector axes = dims_in({&fields.axes, 1}, 0);
  if (!std::ranges::is_permutation(axes, std::views::iota(int64_t{0}, std::ssize(sizes))))
    refuse_pickle("an array whose axes are no permutation");
  Layout layout = stored;
  for (size_t i = 0; i < axes.size(); ++i) {
    layout.sizes()[i] = stored.sizes()[axes[i]];
    layout.strides()[i] = stored.strides()[axes[i]];
  }
  return layout;
}

}  // namespace

std::optional<Dtype> numpy_dtype_in(const Node& node) {
  const auto [dtype, is_big_endian] = ordered_dtype_in(node);
  return dtype != nullptr && !is_big_endian ? dtype->computable : std::nullopt;
}

std::optional<NumpyScalar> numpy_scalar_in(const Node& node) {
  if (!is_numpy_call(node, "multiarray.scalar") || node.arguments->items.size() != 2)
    return std::nullopt;
  const auto [dtype, is_big_endian] = ordered_dtype_in(*node.arguments->items[0]);
  const Node& data = *node.arguments->items[1];
  if (dtype == nullptr || std::ssize(holder_of_bytes(data)->text) > 2 * dtype->element_size())
    return std::nullopt;
  std::string bytes = bytes_in(data);
  if (std::ssize(bytes) != dtype->element_size()) return std::nullopt;
  if (is_big_endian) {
    for (auto word = bytes.begin(); word != bytes.end(); word += dtype->word_size())
      std::reverse(word, word + dtype->word_size());
  }
  NumpyScalar scalar = {
      Element::load(reinterpret_cast<const std::byte*>(bytes.data()), *dtype->computable)};
  if (scalar.element.dtype == Dtype::kBool) scalar.element.bits = scalar.element.bits != 0 ? 1 : 0;
  if (node.callee->text.starts_with("numpy.core")) scalar.module = "numpy.core.multiarray";
  return scalar;
}

std::optional<NumpyArray> numpy_array_in(const Node& node, pickle::Budget& budget) {
  const std::optional<ArrayFields> fields = array_fields_in(node);
  if (!fields) return std::nullopt;
  const auto [dtype, is_big_endian] = ordered_dtype_in(*fields->dtype);
  if (dtype == nullptr) return std::nullopt;
  const DimVector sizes = dims_in({&fields->shape, 1}, 0);
  // Arrays that share their pickled bytes each get a copy, so those cost more than a node.
  budget.spend(16 * holder_of_bytes(*fields->data)->text.size());
  std::string bytes = bytes_in(*fields->data);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }) ||
      checked_mul(element_count(sizes), dtype->element_size()) != std::ssize(bytes)) {
    refuse_pickle(fmt::format("an array of {} and shape {} in {} bytes", dtype->name,
                              tuple_text(sizes), bytes.size()));
  }
  return NumpyArray{{.dtype = dtype, .layout = layout_of(*fields, sizes), .is_array = true},
                    is_big_endian,
                    std::move(bytes)};
}

void write_numpy_dtype(pickle::Writer& writer, Dtype dtype) {
  writer.call("numpy", "dtype", [&] {
    writer.text(stored_dtype(dtype).numpy);
    writer.boolean(false);  // align
    writer.boolean(true);   // copy
  });
  // Version 3 of the state: no subarray, names or fields, the usual size and alignment, no flags.
  writer.tuple([&] {
    writer.integer(3);
    writer.text(element_size(dtype) == 1 ? "|" : "<");
    for (int i = 0; i < 3; ++i) writer.put(Opcode::kNone);
    for (const int number : {-1, -1, 0}) writer.integer(number);
  });
  writer.put(Opcode::kBuild);
}

void write_numpy_scalar(pickle::Writer& writer, const NumpyScalar& scalar) {
  std::string bytes(element_size(scalar.element.dtype), '\0');
  scalar.element.store(reinterpret_cast<std::byte*>(bytes.data()));
  writer.call(scalar.module, "scalar", [&] {
    write_numpy_dtype(writer, scalar.element.dtype);
    writer.bytes(bytes);
  });
}

void write_numpy_array(pickle::Writer& writer, const Tensor& values) {
  writer.call("numpy._core.multiarray", "_reconstruct", [&] {
    writer.global("numpy", "ndarray");
    writer.integers(DimVector{0});
    writer.bytes("b");
  });
  writer.tuple([&] {
    writer.integer(1);  // The version of the state.
    writer.integers(values.sizes());
    write_numpy_dtype(writer, values.dtype());
    writer.boolean(is_fortran_only(values.layout()));
    const Tensor dense = in_npy_order(values);
    writer.bytes({reinterpret_cast<const char*>(dense.checked_view().data),
                  static_cast<size_t>(dense.nbytes())});
  });
  writer.put(Opcode::kBuild);
}

}  // namespace tsh::io
