// Finds the weights among the files of a model's folder.

#pragma once

#include <string>
#include <vector>

namespace tsh::io {

bool is_folder(const std::string& path);

struct ModelFiles {
  std::vector<std::string> chosen;  // A checkpoint, an index, or safetensors shards without one.
  std::vector<std::string> others;  // The other checkpoints there.
};

// Refuses a folder without weights, or with several that could be meant. Errors name the folder.
ModelFiles find_model_files(const std::string& folder);

}  // namespace tsh::io
