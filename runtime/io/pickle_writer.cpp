#include "runtime/io/pickle_writer.h"

#include "runtime/base/missing_feature.h"
#include "runtime/io/errors.h"
#include "runtime/io/output.h"

namespace tsh::io::pickle {
namespace {

void check_size(size_t bytes) {
  if (bytes <= kMaxHeaderBytes) return;
  throw MissingFeature<kPicklingError>(
      "the values other than tensors take over {} bytes, the limit for a checkpoint's "
      "header\nhelp: keep bulky data in tensors",
      kMaxHeaderBytes);
}

bool pushes_value(Opcode opcode) {
  using enum Opcode;
  return opcode != kProto && opcode != kStop && opcode != kMark && opcode != kLongBinPut &&
         opcode != kAppends && opcode != kSetItems && opcode != kBuild && opcode != kPop;
}

}  // namespace

Writer::Writer() {
  put(Opcode::kProto);
  append_number(bytes_, 2, 1);
}

void Writer::put(Opcode opcode) {
  if (pushes_value(opcode) && ++values_ > kMaxNodes) {
    throw MissingFeature<kPicklingError>(
        "cannot save more than {} values, the limit for a checkpoint's header, of which a tensor "
        "takes about 25\nhelp: keep long lists of numbers in tensors, or save several files",
        kMaxNodes);
  }
  bytes_ += static_cast<char>(opcode);
}

void Writer::integer(int64_t value) {
  if (value == static_cast<uint8_t>(value)) {
    put(Opcode::kBinInt1);
    append_number(bytes_, value, 1);
  } else if (value == static_cast<int32_t>(value)) {
    put(Opcode::kBinInt);
    append_number(bytes_, value, 4);
  } else {
    put(Opcode::kLong1);
    append_number(bytes_, sizeof value, 1);
    append_number(bytes_, value, sizeof value);
  }
}

void Writer::real(double value) {
  put(Opcode::kBinFloat);
  append_number(bytes_, __builtin_bswap64(std::bit_cast<uint64_t>(value)), 8);
}

void Writer::counted(Opcode opcode, std::string_view raw, size_t length_width) {
  check_size(bytes_.size() + raw.size());
  put(opcode);
  append_number(bytes_, raw.size(), length_width);
  bytes_ += raw;
}

void Writer::integer(const BigInteger& value) {
  const bool is_short = value.bytes().size() <= UINT8_MAX;
  counted(is_short ? Opcode::kLong1 : Opcode::kLong4, value.bytes(), is_short ? 1 : 4);
}

void Writer::text(std::string_view utf8) { counted(Opcode::kBinUnicode, utf8, 4); }

void Writer::old_str(std::string_view raw) { counted(Opcode::kBinString, raw, 4); }

// Protocol 2 has no bytes. Python spells them as the Latin-1 encoding of a str.
void Writer::bytes(std::string_view raw) {
  check_size(raw.size());
  std::string utf8;
  for (const unsigned char byte : raw) {
    if (byte >= 0x80) utf8 += static_cast<char>(0xC0 | byte >> 6);
    utf8 += static_cast<char>(byte & (byte >= 0x80 ? 0xBF : 0x7F));
  }
  call("_codecs", "encode", [&] {
    text(utf8);
    text("latin1");
  });
}

void Writer::integers(std::span<const int64_t> values) {
  tuple([&] {
    for (const int64_t value : values) integer(value);
  });
}

void Writer::global(std::string_view module, std::string_view name) {
  if (module.find('\n') != std::string_view::npos || name.find('\n') != std::string_view::npos)
    throw PicklingError("cannot save the class {}, whose name has a line break", in_quotes(name));
  // Protocol 2 cannot name a class inside another, and it has Python 2's name for builtins.
  if (const size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    return call("builtins", "getattr", [&] {
      global(module, name.substr(0, dot));
      text(name.substr(dot + 1));
    });
  }
  check_size(bytes_.size());
  put(Opcode::kGlobal);
  bytes_ += fmt::format("{}\n{}\n", module == "builtins" ? "__builtin__" : module, name);
}

void Writer::memoize(const void* object) {
  check_size(bytes_.size());
  put(Opcode::kLongBinPut);
  append_number(bytes_, memo_.emplace(object, memo_.size()).first->second, 4);
}

bool Writer::put_if_memoized(const void* object) {
  const auto found = memo_.find(object);
  if (found == memo_.end()) return false;
  put(Opcode::kLongBinGet);
  append_number(bytes_, found->second, 4);
  return true;
}

std::string Writer::finish() && {
  put(Opcode::kStop);
  check_size(bytes_.size());
  // Loading charges its Budget up to 2 for each byte, and up to 4 for each step of hashing.
  if (2 * std::ssize(bytes_) + 4 * hashing_steps_ > Budget(std::ssize(bytes_)).left()) {
    throw MissingFeature<kPicklingError>(
        "cannot save keys that reuse their tuples so often that hashing them takes {} steps\nhelp: "
        "use shorter keys, such as positions in a list of the tuples",
        hashing_steps_);
  }
  return std::move(bytes_);
}

}  // namespace tsh::io::pickle
