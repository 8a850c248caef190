#include "interp/explore/explorer.h"

#include "interp/values/protocol.h"

namespace tsh::interp {

class Explorer::State {};

Explorer::Explorer(Library&, const Interpreter&, std::function<Terminal()>) {}
Explorer::~Explorer() = default;

std::string Explorer::echo(const Value& value) { return repr(value) + '\n'; }
std::string Explorer::summarise(const Value&) { return {}; }
void Explorer::start_statement(bool) {}
std::string Explorer::finish_statement(SourceRange) { return {}; }
std::string Explorer::help() { return {}; }

}  // namespace tsh::interp
