#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

namespace tsh {

// The working directory for as long as it lives.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::filesystem::create_directory(path_);
    std::filesystem::current_path(path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::current_path(outer_, ignored);
    std::filesystem::remove_all(path_, ignored);
  }

 private:
  std::filesystem::path outer_ = std::filesystem::current_path();
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("tensorsh-test-" + std::to_string(getpid()));
};

}  // namespace tsh
