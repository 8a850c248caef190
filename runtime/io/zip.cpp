#include "runtime/io/zip.h"

#include <unzip.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "kernels/common/interrupt.h"
#include "runtime/io/errors.h"
#include "runtime/io/format.h"

namespace tsh::io {
namespace {

constexpr int64_t kLocalHeaderBytes = 30;
constexpr int64_t kMaxDeflateRatio = 1032;

// With these, minizip's "path" is a stream that is open already, and stays so.
zlib_filefunc64_def on_open_streams() {
  zlib_filefunc64_def functions;
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = [](void*, const void* stream, int) { return const_cast<void*>(stream); };
  functions.zclose_file = [](void*, void*) { return 0; };
  return functions;
}

[[noreturn]] void refuse_damaged(std::string_view part) {
  throw RuntimeError("{} is damaged\nhelp: download or save the file again", part);
}

// The contents of the zip64 field, among extra fields that each begin with a tag and a length.
std::string_view zip64_field(std::string_view extra) {
  std::array<uint16_t, 2> head = {};
  while (extra.size() >= sizeof head) {
    std::memcpy(head.data(), extra.data(), sizeof head);
    extra.remove_prefix(sizeof head);
    if (head[0] == 1) return extra.substr(0, head[1]);
    extra.remove_prefix(std::min<size_t>(head[1], extra.size()));
  }
  return {};
}

struct Place {
  int64_t offset;
  int64_t packed_size;
  int64_t size;
};

// From the directory entry at `entry`, as minizip 1.1 misreads sizes and places past 4 GiB.
Place locate(const Input& input, int64_t entry, std::string_view extra, std::string_view what) {
  std::string_view wide = zip64_field(extra);
  const auto field = [&](int64_t position) {
    int64_t value = input.read_number<uint32_t>(entry + position, what);
    if (value != UINT32_MAX || wide.size() < sizeof value) return value;
    std::memcpy(&value, wide.data(), sizeof value);
    wide.remove_prefix(sizeof value);
    return value;
  };
  const int64_t size = field(24);
  const int64_t packed_size = field(20);
  const int64_t header = field(42);
  if (!input.read(header, kLocalHeaderBytes, what).starts_with("PK\x03\x04")) refuse_damaged(what);
  const auto lengths =
      input.read_number<std::array<uint16_t, 2>>(header + kLocalHeaderBytes - 4, what);
  const int64_t offset =
      header + kLocalHeaderBytes + lengths[0] + lengths[1];  // Past a name and extras.
  input.require(offset, packed_size, what);
  return {offset, packed_size, size};
}

// torch.save ends an archive in zip64's end record, a locator with that record's offset, and the
// plain end record. The offset falls short if other archives come first.
void refuse_if_concatenated(const Input& input) {
  constexpr int64_t kEndRecordBytes = 56;
  const int64_t locator = input.size() - 42;
  if (locator < kEndRecordBytes || input.read(locator, 4, "the end") != "PK\6\7") return;
  const auto claimed = input.read_number<int64_t>(locator + 8, "the end");
  const int64_t start = locator - kEndRecordBytes - std::clamp<int64_t>(claimed, 0, locator);
  if (start <= 0 || input.read(start, 4, "an archive") != "PK\3\4") return;
  throw RuntimeError(
      "it is several archives in a row, as a shard of a distributed checkpoint (.distcp) is\n{}",
      kDistributedHelp);
}

std::pair<std::string, Extent> current_record(const std::shared_ptr<Input>& input, void* archive) {
  unz_file_info64 info = {};
  unzGetCurrentFileInfo64(archive, &info, nullptr, 0, nullptr, 0, nullptr, 0);
  std::string name(info.size_filename, '\0');
  std::string extra(info.size_file_extra, '\0');
  const int status = unzGetCurrentFileInfo64(archive, &info, name.data(), name.size(), extra.data(),
                                             extra.size(), nullptr, 0);
  const std::string what = "record " + in_quotes(name);
  if (status != UNZ_OK) refuse_damaged(what);
  if ((info.flag & 1) != 0) throw RuntimeError("{} is encrypted", what);
  const bool is_deflated = info.compression_method == Z_DEFLATED;
  if (info.compression_method != 0 && !is_deflated)
    throw RuntimeError("{} is compressed by another method than deflate", what);

  const auto [offset, packed_size, size] =
      locate(*input, static_cast<int64_t>(unzGetOffset64(archive)), extra, what);
  if (is_deflated ? size < 0 || size / kMaxDeflateRatio > packed_size : size != packed_size) {
    throw RuntimeError("{} claims {} bytes, which its {} in the file cannot hold", what,
                       static_cast<uint64_t>(size), packed_size);
  }
  Extent extent = {input, offset, size};
  // PyTorch may leave out checksums, so only a compressed record's is looked at.
  if (is_deflated) extent.deflated = {packed_size, size, static_cast<uint32_t>(info.crc)};
  return {std::move(name), std::move(extent)};
}

void require_apart(const ZipRecords& records) {
  std::vector<std::pair<int64_t, int64_t>> spans;
  for (const auto& [name, record] : records)
    spans.emplace_back(record.offset, record.deflated ? record.deflated->packed_size : record.size);
  std::ranges::sort(spans);
  const auto runs_into = [](auto a, auto b) { return a.first + a.second > b.first; };
  if (std::ranges::adjacent_find(spans, runs_into) != spans.end())
    refuse_damaged("the zip directory, whose records overlap,");
}

}  // namespace

ZipRecords read_zip_directory(const std::shared_ptr<Input>& input) {
  // minizip does not open an archive without records, which starts with an end record.
  if (input->read(0, 4, "the start") != "PK\3\4") return {};
  refuse_if_concatenated(*input);
  zlib_filefunc64_def functions = on_open_streams();
  const std::unique_ptr<void, int (*)(void*)> archive(unzOpen2_64(input->stream(), &functions),
                                                      unzClose);
  // minizip overlooks an end record that is cut short, which PyTorch and NumPy refuse.
  const int64_t short_end = std::min<int64_t>(input->size(), 21);
  if (!archive || input->read(input->size() - short_end, short_end, "the end").find("PK\5\6") !=
                      std::string::npos) {
    throw RuntimeError(
        "it starts as a zip archive, but its {} bytes do not end in the archive's directory\nit is "
        "truncated\nhelp: download or save it again",
        input->size());
  }
  ZipRecords records;
  // minizip takes a count of 65,535 for "that many or more", and then ends on an error.
  for (int status = unzGoToFirstFile(archive.get()); status == UNZ_OK;
       status = unzGoToNextFile(archive.get())) {
    kernels::throw_if_interrupted();
    const auto [record, is_new] = records.insert(current_record(input, archive.get()));
    if (!is_new) {
      throw RuntimeError("record {} is a duplicate, so the archive is ambiguous",
                         in_quotes(record->first));
    }
  }
  unz_global_info64 whole = {};
  unzGetGlobalInfo64(archive.get(), &whole);
  if (records.size() < whole.number_entry) refuse_damaged("the zip directory");
  require_apart(records);
  return records;
}

}  // namespace tsh::io
