#pragma once

#include <chrono>
#include <filesystem>
#include <span>
#include <string>

namespace tsh::interp {

struct TestResult {
  std::filesystem::path script;
  std::string faults;  // Whole lines without colour, or empty if it passed.
  std::chrono::duration<double> time;
};

// In the form that CI services read.
std::string junit_xml(std::span<const TestResult> results);

}  // namespace tsh::interp
