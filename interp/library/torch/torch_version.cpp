// torch.__version__: a str that compares as a version, by the rules of PEP 440.

#include <algorithm>
#include <cctype>
#include <charconv>
#include <compare>
#include <optional>
#include <utility>
#include <vector>

#include "interp/library/torch/torch.h"
#include "interp/values/protocol.h"
#include "interp/values/sequence.h"
#include "interp/values/str.h"
#include "interp/values/unicode.h"
#include "runtime/base/missing_feature.h"

namespace tsh::interp {
namespace {

// The release of PyTorch whose behaviour we follow.
constexpr std::string_view kPyTorchVersion = "2.14.1";

// Enough of a version to order it against a final release, which ours always is.
struct VersionKey {
  enum class Stage : uint8_t { kBeforeRelease, kRelease, kAfterRelease };

  uint64_t epoch = 0;
  std::vector<uint64_t> release;  // Without trailing zeros, since 2.9 equals 2.9.0.
  Stage stage = Stage::kRelease;

  std::strong_ordering operator<=>(const VersionKey&) const = default;
};

// Reads [v][N!]N(.N)*[pre-release][post-release][dev-release][+local].
class VersionReader {
 public:
  explicit VersionReader(std::string_view text) : text_(trim(text, true, true, is_space)) {
    for (char& c : text_) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }

  // Nothing if the text is no version.
  std::optional<VersionKey> read() && {
    VersionKey key;
    take("v");
    std::optional<uint64_t> number = take_number_after("");
    if (number && take("!")) {
      key.epoch = *number;
      number = take_number_after("");
    }
    if (!number) return std::nullopt;
    for (; number; number = take_number_after(".")) key.release.push_back(*number);
    while (!key.release.empty() && key.release.back() == 0) key.release.pop_back();

    const bool is_pre = take_suffix({"alpha", "a", "beta", "b", "preview", "pre", "c", "rc"});
    const bool is_post = take_number_after("-") || take_suffix({"post", "rev", "r"});
    const bool is_dev = take_suffix({"dev"});
    const bool is_local = take("+");
    if (is_local ? !is_local_label(rest()) : !rest().empty()) return std::nullopt;
    // The first suffix decides the side of the release: 1.0rc1.post1 < 1.0 < 1.0.post1.dev1.
    if (is_pre || (is_dev && !is_post)) {
      key.stage = VersionKey::Stage::kBeforeRelease;
    } else if (is_post || is_local) {
      key.stage = VersionKey::Stage::kAfterRelease;
    }
    return key;
  }

 private:
  std::string_view rest() const { return std::string_view(text_).substr(position_); }

  bool take(std::string_view expected) {
    if (!rest().starts_with(expected)) return false;
    position_ += expected.size();
    return true;
  }

  void skip_separator() {
    if (rest().find_first_of("-_.") == 0) ++position_;
  }

  // Takes nothing unless digits follow the prefix.
  std::optional<uint64_t> take_number_after(std::string_view prefix) {
    if (!rest().starts_with(prefix)) return std::nullopt;
    const std::string_view digits = rest().substr(prefix.size());
    uint64_t number = UINT64_MAX;  // from_chars leaves this in place of one that is too large.
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), number).ptr;
    if (end == digits.data()) return std::nullopt;
    position_ = end - text_.data();
    return number;
  }

  // One of `labels`, with an optional separator on each side and an optional number.
  bool take_suffix(std::initializer_list<std::string_view> labels) {
    const size_t start = position_;
    skip_separator();
    if (std::ranges::none_of(labels, [&](std::string_view label) { return take(label); })) {
      position_ = start;
      return false;
    }
    skip_separator();
    take_number_after("");
    return true;
  }

  // Runs of letters and digits, with one separator between each two.
  static bool is_local_label(std::string_view label) {
    bool is_in_run = false;
    for (const unsigned char c : label) {
      const bool is_separator = c == '-' || c == '_' || c == '.';
      if (is_separator ? !is_in_run : std::isalnum(c) == 0) return false;
      is_in_run = !is_separator;
    }
    return is_in_run;
  }

  std::string text_;
  size_t position_ = 0;
};

// From a str, or from a tuple or a list of its parts, such as (2, 9).
std::optional<VersionKey> version_key_of(const Value& value) {
  if (value.is(Kind::kStr)) return VersionReader(value.as<Str>().text()).read();
  if (!sequence_items(value)) return std::nullopt;
  std::string text;
  for (std::string_view dot; const Value& part : collect(value))
    text.append(std::exchange(dot, ".")).append(str(part));
  return VersionReader(text).read();
}

struct TorchVersionType final : StrType {
  TorchVersionType() : StrType("torch.torch_version.TorchVersion") {}

  Value call(const Arguments& /*arguments*/) const override {
    throw MissingFeature<kTypeError>("tensorsh leaves out making a TorchVersion");
  }

  // As in PyTorch, != compares as a str does, and so does any operand that is no version.
  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    if (op != CompareOp::kNotEqual) {
      const std::optional<VersionKey> a = version_key_of(left);
      const std::optional<VersionKey> b = version_key_of(right);
      if (a && b) return Value::boolean(satisfies(op, *a <=> *b));
    }
    return StrType::compare(op, left, right);
  }
};

struct TorchVersion final : Str {
  TorchVersion() : Str(std::string(kPyTorchVersion)) {}
  const Type& type() const override { return the_type<TorchVersionType>(); }
};

}  // namespace

Value make_torch_version() { return make_ref<TorchVersion>(); }

}  // namespace tsh::interp
