#include "runtime/io/pickle.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "kernels/common/interrupt.h"
#include "runtime/base/missing_feature.h"
#include "runtime/io/big_integer.h"
#include "runtime/io/errors.h"

namespace tsh::io::pickle {
namespace {

constexpr int kNewestProtocol = 5;

class Unpickler {
 public:
  Unpickler(const Input& input, int64_t& position, std::deque<Node>& nodes)
      : stream_(input.stream()),
        position_(position),
        end_(std::min(input.size(), position + kMaxHeaderBytes)),
        is_limited_(end_ < input.size()),
        nodes_(nodes) {
    if (fseeko(stream_, position_, SEEK_SET) != 0) throw_system_error("read", input.name());
  }

  const Node& run() {
    while ((opcode_ = static_cast<Opcode>(number(1))) != Opcode::kStop) {
      kernels::throw_if_interrupted();
      execute();
    }
    return pop();
  }

 private:
  [[noreturn]] void fail(std::string_view fault) const {
    throw UnpicklingError("its pickle {} (at byte {})\nthe file is damaged, or not from torch.save",
                          fault, position_);
  }

  void require(uint64_t count) const {
    if (count <= static_cast<uint64_t>(end_ - position_)) return;
    if (is_limited_)
      throw MissingFeature<kUnpicklingError>("its pickle is over the limit of {} bytes",
                                             kMaxHeaderBytes);
    throw UnpicklingError(
        "its pickle breaks off at byte {}\nthe file is truncated or damaged\nhelp: download or "
        "save it again",
        end_);
  }

  uint64_t number(size_t width) {
    require(width);
    position_ += static_cast<int64_t>(width);
    uint64_t value = 0;
    for (size_t i = 0; i < width; ++i)
      value |= uint64_t{static_cast<uint8_t>(getc_unlocked(stream_))} << (8 * i);
    return value;
  }

  std::string bytes(uint64_t count) {
    require(count);
    std::string text(count, '\0');
    if (std::fread(text.data(), 1, count, stream_) != count) fail("cannot be read");
    position_ += static_cast<int64_t>(count);
    return text;
  }

  std::string line() {
    std::string text;
    for (char next = 0; (next = static_cast<char>(number(1))) != '\n';) text += next;
    return text;
  }

  Node& push(Kind kind) {
    if (nodes_.size() == kMaxNodes || stack_.size() >= kMaxNodes)
      throw MissingFeature<kUnpicklingError>("its pickle holds more than the limit of {} values",
                                             kMaxNodes);
    stack_.push_back(&nodes_.emplace_back(Node{kind, opcode_, kind == Kind::kDict}));
    return nodes_.back();
  }

  Node& top() const {
    if (stack_.size() <= (marks_.empty() ? 0 : marks_.back()))
      fail("takes a value from an empty stack");
    return *stack_.back();
  }

  Node& pop() {
    Node& node = top();
    stack_.pop_back();
    return node;
  }

  std::vector<const Node*> pop_last(size_t count) {
    std::vector<const Node*> items(count);
    while (count > 0) items[--count] = &pop();
    return items;
  }

  std::vector<const Node*> pop_to_mark() {
    if (marks_.empty()) fail("closes a sequence that it never opened");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_last(count);
  }

  void push_text(Kind kind, size_t length_width) {
    std::string text = bytes(number(length_width));
    push(kind).text = std::move(text);
  }

  void push_sequence(Kind kind, std::vector<const Node*> items) {
    push(kind).items = std::move(items);
  }

  void push_integer(const BigInteger& integer) {
    std::string bytes = integer.bytes();
    if (bytes.size() > sizeof(int64_t)) {
      push(Kind::kHugeInt).text = std::move(bytes);
      return;
    }
    bytes.resize(sizeof(int64_t), integer.is_negative() ? '\xff' : '\0');
    std::memcpy(&push(Kind::kInt).integer, bytes.data(), bytes.size());
  }

  // Protocol 1 spells bools, and ints of over 32 bits, as a line of text.
  void push_decimal() {
    std::string text = line();
    if (text == "00" || text == "01") {
      push(Kind::kBool).integer = text[1] - '0';
      return;
    }
    if (text.ends_with('L')) text.pop_back();
    const size_t start = text.starts_with('-') ? 1 : 0;
    if (text.size() == start || text.size() > BigInteger::kMaxDigits + start ||
        text.find_first_not_of("0123456789", start) != std::string::npos) {
      fail(fmt::format("has {} for an int", in_quotes(text)));
    }
    // The conversion takes quadratic time, so a pickle may have only so many long ones.
    if (text.size() > 40 && ++long_decimals_ > 100) fail("has over 100 long decimal ints");
    push_integer(BigInteger::from_decimal(text));
  }

  // Protocol 2 uses Python 2's names for modules.
  void push_global(std::string_view module, std::string_view name) {
    if (module.size() + name.size() > 1000) fail("has a class name of over 1000 bytes");
    if (module == "__builtin__") module = "builtins";
    Node& global = push(Kind::kGlobal);
    global.text = fmt::format("{}.{}", module, name);
    global.integer = std::ssize(module);
  }

  void push_call() {
    const Node* keywords = opcode_ == Opcode::kNewObjEx ? &pop() : nullptr;
    const Node& arguments = pop();
    const Node& callee = pop();
    if (!arguments.is(Kind::kTuple)) fail("passes arguments that are not a tuple");
    Node& call = push(Kind::kCall);
    call.callee = &callee;
    call.arguments = &arguments;
    call.keywords = keywords;
  }

