// Any bytes are a program or a ParseError, and every range that comes back lies in the text.

#include "interp/syntax/parser.h"

#include <cstdint>
#include <cstdlib>

#include "interp/eval/resolver.h"
#include "interp/syntax/parse_error.h"

namespace tsh::interp {
namespace {

void check_range(SourceRange range, const Source& source) {
  const size_t end = source.offset + source.text.size();
  if (range.begin < source.offset || range.begin > range.end || range.end > end) std::abort();
}

void parse_and_resolve(std::string_view bytes) {
  // Not through add_source, which would keep every input.
  const Source source{"fuzz", normalize_source(bytes), 1, 1};
  try {
    const std::unique_ptr<ast::Program> program = parse(source);
    for (const ast::Stmt* statement : program->body) check_range(statement->range, source);
    Globals globals;
    std::vector<Value> constants;
    resolve(*program, globals, constants);
  } catch (const ParseError& error) {
    check_range(error.range, source);
  }
}

}  // namespace
}  // namespace tsh::interp

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tsh::interp::parse_and_resolve({reinterpret_cast<const char*>(data), size});
  return 0;
}
