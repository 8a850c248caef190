#pragma once

// Each operation is declared once. Its variants, keywords, in-place and out= forms, help,
// completion and row in the manual all come from that declaration.

#include <array>
#include <deque>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "interp/library/torch/convert.h"
#include "interp/values/signature.h"
#include "runtime/ops/creation.h"

namespace tsh::interp {

// What an operation does to memory, in the variant that is neither in place nor given out=.
enum class OpKind : uint8_t {
  kCreates,
  kInspects,
  kView,
  kViewOrCopy,
  kCopy,
  kComputes,
  kWrites,
  kRelayouts,
  kConfigures,
  kAnnotates,  // Changes gradients or their bookkeeping.
  kSaves,
  kLoads,
};

using Forms = unsigned;
inline constexpr Forms kMethod = 1;            // x.NAME(…)
inline constexpr Forms kFunction = 2;          // torch.NAME(…)
inline constexpr Forms kProperty = 4;          // x.NAME
inline constexpr Forms kInPlace = 8;           // x.NAME_(…)
inline constexpr Forms kFunctionInPlace = 16;  // torch.NAME_(…)
inline constexpr Forms kOut = 32;              // torch.NAME(…, out=y)
inline constexpr Forms kBare = 64;             // NAME(…), which torch does not have
inline constexpr Forms kLayer = 128;           // torch.nn.functional.NAME(…)
inline constexpr Forms kBoth = kMethod | kFunction;

// The name of such a variant is the operation's with an underscore at the end.
constexpr bool is_in_place(Forms form) { return (form & (kInPlace | kFunctionInPlace)) != 0; }

struct Declaration {
  std::string_view names;      // The name, then any others for it, with spaces between.
  std::string_view signature;  // As in Python. The parameters' types come from the C++ function.
  OpKind kind;
  Forms forms;
  std::string_view summary;
  std::string_view example;  // Shown by help, run by the tests.
};

// A call's arguments, matched with one signature.
struct Call {
  Argument operator[](size_t position) const {
    return {args[position], position == spread_position ? spread_count : 1};
  }

  std::array<const Value*, Bound::kMaxParameters> args;
  size_t spread_position = SIZE_MAX;  // Of a list whose items were passed as separate arguments.
  size_t spread_count = 0;
  TensorOptions options;
  DestinationPair into;  // An operation with one result has only `values`.
};

// A C++ function with its types erased, so that one matcher serves every operation.
struct Implementation {
  struct Slot {
    // OpVariant counts on one answer for all ints, all floats, and all tensors but those of one
    // element.
    bool (*accepts)(const Value&);
    std::string_view expected;
    // If it is a list: tests an item, for when the items are passed as separate arguments.
    bool (*accepts_spread)(const Value&);
  };

  void (*function)();
  Value (*invoke)(void (*function)(), const Call& call);
  std::span<const Slot> slots;
  bool takes_options;
  int destination_count;
};

// A function's parameters stand in the order of its signature. After them may come a TensorOptions,
// which stands for dtype=, device= and the like, and then a Destination or a pair of them.
template <typename Result, typename... Parameters>
class Adapter {
 public:
  static Implementation of(Result (*function)(Parameters...)) {
    return {reinterpret_cast<void (*)()>(function), invoke, std::span(kSlots).first(kNamedCount),
            (kIs<Parameters, TensorOptions> || ...),
            ((kIs<Parameters, Destination>       ? 1
              : kIs<Parameters, DestinationPair> ? 2
                                                 : 0) +
             ... + 0)};
  }

 private:
  template <typename T, typename U>
  static constexpr bool kIs = std::is_same_v<std::remove_cvref_t<T>, U>;
  template <typename T>
  static constexpr bool kIsNamed =
      !kIs<T, TensorOptions> && !kIs<T, Destination> && !kIs<T, DestinationPair>;

  template <typename T>
  static constexpr Implementation::Slot slot_for() {
    if constexpr (kIsNamed<T>) {
      using P = Parameter<std::remove_cvref_t<T>>;
      constexpr bool kIsInts =
          kIs<T, IntSpan> || kIs<T, std::optional<IntSpan>> || kIs<T, std::vector<int64_t>>;
      if constexpr (kIsInts) return {P::accepts, P::kExpected, Parameter<int64_t>::accepts_loosely};
      if constexpr (kIs<T, std::span<const Tensor>>)
        return {P::accepts, P::kExpected, Parameter<Tensor>::accepts};
      if constexpr (kIs<T, Argument>) return {P::accepts, P::kExpected, P::accepts};
      return {P::accepts, P::kExpected, nullptr};
    }
    return {};
  }

