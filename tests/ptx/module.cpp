#include "tests/ptx/module.h"

#include <charconv>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "tests/ptx/mnemonic.h"
#include "tests/ptx/scanner.h"

namespace tsh::ptx {
namespace {

// A float is written as its bits, after 0f or 0d.
uint64_t number_in(std::string_view word) {
  if (word.starts_with('-')) return -number_in(word.substr(1));
  const bool is_hex = word.size() > 2 && word[0] == '0' && std::isalpha(word[1]) != 0;
  uint64_t number = 0;
  std::from_chars(word.data() + (is_hex ? 2 : 0), word.data() + word.size(), number,
                  is_hex ? 16 : 10);
  return number;
}

// [qualifiers] [.align N] .TYPE NAME[[COUNT]]
struct Declaration {
  explicit Declaration(Scanner& scanner) {
    while ((name = scanner.word()).starts_with('.')) {
      if (name == ".align") alignment = number_in(scanner.word());
      if (const std::optional<Type> type = type_named(name.substr(1))) width = type->bits / 8;
    }
    alignment = std::max(alignment, width);
    size = width * (scanner.accept('[') ? number_in(scanner.take_through(']')) : 1);
  }

  Variable place_after(uint32_t& used) const {
    const uint32_t offset = (used + alignment - 1) / alignment * alignment;
    used = offset + size;
    return {offset, size};
  }

  std::string_view name;
  uint32_t width = 0;
  uint32_t alignment = 1;
  uint32_t size = 0;
};

class FunctionParser {
 public:
  FunctionParser(Module& module, std::string_view text, Function& function)
      : module_(module), scanner_(text), function_(function) {}

  void run() {
    parse_head();
    while (!scopes_.empty()) parse_statement();
    function_.frame_bytes = (function_.frame_bytes + 15) / 16 * 16;
    for (const auto& [position, label] : branches_) {
      const auto table = tables_.find(label);
      for (const std::string_view target :
           table != tables_.end() ? table->second : std::vector{label})
        function_.code[position].targets.push_back(labels_.at(target));
    }
  }

 private:
  void parse_head() {
    const bool is_kernel = scanner_.word() == ".entry";
    scopes_.emplace_back();
    if (scanner_.accept('(')) {
      function_.result = declare_local();
      scanner_.expect(')');
    }
    function_.name = scanner_.word();
    scanner_.expect('(');
    for (uint32_t used = 0; !scanner_.accept(')'); scanner_.accept(',')) {
      if (!is_kernel) {
        function_.parameters.push_back(declare_local());
        continue;
      }
      const Declaration parameter(scanner_);
      const uint32_t offset = function_.parameters.emplace_back(parameter.place_after(used)).offset;
      bind(parameter.name, {.constant = Memory::start_of(Memory::kParameters) + offset});
    }
    const std::string_view limits = scanner_.take_through('{');
    if (const size_t at = limits.find(".maxntid "); at != std::string_view::npos)
      function_.max_threads = number_in(limits.substr(at + 9));
  }

  Variable declare_local() {
    const Declaration local(scanner_);
    const Variable variable = local.place_after(function_.frame_bytes);
    bind(local.name, {.slot = kFrame, .constant = variable.offset});
    return variable;
  }

  // An address in shared memory is an offset from its start.
  Operand declare_shared(Scanner& scanner) {
    const Declaration shared(scanner);
    return names_[shared.name] = {.constant = shared.place_after(function_.shared_bytes).offset};
  }

  // Until the end of the block, as inline assembly uses the same names again and again.
  void bind(std::string_view name, Operand meaning) {
    const auto outer = names_.find(name);
    scopes_.back().emplace_back(
        name, outer != names_.end() ? std::optional(outer->second) : std::nullopt);
    names_[name] = meaning;
  }

  void close_block() {
    for (const auto& [name, outer] : scopes_.back()) {
      names_.erase(name);
      if (outer) names_.emplace(name, *outer);
    }
    scopes_.pop_back();
  }

  void parse_statement() {
    if (scanner_.accept(';')) return;
    if (scanner_.accept('}')) return close_block();
    if (scanner_.accept('{')) {
      scopes_.emplace_back();
      return;
    }
    const std::string_view start = scanner_.rest();
    Instruction instruction = {.text = start.substr(0, start.find(';'))};
    if (scanner_.accept('@')) instruction.guard = parse_value();
    const std::string_view word = scanner_.word();
    if (word.starts_with('.')) return parse_directive(word);
    if (scanner_.accept(':')) {
      labels_[latest_label_ = word] = function_.code.size();
      return;
    }
    decode_mnemonic(word, instruction);
    if (instruction.op == Op::kUnknown) {
      scanner_.take_through(';');  // It is a fault only if it is reached.
    } else if (instruction.op == Op::kCall) {
      parse_call(instruction);
    } else {
      parse_operands(instruction);
    }
    function_.synchronizes |= instruction.op >= Op::kBarrier && instruction.op <= Op::kMatch;
    function_.code.push_back(std::move(instruction));
  }

  void parse_directive(std::string_view word) {
    if (word == ".local" || word == ".param") {
      declare_local();
    } else if (word == ".shared") {
      declare_shared(scanner_);
    } else if (word == ".branchtargets") {
      do tables_[latest_label_].push_back(scanner_.word());
      while (scanner_.accept(','));
    } else if (word.starts_with(".reg")) {
      do {
        std::string_view name = scanner_.word();
        while (name.starts_with('.')) name = scanner_.word();
        // The registers of a family such as %r<90> get their slots as they are met.
        if (!scanner_.accept('<')) bind(name, {function_.registers++});
      } while (scanner_.accept(','));
    }
    scanner_.take_through(';');
  }

