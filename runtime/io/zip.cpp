#include "runtime/io/zip.h"

#include <unzip.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "kernels/common/interrupt.h"
#include "runtime/io/errors.h"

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

// From the directory entry at `entry`, as minizip 1.1 misreads sizes and places past 4 GiB.
ZipReader::Record locate(const Input& input, int64_t entry, std::string_view extra,
                         std::string_view what) {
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

}  // namespace

ZipReader::ZipReader(Input& input) : input_(input) {
  zlib_filefunc64_def functions = on_open_streams();
  const std::unique_ptr<void, int (*)(void*)> archive(unzOpen2_64(input.stream(), &functions),
                                                      unzClose);
  if (!archive) {
    throw RuntimeError(
        "it starts as a zip archive, but its {} bytes do not end in the archive's directory\nit is "
        "truncated\nhelp: download or save it again",
        input.size());
  }
  // minizip takes a count of 65,535 for "that many or more", and then ends on an error.
  for (int status = unzGoToFirstFile(archive.get()); status == UNZ_OK;
       status = unzGoToNextFile(archive.get())) {
    kernels::throw_if_interrupted();
    add_current_record(archive.get());
  }
  unz_global_info64 whole = {};
  unzGetGlobalInfo64(archive.get(), &whole);
  if (records_.size() < whole.number_entry) refuse_damaged("the zip directory");

  std::vector<std::pair<int64_t, int64_t>> extents;
  for (const auto& [name, record] : records_)
    extents.emplace_back(record.offset, record.packed_size);
  std::ranges::sort(extents);
  const auto runs_into = [](auto a, auto b) { return a.first + a.second > b.first; };
  if (std::ranges::adjacent_find(extents, runs_into) != extents.end())
    refuse_damaged("the zip directory, whose records overlap,");
}

void ZipReader::add_current_record(void* archive) {
  unz_file_info64 info = {};
  unzGetCurrentFileInfo64(archive, &info, nullptr, 0, nullptr, 0, nullptr, 0);
  std::string name(info.size_filename, '\0');
  std::string extra(info.size_file_extra, '\0');
  const int status = unzGetCurrentFileInfo64(archive, &info, name.data(), name.size(), extra.data(),
                                             extra.size(), nullptr, 0);
  const std::string what = "record " + in_quotes(name);
  if (status != UNZ_OK) refuse_damaged(what);
  if ((info.flag & 1) != 0) throw RuntimeError("{} is encrypted", what);
  if (info.compression_method != 0 && info.compression_method != Z_DEFLATED)
    throw RuntimeError("{} is compressed by another method than deflate", what);

  Record record = locate(input_, static_cast<int64_t>(unzGetOffset64(archive)), extra, what);
  record.is_compressed = info.compression_method != 0;
  record.checksum = info.crc;
  const bool is_possible =
      record.is_compressed
          ? record.size >= 0 && record.size / kMaxDeflateRatio <= record.packed_size
          : record.size == record.packed_size;
  if (!is_possible) {
    throw RuntimeError("{} claims {} bytes, which its {} in the file cannot hold", what,
                       static_cast<uint64_t>(record.size), record.packed_size);
  }
  if (!records_.emplace(std::move(name), record).second)
    throw RuntimeError("{} is a duplicate, so the archive is ambiguous", what);
}

void ZipReader::unpack(const std::string& name, void* destination, Progress* progress) const {
  const Record& record = records_.at(name);
  if (record.size == 0) return;
  std::string packed;
  z_stream stream = {.next_out = static_cast<Bytef*>(destination)};
  int status = inflateInit2(&stream, -MAX_WBITS);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  while (status == Z_OK) {
    kernels::throw_if_interrupted();
    if (stream.avail_in == 0) {
      const auto taken = static_cast<int64_t>(stream.total_in);
      packed = input_.read(record.offset + taken, std::min(kPieceBytes, record.packed_size - taken),
                           "a record");
      stream.next_in = reinterpret_cast<Bytef*>(packed.data());
      stream.avail_in = packed.size();
    }
    const int64_t room =
        std::min(kPieceBytes, record.size - static_cast<int64_t>(stream.total_out));
    stream.avail_out = room;
    status = inflate(&stream, Z_NO_FLUSH);
    if (progress != nullptr) progress->advance(room - stream.avail_out);
  }
  if (status != Z_STREAM_END || std::cmp_not_equal(stream.total_out, record.size) ||
      crc32_z(0, static_cast<Bytef*>(destination), record.size) != record.checksum) {
    refuse_damaged("record " + in_quotes(name));
  }
}

std::string ZipReader::read(const std::string& name) const {
  const Record& record = records_.at(name);
  if (record.size > kMaxHeaderBytes) {
    throw RuntimeError("record {} takes {} bytes, over the limit of {} for a header",
                       in_quotes(name), record.size, kMaxHeaderBytes);
  }
  // PyTorch may leave out checksums, so only a compressed record's is looked at.
  if (!record.is_compressed) return input_.read(record.offset, record.size, "a record");
  std::string bytes(record.size, '\0');
  unpack(name, bytes.data(), nullptr);
  return bytes;
}

Ref<Storage> ZipReader::load(const std::string& name, int64_t alignment, Progress& progress) const {
  const Record& record = records_.at(name);
  if (!record.is_compressed) return input_.load(record.offset, record.size, alignment, progress);
  auto storage = make_ref<Storage>(record.size, Device::kCpu, kernels::Contents::kAnything);
  unpack(name, storage->data(), &progress);
  input_.require_unchanged();
  return storage;
}

}  // namespace tsh::io
