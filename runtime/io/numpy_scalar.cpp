#include "runtime/io/numpy_scalar.h"

#include <algorithm>
#include <cstring>

#include "runtime/base/utf8.h"
#include "runtime/io/output.h"

namespace tsh::io {
namespace {

using pickle::Kind;
using pickle::Node;
using pickle::Opcode;

// Empty unless the node is a few bytes. Protocol 2 spells them as Latin-1 text, held in UTF-8.
std::string few_bytes_in(const Node& node) {
  const bool is_text = node.is_call_of("_codecs.encode") && !node.arguments->items.empty();
  const std::string& text = is_text ? node.arguments->items[0]->text : node.text;
  if (text.size() > 2 * static_cast<size_t>(element_size(Dtype::kComplex128))) return {};
  if (!is_text) return node.is(Kind::kBytes) ? text : "";
  std::string bytes;
  for (const char byte : text) {
    if (is_continuation(byte) && !bytes.empty()) {
      bytes.back() = static_cast<char>((bytes.back() & 3) << 6 | (byte & 0x3F));
    } else {
      bytes += byte;
    }
  }
  return bytes;
}

std::string_view module_of_scalar(const Node& node) {
  if (node.is_call_of("numpy._core.multiarray.scalar")) return "numpy._core.multiarray";
  return node.is_call_of("numpy.core.multiarray.scalar") ? "numpy.core.multiarray" : "";
}

}  // namespace

std::optional<NumpyScalar> numpy_scalar_in(const Node& node) {
  const std::string_view module = module_of_scalar(node);
  if (module.empty() || node.arguments->items.size() != 2) return std::nullopt;
  // The dtype's state is (version, byte order, …).
  const Node& type = *node.arguments->items[0];
  if (!type.is_call_of("numpy.dtype") || type.arguments->items.empty() || type.state == nullptr ||
      type.state->items.size() < 2) {
    return std::nullopt;
  }
  const StoredDtype* dtype = find_stored_dtype(&StoredDtype::numpy, type.arguments->items[0]->text);
  std::string bytes = few_bytes_in(*node.arguments->items[1]);
  if (dtype == nullptr || std::ssize(bytes) != dtype->element_size()) return std::nullopt;
  if (type.state->items[1]->text == ">") {
    for (auto word = bytes.begin(); word != bytes.end(); word += dtype->word_size())
      std::reverse(word, word + dtype->word_size());
  }
  Element element =
      Element::load(reinterpret_cast<const std::byte*>(bytes.data()), *dtype->computable);
  if (element.dtype == Dtype::kBool) element.bits = element.bits != 0 ? 1 : 0;
  return NumpyScalar{element, module};
}

void write_numpy_scalar(pickle::Writer& writer, const NumpyScalar& scalar) {
  const StoredDtype& dtype = stored_dtype(scalar.element.dtype);
  std::string bytes(dtype.element_size(), '\0');
  scalar.element.store(reinterpret_cast<std::byte*>(bytes.data()));
  writer.call(scalar.module, "scalar", [&] {
    writer.call("numpy", "dtype", [&] {
      writer.text(dtype.numpy);
      writer.boolean(false);  // align
      writer.boolean(true);   // copy
    });
    // Version 3 of a dtype's state: no subarray, names or fields, the usual size and alignment, and
    // no flags.
    writer.tuple([&] {
      writer.integer(3);
      writer.text(bytes.size() == 1 ? "|" : "<");
      for (int i = 0; i < 3; ++i) writer.put(Opcode::kNone);
      for (const int number : {-1, -1, 0}) writer.integer(number);
    });
    writer.put(Opcode::kBuild);
    writer.bytes(bytes);
  });
}

}  // namespace tsh::io