  // call (RESULT), NAME, (ARGUMENTS)
  void parse_call(Instruction& call) {
    if (scanner_.accept('(')) {
      call.operands[0] = parse_value();
      scanner_.take_through(',');
    }
    const Function& callee = *(call.callee = &module_.function(scanner_.word()));
    if (scanner_.accept(',') && scanner_.accept('(')) parse_list(call, ')');
    function_.callee_registers =
        std::max(function_.callee_registers, callee.registers + callee.callee_registers);
    function_.callee_frame_bytes =
        std::max(function_.callee_frame_bytes, callee.frame_bytes + callee.callee_frame_bytes);
  }

  void parse_list(Instruction& instruction, char end) {
    for (; !scanner_.accept(end); scanner_.accept(',')) instruction.list.push_back(parse_value());
  }

  void parse_operands(Instruction& instruction) {
    if (instruction.op == Op::kIndexedBranch) {
      instruction.operands[0] = parse_value();
      scanner_.expect(',');
    }
    if (instruction.op == Op::kBranch || instruction.op == Op::kIndexedBranch) {
      branches_.emplace_back(function_.code.size(), scanner_.word());
      return;
    }
    for (; !scanner_.accept(';'); scanner_.accept(',')) {
      Operand& operand = instruction.operands.at(instruction.operand_count++);
      if (scanner_.accept('{')) {
        instruction.list_at = static_cast<int8_t>(instruction.operand_count - 1);
        parse_list(instruction, '}');
      } else if (scanner_.accept('[')) {
        operand = parse_value();
        scanner_.expect(']');
      } else if (const auto special = special_named(scanner_.peek())) {
        scanner_.word();
        instruction.op = instruction.op == Op::kMove ? Op::kSpecial : Op::kUnknown;
        operand.constant = static_cast<uint64_t>(*special);
      } else {
        operand = parse_value();
        if (scanner_.accept('|')) instruction.second_result = parse_value().slot;
      }
    }
  }

  Operand parse_value() {
    const bool is_negated = scanner_.accept('!');
    Operand operand = meaning_of(scanner_.word());
    operand.is_negated = is_negated;
    if (scanner_.accept('+')) operand.constant += number_in(scanner_.word());
    return operand;
  }

  Operand meaning_of(std::string_view word) {
    if (std::isdigit(word[0]) != 0 || word[0] == '-') return {.constant = number_in(word)};
    if (const auto known = names_.find(word); known != names_.end()) return known->second;
    if (word == "_") return {kDiscarded};
    if (word == "WARP_SZ") return {.constant = 32};
    // Grids and blocks have one dimension.
    if (word.ends_with("id.y") || word.ends_with("id.z"))
      return {.constant = word[1] == 'n' ? 1U : 0U};
    if (word[0] == '%' && std::isdigit(word.back()) != 0)
      return names_[word] = {function_.registers++};
    if (const auto address = module_.address_of_global(word)) return {.constant = *address};
    Scanner shared(module_.declaration_of_shared(word));
    if (shared.rest().empty()) throw Fault(fmt::format("the stand-in does not know {}", word));
    return declare_shared(shared);
  }

  Module& module_;
  Scanner scanner_;
  Function& function_;
  std::unordered_map<std::string_view, Operand> names_;
  std::vector<std::vector<std::pair<std::string_view, std::optional<Operand>>>> scopes_;
  std::unordered_map<std::string_view, uint32_t> labels_;
  std::string_view latest_label_;
  std::map<std::string_view, std::vector<std::string_view>> tables_;
  std::vector<std::pair<size_t, std::string_view>> branches_;
};

}  // namespace

// What belongs to the module starts its line. A function's definition follows its prototype.
Module::Module(std::string_view text, Memory& memory) : memory_(memory) {
  for (size_t at = 0; (at = text.find("\n.", at)) != std::string_view::npos; ++at) {
    std::string_view line = text.substr(at + 1);
    for (const std::string_view linkage : {".visible ", ".weak "}) {
      if (line.starts_with(linkage)) line.remove_prefix(linkage.size());
    }
    Scanner scanner(line);
    const std::string_view kind = scanner.word();
    if (kind == ".entry" || kind == ".func") {
      if (scanner.accept('(')) scanner.take_through(')');
      function_texts_[scanner.word()] = line;
    } else if (kind == ".global" || kind == ".const" || kind == ".shared") {
      (kind == ".shared" ? shared_texts_ : global_texts_)[Declaration(scanner).name] = line;
    }
  }
}

const Function& Module::function(std::string_view name) {
  const auto text = function_texts_.find(name);
  if (text == function_texts_.end()) throw Fault(fmt::format("the PTX has no function {}", name));
  if (!functions_.contains(name)) {
    Function parsed;
    FunctionParser(*this, text->second, parsed).run();
    functions_.emplace(text->first, std::move(parsed));
  }
  return functions_.at(name);
}

std::optional<uint64_t> Module::address_of_global(std::string_view name) {
  const auto text = global_texts_.find(name);
  if (text == global_texts_.end()) return std::nullopt;
  if (globals_.contains(name)) return globals_.at(name);
  Scanner scanner(text->second);
  const Declaration global(scanner);
  const uint64_t address = memory_.allocate(global.size);
  std::memset(memory_.at(address, global.size), 0, global.size);
  if (scanner.accept('=')) {
    scanner.accept('{');
    uint64_t next = address;
    do {
      const uint64_t number = number_in(scanner.word());
      std::memcpy(memory_.at(std::exchange(next, next + global.width), global.width), &number,
                  global.width);
    } while (scanner.accept(','));
  }
  return globals_[text->first] = address;
}

std::string_view Module::declaration_of_shared(std::string_view name) const {
  const auto text = shared_texts_.find(name);
  return text != shared_texts_.end() ? text->second : "";
}

}  // namespace tsh::ptx
