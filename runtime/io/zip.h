// Reads zip archives through minizip, with what mapping needs: each record's place in the file.

#pragma once

#include <map>

#include "runtime/io/input.h"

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
  Ref<Storage> load(const std::string& name, int64_t alignment, Progress& progress) const;

 private:
  void add_current_record(void* archive);
  void unpack(const std::string& name, void* destination, Progress* progress) const;

  Input& input_;
  std::map<std::string, Record> records_;
};

}  // namespace tsh::io
