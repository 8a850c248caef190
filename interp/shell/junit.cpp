#include "interp/shell/junit.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/explore/text.h"

namespace tsh::interp {
namespace {

std::string test_case(const TestResult& result) {
  const std::string start = fmt::format(
      R"(    <testcase classname="{}" name="{}" file="{}" time="{:.3f}")",
      escape_xml(result.script.has_parent_path() ? result.script.parent_path().string() : "."),
      escape_xml(result.script.stem().string()), escape_xml(result.script.string()),
      result.time.count());
  if (result.faults.empty()) return start + "/>\n";
  const std::vector<std::string_view> lines = split_lines(result.faults);
  std::string body;
  for (const std::string_view line : lines) body += escape_xml(line) + '\n';
  const std::string_view message =
      lines[0].starts_with("--- ") ? "it differs from its golden file" : lines[0];
  return fmt::format("{}>\n      <failure message=\"{}\">{}</failure>\n    </testcase>\n", start,
                     escape_xml(message), body);
}

}  // namespace

std::string junit_xml(std::span<const TestResult> results) {
  std::string cases;
  std::chrono::duration<double> time{};
  for (const TestResult& result : results) {
    cases += test_case(result);
    time += result.time;
  }
  const auto failures = std::ranges::count_if(
      results, [](const TestResult& result) { return !result.faults.empty(); });
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite "
      "name=\"tensorsh\" {0}>\n"
      "{1}  </testsuite>\n</testsuites>\n",
      fmt::format(R"(tests="{}" failures="{}" errors="0" time="{:.3f}")", results.size(), failures,
                  time.count()),
      cases);
}

}  // namespace tsh::interp
