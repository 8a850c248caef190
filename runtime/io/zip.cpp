#include "runtime/io/zip.h"

#include <unzip.h>
#include <zip.h>

#include <algorithm>
#include <vector>

#include "kernels/common/backend.h"
#include "kernels/common/interrupt.h"
#include "runtime/io/errors.h"

namespace tsh::io {
namespace {

constexpr int64_t kMaxDeflateRatio = 1032;
constexpr size_t kPieceBytes = size_t{1} << 24;  // minizip counts in 32 bits.

// With these, minizip's "path" is a stream that is open already, and stays so.
zlib_filefunc64_def on_open_streams() {
  zlib_filefunc64_def functions;
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = [](void*, const void* stream, int) { return const_cast<void*>(stream); };
  functions.zclose_file = [](void*, void*) { return 0; };
  return functions;
}

[[noreturn]] void refuse_damaged(std::string_view part) {
  throw RuntimeError("{} is damaged\ndownload or save the file again", part);
}

}  // namespace

ZipReader::ZipReader(Input& input) : input_(input), archive_(nullptr, unzClose) {
  zlib_filefunc64_def functions = on_open_streams();
  archive_.reset(unzOpen2_64(input.stream(), &functions));
  if (!archive_) {
    throw RuntimeError(
        "it starts as a zip archive, but its {} bytes do not end in the archive's directory\nit is "
        "truncated; download or save it again",
        input.size());
  }
  for (int status = unzGoToFirstFile(archive_.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive_.get())) {
    if (status != UNZ_OK) refuse_damaged("the zip directory");
    add_current_record();
  }

  std::vector<std::pair<int64_t, int64_t>> extents;
  for (const auto& [name, record] : records_)
    extents.emplace_back(record.offset, record.packed_size);
  std::ranges::sort(extents);
  const auto runs_into = [](auto a, auto b) { return a.first + a.second > b.first; };
  if (std::ranges::adjacent_find(extents, runs_into) != extents.end())
    refuse_damaged("the zip directory, whose records overlap,");
}

void ZipReader::add_current_record() {
  void* archive = archive_.get();
  unz_file_info64 info = {};
  unzGetCurrentFileInfo64(archive, &info, nullptr, 0, nullptr, 0, nullptr, 0);
  std::string name(info.size_filename, '\0');
  const int status =
      unzGetCurrentFileInfo64(archive, &info, name.data(), name.size(), nullptr, 0, nullptr, 0);
  const std::string what = "record " + in_quotes(name);
  if ((info.flag & 1) != 0) throw RuntimeError("{} is encrypted", what);
  if (info.compression_method != 0 && info.compression_method != Z_DEFLATED)
    throw RuntimeError("{} is compressed by another method than deflate", what);
  if (status != UNZ_OK || unzOpenCurrentFile2(archive, nullptr, nullptr, /*raw=*/1) != UNZ_OK)
    refuse_damaged(what);
  const Record record = {
      unzGetOffset64(archive), static_cast<int64_t>(unzGetCurrentFileZStreamPos64(archive)),
      static_cast<int64_t>(info.compressed_size), static_cast<int64_t>(info.uncompressed_size),
      info.compression_method != 0};
  unzCloseCurrentFile(archive);

  input_.require(record.offset, record.packed_size, what);
  const bool is_possible =
      record.is_compressed
          ? record.size >= 0 && record.size / kMaxDeflateRatio <= record.packed_size
          : record.size == record.packed_size;
  if (!is_possible) {
    throw RuntimeError("{} claims {} bytes, which its {} in the file cannot hold", what,
                       info.uncompressed_size, record.packed_size);
  }
  if (!records_.emplace(std::move(name), record).second)
    throw RuntimeError("{} is a duplicate, so the archive is ambiguous", what);
}

void ZipReader::unpack(const std::string& name, void* destination) const {
  void* archive = archive_.get();
  const Record& record = records_.at(name);
  bool is_sound = unzSetOffset64(archive, record.directory_position) == UNZ_OK &&
                  unzOpenCurrentFile(archive) == UNZ_OK;
  for (int64_t at = 0; is_sound && at < record.size; at += kPieceBytes) {
    kernels::throw_if_interrupted();
    const int count = static_cast<int>(std::min<int64_t>(kPieceBytes, record.size - at));
    is_sound = unzReadCurrentFile(archive, static_cast<char*>(destination) + at, count) == count;
  }
  if (unzCloseCurrentFile(archive) != UNZ_OK || !is_sound)
    refuse_damaged("record " + in_quotes(name));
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
  unpack(name, bytes.data());
  return bytes;
}

Ref<Storage> ZipReader::load(const std::string& name, int64_t alignment) const {
  const Record& record = records_.at(name);
  if (!record.is_compressed) return input_.load(record.offset, record.size, alignment);
  auto storage = make_ref<Storage>(record.size, Device::kCpu, kernels::Contents::kAnything);
  unpack(name, storage->data());
  return storage;
}

ZipWriter::ZipWriter(const Draft& draft)
    : draft_(draft), archive_(nullptr, [](void* archive) { return zipClose(archive, nullptr); }) {
  zlib_filefunc64_def functions = on_open_streams();
  archive_.reset(zipOpen2_64(draft.stream(), APPEND_STATUS_CREATE, nullptr, &functions));
  if (!archive_) draft_.throw_write_error();
}

void ZipWriter::check(int status) const {
  if (status != ZIP_OK) draft_.throw_write_error();
}

void ZipWriter::start_record(const std::string& name, int64_t size) {
  zipCloseFileInZip(archive_.get());  // If one is open. A failure marks the stream.
  constexpr int64_t kLocalHeaderBytes = 30;
  constexpr int64_t kZip64FieldBytes = 20;
  const bool is_zip64 = size >= UINT32_MAX;
  std::string padding = "FB";  // The tag of an extra field that readers skip; then its length.
  const uint64_t unpadded = ftello(draft_.stream()) + kLocalHeaderBytes + name.size() + 4 +
                            (is_zip64 ? kZip64FieldBytes : 0);
  append_number(padding, -unpadded % kAlignment, 2);
  padding.append(-unpadded % kAlignment, '\0');
  const zip_fileinfo no_date = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  check(zipOpenNewFileInZip64(archive_.get(), name.c_str(), &no_date, padding.data(),
                              padding.size(), nullptr, 0, nullptr, /*method=*/0, /*level=*/0,
                              is_zip64 ? 1 : 0));
}

void ZipWriter::write(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    const std::string_view piece = bytes.substr(at, kPieceBytes);
    check(zipWriteInFileInZip(archive_.get(), piece.data(), piece.size()));
  }
}

void ZipWriter::add_record(const std::string& name, std::string_view bytes) {
  start_record(name, std::ssize(bytes));
  write(bytes);
}

void ZipWriter::finish() { check(zipClose(archive_.release(), nullptr)); }

}  // namespace tsh::io
