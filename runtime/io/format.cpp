#include "runtime/io/format.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "runtime/io/errors.h"

namespace tsh::io {
namespace {

using namespace std::string_view_literals;

struct Description {
  std::string_view name;
  std::string_view noun;
  std::string_view reader;
};

// By Format.
constexpr std::array<Description, 6> kFormats = {{
    {"safetensors", "a safetensors file", "load_file"},
    {"torch-zip", "a zip archive, as torch.save writes", "torch.load"},
    {"torch-legacy", "a checkpoint in PyTorch's pre-1.6 format", "torch.load"},
    {"npy", "a NumPy array", "load_npy"},
    {"npz", "an archive of NumPy arrays", "load_npy"},
    {"shard-index", "the index of a sharded checkpoint", "load_file"},
}};

const Description& describe(Format format) { return kFormats[static_cast<size_t>(format)]; }

// Files that are often mistaken for a checkpoint: their first bytes, and what to say of each.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kWrongFiles = {{
    {"version https://git-lfs",
     "it is a Git LFS pointer, not the file that it stands for\nhelp: fetch that with `git lfs "
     "pull`"},
    {"/annex/objects/", "it is a git-annex pointer\nhelp: fetch the file with `git annex get`"},
    {"<",
     "it is an HTML or XML page, probably a server's answer to a failed download\nhelp: open it to "
     "see why, and download from the file's direct address"},
    {"GGUF", "it is a GGUF file, which tensorsh does not read"},
    {"\x89HDF", "it is an HDF5 file, which tensorsh does not read"},
    {"\x1f\x8b", "it is compressed with gzip\nhelp: unpack it first"},
    {"\x80",
     "it is a plain pickle, not a checkpoint from torch.save\nhelp: load it in Python, and save it "
     "with torch.save"},
}};

// torch.serialization.MAGIC_NUMBER as pickled, which opens a file in the pre-1.6 format.
constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::string_view kLegacyMagicInProtocol1 = "L119547037146038801333356L";

// Enough for an index's metadata, which comes before its weight_map.
constexpr int64_t kJsonSampleBytes = 1 << 20;

// By the name of its first record, whose length is at byte 26 and which starts at byte 30.
Format identify_zip(std::string_view start) {
  if (start.size() < 30) return Format::kTorchZip;
  const size_t length = static_cast<uint8_t>(start[26]) | static_cast<uint8_t>(start[27]) << 8;
  return start.substr(30, length).ends_with(".npy") ? Format::kNpz : Format::kTorchZip;
}

Format identify_json(const Input& input) {
  const std::string text = input.read(0, std::min(input.size(), kJsonSampleBytes), "the start");
  const auto has = [&](std::string_view key) { return text.find(key) != std::string::npos; };
  if (has(R"("weight_map")")) return Format::kShardIndex;
  if (has(R"("model_type")") || has(R"("architectures")") ||
      input.name().ends_with("config.json")) {
    throw RuntimeError(
        "it is a model's configuration in JSON, which holds no tensors\nhelp: name the folder that "
        "it is in, or a file of weights there");
  }
  throw RuntimeError(
      "it is JSON without a weight_map, so it is not the index of a sharded checkpoint\nhelp: if "
      "it was downloaded, open it: it may be the server's error message");
}

bool is_text(std::string_view bytes) {
  return !bytes.starts_with('\x93') &&
         std::ranges::none_of(bytes, [](unsigned char byte) { return byte < '\t'; });
}

}  // namespace

std::string_view name_of(Format format) { return describe(format).name; }

Format identify(const Input& input) {
  if (input.size() == 0)
    throw RuntimeError("it is empty\nthe download or the save that made it did not finish");
  const std::string start = input.read(0, std::min<int64_t>(input.size(), 4096), "the start");
  // safetensors has no magic number, and its length field can look like another format's.
  const bool opens_json = start.size() > 8 && "{ \n"sv.find(start[8]) != std::string_view::npos;
  if (opens_json && start.substr(4, 4) == "\0\0\0\0"sv) return Format::kSafetensors;
  if (start.starts_with("PK\x03\x04")) return identify_zip(start);
  // An archive without records.
  if (start.starts_with("PK\x05\x06") || start.starts_with("PK\x06\x06")) return Format::kNpz;
  if (start.starts_with("\x93NUMPY")) return Format::kNpy;
  if (start.starts_with('\x80') && start.find(kLegacyMagic) < 12) return Format::kTorchLegacy;
  if (start.starts_with(kLegacyMagicInProtocol1)) return Format::kTorchLegacy;
  if (start.starts_with('\x80') && start.find("torch.distributed.checkpoint.metadata") < 32)
    throw RuntimeError("it is the metadata of a distributed checkpoint\n{}", kDistributedHelp);
  if (opens_json && start[8] == '{' && !is_text(start.substr(0, 8))) return Format::kSafetensors;

  std::string_view text = start;
  text.remove_prefix(std::min(text.find_first_not_of("\xef\xbb\xbf \t\r\n"), text.size()));
  if (is_text(text) && text.starts_with('{')) return identify_json(input);
  for (const auto& [magic, cause] : kWrongFiles) {
    if (text.starts_with(magic) && start.size() > 8) throw RuntimeError("{}", cause);
  }
  if (is_text(text)) {
    throw RuntimeError(
        "it is text that begins {}\nhelp: check the path, and the download if it was one",
        in_quotes(text.substr(0, std::min<size_t>(text.find('\n'), 60))));
  }
  if (start.size() <= 8) {
    throw RuntimeError("it ends after {} bytes\nit is truncated\nhelp: download or save it again",
                       start.size());
  }
  throw RuntimeError(
      "it is not a safetensors, PyTorch or NumPy file, but begins with the bytes {}\nhelp: check "
      "the path, and the download if it was one",
      fmt::format("{:02x}",
                  fmt::join(std::span(reinterpret_cast<const uint8_t*>(start.data()), 8), " ")));
}

void require_format(const Input& input, Format wanted) {
  const Description& found = describe(identify(input));
  if (found.reader == describe(wanted).reader && &found != &describe(Format::kShardIndex)) return;
  throw RuntimeError("it is {}{}\nhelp: use {}", found.noun,
                     found.reader == describe(wanted).reader
                         ? ", not one of its files"
                         : fmt::format(", which {} does not read", describe(wanted).reader),
                     found.reader);
}

}  // namespace tsh::io
