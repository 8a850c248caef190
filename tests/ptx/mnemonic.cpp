#include "tests/ptx/mnemonic.h"

#include <algorithm>
#include <cfenv>
#include <charconv>
#include <map>
#include <set>
#include <utility>

namespace tsh::ptx {
namespace {

template <typename T>
using Table = std::map<std::string_view, T>;

template <typename T>
std::optional<T> look_up(const Table<T>& table, std::string_view name) {
  const auto found = table.find(name);
  return found != table.end() ? std::optional(found->second) : std::nullopt;
}

// clang-format off
std::optional<Op> operation_named(std::string_view name) {
  using enum Op;
  static const Table<Op> kOperations = {
      {"mov", kMove}, {"ld", kLoad}, {"st", kStore}, {"atom", kAtomicAdd}, {"cvt", kConvert},
      {"cvta", kConvertAddress}, {"setp", kCompare}, {"selp", kSelect}, {"testp", kTest},
      {"bra", kBranch}, {"brx", kIndexedBranch}, {"call", kCall}, {"ret", kReturn}, {"exit", kExit},
      {"bar", kBarrier}, {"barrier", kBarrier}, {"shfl", kShuffle}, {"vote", kVote},
      {"match", kMatch}, {"add", kAdd}, {"addc", kAdd}, {"sub", kSubtract}, {"subc", kSubtract},
      {"mul", kMultiply}, {"mad", kMultiplyAdd}, {"madc", kMultiplyAdd}, {"fma", kMultiplyAdd},
      {"div", kDivide}, {"rem", kRemainder}, {"neg", kNegate}, {"abs", kAbs}, {"min", kMin},
      {"max", kMax}, {"and", kAnd}, {"or", kOr}, {"xor", kXor}, {"not", kNot}, {"shl", kShiftLeft},
      {"shr", kShiftRight}, {"shf", kFunnelShift}, {"prmt", kPermute}, {"bfe", kExtract},
      {"bfi", kInsert}, {"clz", kLeadingZeros}, {"popc", kPopulation}, {"brev", kReverse},
      {"sqrt", kSqrt}, {"rsqrt", kRsqrt}, {"rcp", kReciprocal}, {"ex2", kExp2}, {"lg2", kLog2},
      {"copysign", kCopySign},
      // Threads take turns here, so memory is always coherent.
      {"membar", kNothing}, {"fence", kNothing}, {"nanosleep", kNothing}};
  return look_up(kOperations, name);
}

bool decode_qualifier(std::string_view name, Instruction& instruction) {
  static const Table<uint32_t> kModifiers = {
      {"hi", kHigh}, {"wide", kWide}, {"cc", kCarryOut}, {"ftz", kFlushes}, {"sat", kSaturates},
      {"approx", kApproximate}, {"full", kApproximate}, {"shared", kShared}, {"to", kTo},
      {"volatile", kOrdered}, {"relaxed", kOrdered}, {"acquire", kOrdered}, {"release", kOrdered},
      {"and", kWithAnd}, {"or", kWithOr}, {"red", kReduces}, {"up", kUp}, {"down", kDown},
      {"bfly", kButterfly}, {"all", kAll}, {"any", kAny}, {"l", kLeft}, {"clamp", kClamps},
      {"finite", kFinite}, {"infinite", kInfinite}};
  static const Table<int> kRoundings = {
      {"rn", FE_TONEAREST}, {"rz", FE_TOWARDZERO}, {"rm", FE_DOWNWARD}, {"rp", FE_UPWARD}};
  static const Table<int> kComparisons = {
      {"eq", kEqual}, {"ne", kLess | kGreater}, {"lt", kLess}, {"le", kLess | kEqual},
      {"gt", kGreater}, {"ge", kGreater | kEqual}, {"num", kLess | kEqual | kGreater},
      {"nan", kUnordered}};
  // These choose the default, or matter only to a cache.
  static const std::set<std::string_view> kSilent = {
      "global", "local", "param", "const", "nc", "v2", "v4", "lo", "uni", "sync", "aligned", "idx",
      "ballot", "gpu", "cta", "sys", "gl", "sc", "acq_rel", "r", "wrap", "add", "notanumber"};
  // clang-format on
  const std::string_view stem = name.substr(0, name.size() - 1);
  if (const auto modifier = look_up(kModifiers, name)) {
    instruction.modifiers |= *modifier;
  } else if (const auto rounding = look_up(kRoundings, name.ends_with('i') ? stem : name)) {
    instruction.rounding = *rounding;
    if (name.ends_with('i')) instruction.modifiers |= kToIntegral;
  } else if (const auto outcomes = look_up(kComparisons, name.ends_with('u') ? stem : name)) {
    instruction.outcomes = *outcomes | (name.ends_with('u') ? kUnordered : 0);
  } else if (name == "warp") {
    instruction.op = Op::kWarpBarrier;
  } else {
    return kSilent.contains(name);
  }
  return true;
}

std::string_view next_part(std::string_view& word) {
  const std::string_view part = word.substr(0, word.find('.'));
  word.remove_prefix(std::min(part.size() + 1, word.size()));
  return part;
}

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  if (name == "pred") return Type{Type::kUnsigned, 1};
  if (name == "bf16") return Type{Type::kBFloat, 16};
  Type type;
  const char* end = name.data() + name.size();
  if (name.size() < 2 || name.find_first_of("usbf") != 0 ||
      std::from_chars(name.data() + 1, end, type.bits).ptr != end || type.bits > 64) {
    return std::nullopt;
  }
  type.kind = name[0] == 's' ? Type::kSigned : name[0] == 'f' ? Type::kFloat : Type::kUnsigned;
  return type;
}

std::optional<Special> special_named(std::string_view name) {
  using enum Special;
  static const Table<Special> kSpecials = {
      {"%tid.x", kThread},          {"%ntid.x", kThreads},
      {"%ctaid.x", kBlock},         {"%nctaid.x", kBlocks},
      {"%laneid", kLane},           {"%lanemask_lt", kLanesBelow},
      {"%lanemask_le", kLanesUpTo}, {"%lanemask_gt", kLanesAbove},
      {"%lanemask_ge", kLanesFrom}};
  return look_up(kSpecials, name);
}

void decode_mnemonic(std::string_view word, Instruction& instruction) {
  const std::string_view name = next_part(word);
  instruction.op = operation_named(name).value_or(Op::kUnknown);
  instruction.rounding = FE_TONEAREST;
  if (name == "addc" || name == "subc" || name == "madc") instruction.modifiers |= kCarryIn;
  bool is_known = instruction.op != Op::kAtomicAdd || word.find("add.") != std::string_view::npos;
  for (Type* next = &instruction.type; !word.empty();) {
    const std::string_view part = next_part(word);
    if (const std::optional<Type> type = type_named(part)) {
      *std::exchange(next, &instruction.source) = *type;
    } else {
      is_known &= decode_qualifier(part, instruction);
    }
  }
  if (!is_known) instruction.op = Op::kUnknown;
}

}  // namespace tsh::ptx