  // A call may stand for a subclass of any container.
  void extend(Kind container, const std::vector<const Node*>& items) {
    Node& node = top();
    const bool pairs = container == Kind::kDict;
    if (node.is(Kind::kCall) && node.items.empty()) node.has_pairs = pairs;
    if ((!node.is(container) && !node.is(Kind::kCall)) || node.has_pairs != pairs ||
        (pairs && items.size() % 2 != 0)) {
      fail("adds items to a value that cannot take them");
    }
    node.items.insert(node.items.end(), items.begin(), items.end());
  }

  void memo_get(uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail("refers to a value that it never stored");
    stack_.push_back(found->second);
  }

  void memo_put(uint64_t key) { memo_[key] = &top(); }

  void execute() {
    using enum Opcode;
    // clang-format off
    switch (opcode_) {
      case kProto: if (number(1) > kNewestProtocol) fail("is not of protocol 1 to 5"); return;
      case kFrame: number(8); return;
      case kMark: return marks_.push_back(stack_.size());
      case kPop: pop(); return;
      case kPopMark: pop_to_mark(); return;
      case kDup: return stack_.push_back(&top());
      case kBinPut: return memo_put(number(1));
      case kLongBinPut: return memo_put(number(4));
      case kMemoize: return memo_put(memo_.size());
      case kBinGet: return memo_get(number(1));
      case kLongBinGet: return memo_get(number(4));

      case kNone: push(Kind::kNone); return;
      case kNewTrue: push(Kind::kBool).integer = 1; return;
      case kNewFalse: push(Kind::kBool); return;
      case kBinInt1: push(Kind::kInt).integer = static_cast<int64_t>(number(1)); return;
      case kBinInt2: push(Kind::kInt).integer = static_cast<int64_t>(number(2)); return;
      case kBinInt: push(Kind::kInt).integer = static_cast<int32_t>(number(4)); return;
      case kLong1: return push_integer(BigInteger(bytes(number(1))));
      case kLong4: return push_integer(BigInteger(bytes(number(4))));
      case kDecimalInt: case kDecimalLong: return push_decimal();
      case kBinFloat: push(Kind::kFloat).real = std::bit_cast<double>(__builtin_bswap64(number(8))); return;

      case kShortBinUnicode: case kShortBinString: return push_text(Kind::kStr, 1);
      case kBinUnicode: case kBinString: return push_text(Kind::kStr, 4);
      case kBinUnicode8: return push_text(Kind::kStr, 8);
      case kShortBinBytes: return push_text(Kind::kBytes, 1);
      case kBinBytes: return push_text(Kind::kBytes, 4);
      case kBinBytes8: return push_text(Kind::kBytes, 8);
      case kByteArray8: return push_text(Kind::kByteArray, 8);

      case kEmptyTuple: return push_sequence(Kind::kTuple, {});
      case kTuple1: return push_sequence(Kind::kTuple, pop_last(1));
      case kTuple2: return push_sequence(Kind::kTuple, pop_last(2));
      case kTuple3: return push_sequence(Kind::kTuple, pop_last(3));
      case kTuple: return push_sequence(Kind::kTuple, pop_to_mark());
      case kFrozenSet: return push_sequence(Kind::kFrozenSet, pop_to_mark());
      case kEmptyList: return push_sequence(Kind::kList, {});
      case kEmptySet: return push_sequence(Kind::kSet, {});
      case kEmptyDict: return push_sequence(Kind::kDict, {});
      case kAppend: return extend(Kind::kList, pop_last(1));
      case kAppends: return extend(Kind::kList, pop_to_mark());
      case kAddItems: return extend(Kind::kSet, pop_to_mark());
      case kSetItem: return extend(Kind::kDict, pop_last(2));
      case kSetItems: return extend(Kind::kDict, pop_to_mark());

      case kReduce: case kNewObj: case kNewObjEx: return push_call();
      default: return execute_on_objects(opcode_);
    }
    // clang-format on
  }

  void execute_on_objects(Opcode opcode) {
    if (opcode == Opcode::kGlobal) {
      const std::string module = line();
      push_global(module, line());
    } else if (opcode == Opcode::kStackGlobal) {
      const std::vector<const Node*> parts = pop_last(2);
      push_global(parts[0]->text, parts[1]->text);
    } else if (opcode == Opcode::kBuild) {
      const Node& state = pop();
      if (!top().is(Kind::kCall)) fail("gives a state to a value that has none");
      top().state = &state;
    } else if (opcode == Opcode::kBinPersId) {
      const Node& reference = pop();
      push(Kind::kPersistent).arguments = &reference;
    } else {
      fail(fmt::format("has the unknown instruction {:#04x}", static_cast<int>(opcode)));
    }
  }

  Opcode opcode_ = Opcode::kStop;
  int long_decimals_ = 0;
  std::FILE* stream_;
  int64_t& position_;
  int64_t end_;
  bool is_limited_;
  std::deque<Node>& nodes_;
  std::vector<Node*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, Node*> memo_;
};

}  // namespace

const Node& read(const Input& input, int64_t& offset, std::deque<Node>& nodes) {
  return Unpickler(input, offset, nodes).run();
}

void Budget::spend(size_t amount) {
  left_ -= static_cast<int64_t>(amount);
  if (left_ < 0)
    throw UnpicklingError(
        "its pickle reuses values so often that they would expand past all bounds");
}

void check_depth(int depth) {
  if (depth > kMaxDepth)
    throw MissingFeature<kUnpicklingError>("its values nest deeper than the limit of {} levels",
                                           kMaxDepth);
}

}  // namespace tsh::io::pickle