  static constexpr std::array<Implementation::Slot, sizeof...(Parameters)> kSlots = {
      slot_for<Parameters>()...};
  static constexpr size_t kNamedCount = (size_t{kIsNamed<Parameters>} + ... + 0);

  template <typename T>
  static decltype(auto) argument(const Call& call, size_t position) {
    if constexpr (kIs<T, TensorOptions>) {
      return call.options;
    } else if constexpr (kIs<T, Destination>) {
      return call.into.values;
    } else if constexpr (kIs<T, DestinationPair>) {
      return call.into;
    } else {
      return Parameter<std::remove_cvref_t<T>>::from(call[position]);
    }
  }

  static Value invoke(void (*erased)(), const Call& call) {
    const auto function = reinterpret_cast<Result (*)(Parameters...)>(erased);
    return [&]<size_t... Position>(std::index_sequence<Position...>) {
      if constexpr (std::is_void_v<Result>) {
        function(argument<Parameters>(call, Position)...);
        return Value::none();
      } else {
        return to_value(function(argument<Parameters>(call, Position)...));
      }
    }(std::index_sequence_for<Parameters...>());
  }
};

template <typename Result, typename... Parameters>
Implementation implementation_of(Result (*function)(Parameters...)) {
  return Adapter<Result, Parameters...>::of(function);
}

// The keywords that no declaration lists. All but the first make up a TensorOptions.
enum class CommonKeyword : uint8_t {
  kOutTensor,
  kDtype,
  kDevice,
  kLayout,
  kRequiresGrad,
  kPinMemory
};
inline constexpr auto kCommonKeywords = std::to_array<std::string_view>(
    {"out", "dtype", "device", "layout", "requires_grad", "pin_memory"});

struct Overload {
  std::string_view text;
  Implementation implementation;

  // Its own parameters, and then those of kCommonKeywords that it has. Read on first use, to keep
  // start-up short.
  const Signature& signature() const { return parsed ? *parsed : parse(); }
  const Signature& parse() const;
  mutable std::unique_ptr<Signature> parsed;
};

struct Op {
  Declaration declaration;
  std::string_view family;
  std::vector<Overload> overloads;  // Tried in order.

  std::vector<std::string_view> names() const;
};

class OpTable {
 public:
  // The heading, in help and in the manual, of the operations that follow.
  void start_family(std::string_view title) { family_ = title; }

  // `function` is a function or a lambda without captures.
  template <typename Function>
  OpTable& add(Function function, const Declaration& declaration) {
    return add_erased(implementation_of(+function), declaration);
  }

  // Another signature for the operation that was added last.
  template <typename Function>
  OpTable& overload(Function function, std::string_view signature) {
    return overload_erased(implementation_of(+function), signature);
  }

  const std::deque<Op>& ops() const { return ops_; }
  // The operation that has `name` in one of `forms`, or null.
  const Op* find(std::string_view name, Forms forms) const;

 private:
  OpTable& add_erased(const Implementation& implementation, const Declaration& declaration);
  OpTable& overload_erased(const Implementation& implementation, std::string_view signature);

  std::string_view family_;
  std::deque<Op> ops_;
  // A hash table of positions in `ops_`, counted from 1, with an entry for each of their names.
  std::array<uint16_t, 2048> by_name_{};
  size_t name_count_ = 0;
};

const OpTable& op_table();

// One for each file in ops/.
void declare_creation_ops(OpTable& table);
void declare_random_ops(OpTable& table);
void declare_inspection_ops(OpTable& table);
void declare_view_ops(OpTable& table);
void declare_copy_ops(OpTable& table);
void declare_view_copy_ops(OpTable& table);
void declare_arranging_ops(OpTable& table);
void declare_layout_ops(OpTable& table);
void declare_write_ops(OpTable& table);
void declare_index_ops(OpTable& table);
void declare_search_ops(OpTable& table);
void declare_pointwise_ops(OpTable& table);
void declare_numeric_ops(OpTable& table);
void declare_reduction_ops(OpTable& table);
void declare_product_ops(OpTable& table);
void declare_statistics_ops(OpTable& table);
void declare_layer_ops(OpTable& table);
void declare_loss_ops(OpTable& table);
void declare_complex_ops(OpTable& table);
void declare_sparse_ops(OpTable& table);
void declare_autograd_ops(OpTable& table);
void declare_file_ops(OpTable& table);
void declare_setting_ops(OpTable& table);

}  // namespace tsh::interp
