#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

namespace tsh::io {

// A file being written. It goes to a temporary file beside its destination, which commit() puts in
// place; until then, whatever goes wrong, the old file stays whole. A pipe, a device or an open
// descriptor such as /dev/stdout has no contents to protect, and is written directly.
//
// There is one at a time.
class Draft {
 public:
  explicit Draft(std::string path);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { discard(); }

  void write(std::string_view bytes);
  void commit();

 private:
  void discard();
  void open_device(const struct stat& status);
  void open_temporary(const struct stat* old);
  void send(std::string_view bytes) const;
  void copy_into_target();
  [[noreturn]] void throw_write_error() const;  // With the cause that errno gives.

  std::string path_;
  std::string target_;     // The path, past any symbolic link.
  std::string temporary_;  // Empty if there is none to remove.
  int descriptor_ = -1;
  bool has_right_owner_ = true;
  std::string buffer_;
};

// Removes the temporary file of a save that is under way. Safe to call from a signal handler.
void abandon_draft();

}  // namespace tsh::io
