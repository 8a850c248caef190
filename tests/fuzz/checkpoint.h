// What the targets for checkpoint files share: any bytes give a result or an Error.

#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>

#include "interp/explore/checkpoint_report.h"
#include "runtime/io/catalog.h"

namespace tsh::interp {

// Inspects the bytes, and then loads them with `load`.
template <typename Load>
int fuzz_checkpoint(const uint8_t* data, size_t size, Load load) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto inspect = [](io::Input input) {
    if (io::identify(input) == io::Format::kShardIndex) return;  // It would open other files.
    const io::Survey survey(io::read_catalog(std::move(input)), io::Depth::kDuplicatesToo);
    std::ignore = checkpoint_report("fuzz", survey, {80, false});
    std::ignore = checkpoint_json("fuzz", survey);
  };
  const auto attempt = [&](auto read) {
    try {
      read(io::Input::of_bytes(bytes));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
    }
  };
  attempt(inspect);
  attempt(load);
  restart_storage_labels();
  return 0;
}

}  // namespace tsh::interp
