#include "interp/watch/listener.h"

#include <nlohmann/json.hpp>

#include "interp/explore/names.h"
#include "interp/values/exception.h"
#include "interp/values/str.h"
#include "interp/watch/variables.h"
#include "runtime/core/advice.h"

namespace tsh::interp::watch {
namespace {

// A byte may take six in JSON.
constexpr size_t kLongestAnswer = Channel::kPartSize / 8;

}  // namespace

Listener::Listener(Session& session, Channel& channel, Findings& findings)
    : session_(session), channel_(channel), replay_(findings), failures_(replay_, findings) {
  context.is_replay = true;
  context.recording_paused = true;  // The graph is PyTorch's.
  context.on_warning = nullptr;
  // Most of the time no variable is known, and then the code itself is the only name.
  context.describe_route = code_of;
  replay_.shared_memory.amend_reports(session_);
}

void Listener::take(std::string_view line) {
  try {
    if (line.starts_with('{')) return take_object(Record::parse(line));
    take_words(Words(line));
  } catch (const RuntimeError&) {
    ++tally_.skipped;  // The runtime refuses a layout that PyTorch lets pass.
  } catch (const std::exception&) {
    ++tally_.unreadable;
  }
}

void Listener::take_words(Words words) {
  const std::string_view kind = words.next();
  if (kind == "op") {
    const Call call = read_call(words);
    replay_.run(call);
    ++(call.is_whole ? tally_.operations : tally_.skipped);
  } else if (kind == "free") {
    replay_.free(words.number<uint64_t>());
  } else {
    ++(kind == "skip"       ? tally_.skipped
       : kind == "compiled" ? tally_.compiled_calls
                            : tally_.unreadable);
  }
}

void Listener::take_object(const Record& record) {
  const std::string kind = record.at("is");
  if (kind == "source") return replay_.places.add_source(record);
  if (kind == "where") return replay_.places.add_where(record);
  if (kind == "operator") return replay_.add_operator(record);
  if (kind == "rebinding") return replay_.rebind(record);
  if (kind == "resizing") return replay_.resize(record);
  if (kind == "backward") return replay_.start_backward(record);
  if (kind == "failure") return failures_.add_failed_call(record);
  if (kind == "stale") return failures_.add_stale(record);
  if (kind == "second pass") return failures_.add_second_pass(record, session_.interpreter());
  if (kind == "dangling") {
    const ScopeExit release_program([this] { channel_.reply("{}"); });
    return failures_.explain_dangling(record);
  }
  if (kind == "question") return answer(record);
  if (kind != "variables" && kind != "uncaught") return take_status(kind, record);
  const std::vector<Value> arguments = load_variables(record, replay_, session_.interpreter());
  if (kind == "uncaught") failures_.explain_uncaught(record, session_.interpreter(), arguments);
}

void Listener::take_status(const std::string& kind, const Record& record) {
  const auto quoted = [&](const char* key) { return in_quotes(record.at(key).get<std::string>()); };
  constexpr std::string_view kHelp =
      "help: name a Python that has PyTorch 2.6 or later with --python PATH";
  if (kind == "start") {
    tally_.has_started = true;
  } else if (kind == "attached") {
    tally_.has_pytorch = true;
    tally_.earlier_threads = record.at("threads");
  } else if (kind == "fork") {
    tally_.has_other_processes = true;
  } else if (kind == "end") {
    tally_.has_ended = true;
    tally_.has_other_processes |= record.at("spawned").get<bool>();
  } else if (kind == "no pytorch") {
    tally_.obstacle =
        fmt::format("{} has no PyTorch, so the program was not run\n{}", quoted("python"), kHelp);
  } else if (kind == "old pytorch") {
    tally_.obstacle =
        fmt::format("{} has PyTorch {}, which is too old, so the program ran unwatched\n{}",
                    quoted("python"), quoted("version"), kHelp);
  } else if (kind == "unknown pytorch") {
    tally_.obstacle = fmt::format(
        "the recorder does not work with PyTorch {}, so the program ran unwatched\n{}\n"
        "help: use a release from 2.6 to 2.14",
        quoted("version"), quoted("error"));
  } else {
    ++tally_.unreadable;
  }
}

// The program waits for the reply, so there is one whatever goes wrong.
void Listener::answer(const Record& question) {
  std::string text;
  const auto usual_output =
      std::exchange(session_.explorer().output, [&](std::string_view report) { text += report; });
  const char* key = "text";
  try {
    const std::vector<Value> arguments = load_variables(question, replay_, session_.interpreter());
    std::vector<Symbol> names;
    std::vector<Value> values;
    for (const auto& [name, value] : question.at("keywords").items()) {
      names.emplace_back(name);
      values.push_back(value.is_string() ? make_str(value) : Value::none());
    }
    const Value function =
        session_.library().find_builtin(Symbol(question.at("function").get<std::string>()));
    if (!function.is(Kind::kCallable)) throw ValueError("there is no such function");
    context.site = replay_.places.home();
    replay_.shared_memory.hide_parts();
    function.as<Callable>().call({arguments, names, values});
  } catch (...) {
    key = "error";
    text = catch_exception()->message();
  }
  replay_.shared_memory.restore_parts();
  session_.explorer().output = usual_output;
  clear_variables(session_.interpreter());
  if (text.size() > kLongestAnswer) text = text.substr(0, kLongestAnswer) + "…\n";
  channel_.reply(
      Record{{key, text}}.dump(-1, ' ', /*ensure_ascii=*/false, Record::error_handler_t::replace));
}

void Listener::finish(bool has_failed) {
  replay_.finish();
  if (has_failed) failures_.show_caught();
  tally_.unreadable += channel_.ends_in_mid_line() ? 1 : 0;
  context.site = replay_.places.home();
  context.callers = {};
  tally_.has_explanation = failures_.has_explanation();
  tally_.unexplained = failures_.unexplained();
  replay_.shared_memory.hide_parts();
  context.recording_paused = false;
  context.describe_route = explorers_route_;
}

}  // namespace tsh::interp::watch
