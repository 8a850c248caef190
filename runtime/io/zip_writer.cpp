// The structures are those of section 4.3 of PKWARE's APPNOTE.TXT.

#include "runtime/io/zip_writer.h"

#include <zlib.h>

#include <algorithm>

namespace tsh::io {
namespace {

constexpr uint64_t kAlignment = 64;
constexpr uint64_t kZip64Version = 45;
constexpr uint64_t kHasDescriptor = 1 << 3;  // The checksum and the sizes follow the data.
constexpr uint64_t kUtf8Name = 1 << 11;
constexpr uint64_t kFirstDate = 1 << 5 | 1;  // 1980-01-01, so that equal saves give equal files.
constexpr uint64_t kZip64Tag = 1;
constexpr uint64_t kPaddingTag = 'F' | 'B' << 8;  // PyTorch's. Readers skip a tag they do not know.

struct Field {
  uint64_t number;
  size_t width;
};

bool needs_zip64(uint64_t number) { return number >= UINT32_MAX; }

// A number too large for its field becomes all ones, which sends a reader to the zip64 field.
std::string pack(std::initializer_list<Field> fields) {
  std::string bytes;
  for (const auto& [number, width] : fields)
    append_number(bytes, std::min(number, UINT64_MAX >> (64 - 8 * width)), width);
  return bytes;
}

std::string extra_field(uint64_t tag, const std::string& contents) {
  return pack({{tag, 2}, {contents.size(), 2}}) + contents;
}

// The fields that a record's header and its directory entry have in common.
std::string description(uint64_t checksum, uint64_t size, size_t name_bytes, size_t extra_bytes) {
  return pack({{kZip64Version, 2},
               {kHasDescriptor | kUtf8Name, 2},
               {/*method=*/0, 2},
               {/*time=*/0, 2}}) +
         pack({{kFirstDate, 2}, {checksum, 4}, {size, 4}, {size, 4}}) +
         pack({{name_bytes, 2}, {extra_bytes, 2}});
}

}  // namespace

void ZipWriter::emit(std::string_view bytes) {
  sink_(bytes);
  position_ += bytes.size();
}

void ZipWriter::start_record(std::string name, int64_t size) {
  end_record();
  name_ = std::move(name);
  header_position_ = position_;
  size_ = size;
  checksum_ = 0;

  // A zip64 field in the header says that the descriptor's sizes have 8 bytes.
  const bool is_large = needs_zip64(size_);
  std::string extra = is_large ? extra_field(kZip64Tag, pack({{0, 8}, {0, 8}})) : "";
  const auto header = [&] {
    return "PK\3\4" + description(0, is_large ? size_ : 0, name_.size(), extra.size()) + name_ +
           extra;
  };
  const uint64_t unpadded = position_ + header().size() + extra_field(kPaddingTag, "").size();
  extra += extra_field(kPaddingTag, std::string(-unpadded % kAlignment, '\0'));
  emit(header());
}

void ZipWriter::write(std::string_view bytes) {
  if (bytes.empty()) return;  // Given a null pointer, zlib would start the checksum again.
  checksum_ = crc32_z(checksum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  emit(bytes);
}

void ZipWriter::end_record() {
  if (name_.empty()) return;
  const size_t width = needs_zip64(size_) ? 8 : 4;
  emit("PK\7\10" + pack({{checksum_, 4}, {size_, width}, {size_, width}}));

  std::string wide;
  for (const uint64_t number : {size_, size_, header_position_}) {
    if (needs_zip64(number)) append_number(wide, number, 8);
  }
  const std::string extra = wide.empty() ? "" : extra_field(kZip64Tag, wide);
  directory_ += "PK\1\2" + pack({{kZip64Version, 2}}) +
                description(checksum_, size_, name_.size(), extra.size()) +
                pack({{/*comment=*/0, 2}, {/*disk=*/0, 2}, {/*attributes=*/0, 6}}) +
                pack({{header_position_, 4}}) + name_ + extra;
  ++record_count_;
}

void ZipWriter::add_record(std::string name, std::string_view bytes) {
  start_record(std::move(name), std::ssize(bytes));
  write(bytes);
}

// Like PyTorch, it writes the zip64 end record and its locator whether they are needed or not.
void ZipWriter::finish() {
  end_record();
  const uint64_t start = position_;
  emit(directory_);
  const uint64_t end = position_;
  const std::string summary =
      pack({{kZip64Version, 2}, {kZip64Version, 2}, {/*disks=*/0, 8}}) +
      pack({{record_count_, 8}, {record_count_, 8}, {end - start, 8}, {start, 8}});
  emit("PK\6\6" + pack({{summary.size(), 8}}) + summary);
  emit("PK\6\7" + pack({{/*disk=*/0, 4}, {end, 8}, {/*disks=*/1, 4}}));
  emit("PK\5\6" + pack({{/*disks=*/0, 4}, {record_count_, 2}, {record_count_, 2}}) +
       pack({{end - start, 4}, {start, 4}, {/*comment=*/0, 2}}));
}

}  // namespace tsh::io
