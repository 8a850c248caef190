// Python's pickle format, as data alone. A pickle is a program for a stack machine, whose GLOBAL
// and REDUCE instructions import and call anything. Here they only record what they would have
// done, and it is up to the caller to recognise the calls that it knows.

#pragma once

#include <deque>
#include <span>
#include <vector>

#include "runtime/io/input.h"

namespace tsh::io::pickle {

enum class Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopMark = '1',
  kDup = '2',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kDecimalInt = 'I',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kDecimalLong = 'L',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj,
  kTuple1 = 0x85,
  kTuple2,
  kTuple3,
  kNewTrue,
  kNewFalse,
  kLong1,
  kLong4,
  kShortBinUnicode,
  kBinUnicode8,
  kBinBytes8,
  kEmptySet,
  kAddItems,
  kFrozenSet,
  kNewObjEx,
  kStackGlobal,
  kMemoize,
  kFrame,
  kByteArray8,
};

// About 1 GB of nodes, and enough for 400,000 tensors.
inline constexpr size_t kMaxNodes = 10'000'000;

// For code that walks nodes by recursion. Python's own pickler gives up before this.
inline constexpr int kMaxDepth = 500;

enum class Kind : uint8_t {
  kNone,
  kBool,
  kInt,
  kHugeInt,  // Past 64 bits. `text` has the bytes of a BigInteger.
  kFloat,
  kStr,
  kBytes,
  kByteArray,
  kTuple,
  kList,
  kSet,
  kFrozenSet,
  kDict,
  kGlobal,      // `text` is "module.name", and `integer` the length of the module.
  kCall,        // `callee(*arguments)`, with the `state` and `items` that were then added.
  kPersistent,  // A reference, by `arguments`, to something outside the pickle.
};

// Nodes may be shared, and may form cycles.
struct Node {
  bool is(Kind other) const { return kind == other; }
  bool is_global(std::string_view name) const { return is(Kind::kGlobal) && text == name; }
  bool is_call_of(std::string_view name) const {
    return is(Kind::kCall) && callee->is_global(name);
  }

  // Python 2's str, which is bytes in no stated encoding.
  bool is_old_str() const {
    return opcode == Opcode::kBinString || opcode == Opcode::kShortBinString;
  }

  Kind kind;
  Opcode opcode;           // The instruction that made it.
  bool has_pairs = false;  // `items` are keys and values in turn: a dict's, or a call's.
  union {
    int64_t integer = 0;
    double real;
  };
  std::string text;
  std::vector<const Node*> items;
  const Node* callee = nullptr;
  const Node* arguments = nullptr;  // For a call, a tuple.
  const Node* keywords = nullptr;
  const Node* state = nullptr;
};

using Nodes = std::span<const Node* const>;

// Reads one pickle of protocol 1 to 5 at `offset`, moves that past it, and returns its root. The
// nodes are added to `nodes`. Errors are UnpicklingErrors, and do not name the file.
const Node& read(const Input& input, int64_t& offset, std::deque<Node>& nodes);

// Bounds the work of a walk over nodes. Sharing lets a small pickle stand for exponentially much.
class Budget {
 public:
  explicit Budget(int64_t pickle_bytes) : left_(64 * pickle_bytes + 1'000'000) {}
  void spend(size_t amount);
  int64_t left() const { return left_; }

 private:
  int64_t left_;
};

void check_depth(int depth);

}  // namespace tsh::io::pickle
