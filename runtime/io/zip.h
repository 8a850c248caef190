// Zip archives through minizip, with what mapping needs: each record's place in the file.

#pragma once

#include <map>

#include "runtime/io/input.h"
#include "runtime/io/output.h"

namespace tsh::io {

class ZipReader {
 public:
  struct Record {
    int64_t offset;  // Of its bytes in the file.
    int64_t packed_size;
    int64_t size;
    bool is_compressed;
    uint32_t checksum;
  };

  // Reads the directory, and checks that the records lie apart and inside the file.
  explicit ZipReader(Input& input);

  const std::map<std::string, Record>& records() const { return records_; }

  std::string read(const std::string& name) const;  // At most kMaxHeaderBytes.
  Ref<Storage> load(const std::string& name, int64_t alignment) const;

 private:
  void add_current_record(void* archive);
  void unpack(const std::string& name, void* destination) const;

  Input& input_;
  std::map<std::string, Record> records_;
};

// Stores each record uncompressed and aligned, as PyTorch does, so that it can be mapped.
class ZipWriter {
 public:
  static constexpr int kAlignment = 64;

  explicit ZipWriter(const Draft& draft);

  void start_record(const std::string& name, int64_t size);
  void write(std::string_view bytes);
  void add_record(const std::string& name, std::string_view bytes);
  void finish();

 private:
  void check(int status) const;

  const Draft& draft_;
  std::unique_ptr<void, int (*)(void*)> archive_;
};

}  // namespace tsh::io
