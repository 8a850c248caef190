// Random writes between views of one small storage, against a model that lists every load and
// store.

#include "runtime/gate/write_gate.h"

#include <cstring>
#include <functional>
#include <map>
#include <set>
#include <sstream>

#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/join.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/subscript.h"
#include "runtime/ops/triangle.h"
#include "runtime/ops/views.h"
#include "tests/unit/catch.h"
#include "tests/unit/runtime/support.h"

namespace tsh::testing {
namespace {

constexpr int kRounds = 1500;
constexpr int64_t kStorageBytes = 512;
constexpr std::array kWidths = {Dtype::kInt8, Dtype::kInt16, Dtype::kInt32, Dtype::kInt64};

// An element's bytes in the storage.
struct Cell {
  int64_t begin;
  int64_t end;

  bool meets(Cell other) const { return begin < other.end && other.begin < end; }
  bool operator==(const Cell&) const = default;
};

// `index` may be that of a tensor to which `tensor` broadcasts.
Cell cell_of(const Tensor& tensor, const Ints& index) {
  int64_t offset = tensor.offset();
  for (int d = 0; d < tensor.rank(); ++d) {
    if (tensor.size(d) > 1) offset += index[index.size() - tensor.rank() + d] * tensor.stride(d);
  }
  return {offset * tensor.element_size(), (offset + 1) * tensor.element_size()};
}

std::vector<Cell> cells_of(const Tensor& tensor) {
  std::vector<Cell> cells;
  for (const Ints& index : all_indices(tensor.sizes())) cells.push_back(cell_of(tensor, index));
  return cells;
}

// Unsigned, so that the model's arithmetic wraps as the kernels' does.
uint64_t load(const Tensor& tensor, const Ints& index) {
  return Scalar::load(tensor.storage().data() + cell_of(tensor, index).begin, tensor.dtype())
      .to_int();
}

// One index of an operation's loop.
struct Turn {
  Ints index;
  Ints target;                    // The index of the destination that it stands for.
  std::optional<uint64_t> value;  // Absent if it stores nothing.
  std::vector<Cell> reads;        // Those that another turn's store would spoil.
  Ints origin;                    // Equal for two turns if they store the same value.
  bool rewrites_itself = false;
};

struct Trial {
  Tensor destination;
  std::vector<Tensor> inputs;
  std::function<void()> run;
  bool refused = false;
  bool accumulates = false;
  bool mixes = false;  // A product or reduction, which no store to an input suits.
  std::vector<Turn> turns;
};

// PyTorch's two checks, restated on lists of cells.

bool repeats_by_stride_0(const Tensor& tensor) {
  for (int d = 0; d < tensor.rank(); ++d) {
    if (tensor.size(d) > 1 && tensor.stride(d) == 0) return true;
  }
  return false;
}

std::optional<Cell> dense_stretch(const Tensor& tensor) {
  std::set<int64_t> begins;
  for (const Cell cell : cells_of(tensor)) begins.insert(cell.begin);
  const Cell stretch = {*begins.begin(), *begins.rbegin() + tensor.element_size()};
  const bool dense =
      std::ssize(begins) == tensor.numel() && stretch.end - stretch.begin == tensor.nbytes();
  return dense ? std::optional(stretch) : std::nullopt;
}

bool refuses_any_overlap(const Tensor& a, const Tensor& b) {
  return a.is(b) ||
         (dense_stretch(a) && dense_stretch(b) && dense_stretch(a)->meets(*dense_stretch(b)));
}

bool refuses_partial_overlap(const Tensor& a, const Tensor& b) {
  return refuses_any_overlap(a, b) &&
         !(dense_stretch(a) == dense_stretch(b) && same(a.strides(), b.strides()));
}

// The two reasons for warning[overlap].

bool spoils_a_read(const Trial& trial) {
  for (const Turn& writer : trial.turns) {
    if (!writer.value || writer.rewrites_itself) continue;
    const Cell stored = cell_of(trial.destination, writer.target);
    const auto spoiled = [&](Cell read) { return read.meets(stored); };
    for (const Turn& reader : trial.turns) {
      if ((trial.mixes || &reader != &writer) && std::ranges::any_of(reader.reads, spoiled)) {
        return true;
      }
    }
  }
  return false;
}

std::optional<Ints> fate_of(const Trial& trial, const Ints& target) {
  std::optional<Ints> fate;
  for (const Turn& turn : trial.turns) {
    if (turn.value && turn.target == target) fate = turn.origin;
  }
  return fate;
}

bool stores_disagree(const Trial& trial) {
  std::map<int64_t, std::optional<Ints>> fates;
  return std::ranges::any_of(all_indices(trial.destination.sizes()), [&](const Ints& index) {
    const std::optional<Ints> fate = fate_of(trial, index);
    return fates.try_emplace(cell_of(trial.destination, index).begin, fate).first->second != fate;
  });
}

std::vector<std::byte> defined_result(const Trial& trial) {
  std::vector<std::byte> bytes = bytes_of(trial.destination.storage());
  for (const Turn& turn : trial.turns) {
    if (!turn.value) continue;
    const Cell cell = cell_of(trial.destination, turn.target);
    uint64_t value = 0;
    if (trial.accumulates) std::memcpy(&value, &bytes[cell.begin], cell.end - cell.begin);
    value += *turn.value;
    std::memcpy(&bytes[cell.begin], &value, cell.end - cell.begin);
  }
  return bytes;
}

// Reads as in "source[0, 1]".
struct NamedElement {
  explicit NamedElement(std::string text) : role(text.substr(0, text.find('['))) {
    std::ranges::replace(text, ',', ' ');
    std::istringstream numbers(text.substr(role.size() + 1));
    for (int64_t number = 0; numbers >> number;) index.push_back(number);
  }

  bool lies_in(const Tensor& tensor) const {
    return std::ranges::equal(index, tensor.sizes(), std::less());
  }

  std::string role;
  Ints index;
};

// Whether the two elements that a message's second line names lie where it says.
bool names_a_true_collision(const std::string& message, const Trial& trial) {
  const std::string line = message.substr(message.find('\n') + 1);
  const size_t joint = line.find("] and ");
  if (joint == std::string::npos) return false;
  NamedElement first(line.substr(0, joint));
  const NamedElement second(line.substr(joint + 6));
  if (first.role == "selection") {
    const auto turn = std::ranges::find(trial.turns, first.index, &Turn::index);
    if (turn == trial.turns.end()) return false;
    first.index = turn->target;
  }
  const size_t of_storage = line.find(" of storage");
  const bool in_bytes = line.find("share byte") < of_storage;
  const int64_t width = trial.destination.element_size();
  const int64_t byte =
      std::stoll(line.substr(line.rfind(' ', of_storage - 1))) * (in_bytes ? 1 : width);
  const auto holds_byte = [&](const NamedElement& named, const Tensor& tensor) {
    return named.lies_in(tensor) && (in_bytes || tensor.element_size() == width) &&
           cell_of(tensor, named.index).meets({byte, byte + 1});
  };
  if (!holds_byte(first, trial.destination)) return false;
  if (second.role == "destination") {
    return first.index != second.index && holds_byte(second, trial.destination);
  }
  return std::ranges::any_of(trial.inputs,
                             [&](const Tensor& input) { return holds_byte(second, input); });
}

struct StrictError {};

struct Outcome {
  std::vector<std::string> warnings;
  std::optional<std::string> refusal;
};

Outcome attempt(const Trial& trial, bool strict) {
  Outcome outcome;
  context.on_warning = [&](const Warning& warning) {
    outcome.warnings.push_back(warning.diagnose().text());
    if (strict) throw StrictError();
  };
  try {
    begin_operation("the write");
    trial.run();
  } catch (const RuntimeError& error) {
    outcome.refusal = error.what();
  } catch (const StrictError&) {
    outcome.refusal = "strict";
  }
  context.on_warning = nullptr;
  context.operation = {};  // Or later tests' steps would count as parts of this call.
  return outcome;
}

// Makes views that crowd into the start of one storage of random bytes.
class Arena {
 public:
  explicit Arena(uint64_t seed)
      : random(seed),
        whole_(zeros(contiguous_layout(DimVector{kStorageBytes}), {Dtype::kUInt8})),
        dtype_(random.pick(kWidths)) {
    scramble(0xff);
  }

  void scramble(uint8_t bits) {
    std::generate_n(whole_.storage().data(), kStorageBytes,
                    [&] { return static_cast<std::byte>(random.bits() & bits); });
  }

  Ints sizes(int64_t least_rank = 1) {
    Ints result(random.between(least_rank, 3));
    for (int64_t& size : result) size = random.between(1, result.size() == 3 ? 3 : 4);
    return result;
  }

  Tensor view(const Ints& sizes, std::optional<Dtype> dtype = {}) {
    const int64_t width = element_size(dtype.value_or(dtype_));
    while (true) {
      Layout layout = random_layout(random, sizes);
      layout.offset = random.between(0, 12) * element_size(dtype_) / width;
      if (layout.end_offset() * width <= kStorageBytes) return place(layout, dtype);
    }
  }

  // A view that broadcasts to `model`. Often it is the model itself, shifted or pinned to a row.
  Tensor source_for(const Tensor& model, bool any_width) {
    if (random.one_in(12)) return model;
    const bool related = random.one_in(3);
    Layout layout = model.layout();
    for (int d = 0; d < layout.rank(); ++d) {
      if (!random.one_in(4)) continue;
      layout.offset += random.between(0, layout.size(d) - 1) * layout.stride(d);
      layout.sizes()[d] = 1;
    }
    if (layout.rank() > 1 && layout.size(0) == 1 && random.one_in(2)) layout.erase(0);
    if (!related) {
      return view(ints(layout.sizes()),
                  any_width && random.one_in(3) ? random.pick(kWidths) : dtype_);
    }
    if (layout.offset > 0 && random.one_in(3)) --layout.offset;
    return place(layout, dtype_);
  }

  // In a storage of its own, and with repeated entries.
  Tensor index(const Ints& sizes, int64_t bound) {
    std::vector<Scalar> entries(element_count(sizes));
    for (Scalar& entry : entries) entry = random.between(0, bound - 1);
    return from_values(sizes, entries, Dtype::kInt64, Device::kCpu);
  }

  Random random;

 private:
  Tensor place(const Layout& layout, std::optional<Dtype> dtype) const {
    return shallow_copy(whole_, Counter::kShared, layout, dtype.value_or(dtype_));
  }

  Tensor whole_;
  Dtype dtype_;
};

void check_trial(const Trial& trial, bool warns) {
  const Tensor& destination = trial.destination;
  const std::vector<std::byte> before = bytes_of(destination.storage());
  const std::vector<std::byte> after = defined_result(trial);

  if (warns || trial.refused) {
    const Outcome stopped = attempt(trial, true);
    REQUIRE(stopped.refusal.has_value());
    INFO(*stopped.refusal);
    REQUIRE(stopped.warnings.empty() == trial.refused);
    REQUIRE((bytes_of(destination.storage()) == before));
    REQUIRE(destination.version() == 0);
    if (trial.refused) {
      REQUIRE(names_a_true_collision(*stopped.refusal, trial));
      return;
    }
  }
  const Outcome outcome = attempt(trial, false);
  INFO(outcome.refusal.value_or(outcome.warnings.empty() ? "no message" : outcome.warnings[0]));
  REQUIRE_FALSE(outcome.refusal.has_value());
  REQUIRE(outcome.warnings.size() == (warns ? 1 : 0));
  if (warns) REQUIRE(names_a_true_collision(outcome.warnings[0], trial));
  REQUIRE((bytes_of(destination.storage()) == after));
  REQUIRE(destination.version() == 1);
}

// Returns the number of trials that warned.
int check_against_model(Trial (*make_trial)(Arena&)) {
  int warned = 0;
  int silent = 0;
  for (int seed = 0; seed < kRounds; ++seed) {
    Arena arena(seed);
    const Trial trial = make_trial(arena);
    std::string operands = "destination: " + describe(trial.destination);
    for (const Tensor& input : trial.inputs) operands += "\ninput: " + describe(input);
    INFO("seed " << seed << '\n' << operands);
    const bool warns = !trial.refused && (spoils_a_read(trial) || stores_disagree(trial));
    check_trial(trial, warns);
    warned += warns ? 1 : 0;
    silent += warns || trial.refused ? 0 : 1;
  }
  CHECK(silent > kRounds / 20);
  return warned;
}

void check_hazardous(Trial (*make_trial)(Arena&)) {
  CHECK(check_against_model(make_trial) > kRounds / 50);
}

// One turn for each index of the destination, which reads that index of each input.
template <typename Compute>
void add_pointwise_turns(Trial& trial, Compute compute) {
  for (const Ints& index : all_indices(trial.destination.sizes())) {
    Turn turn = {index, index, compute(index)};
    for (const Tensor& input : trial.inputs) {
      turn.reads.push_back(cell_of(input, index));
      turn.origin.push_back(static_cast<int64_t>(load(input, index)));
    }
    trial.turns.push_back(turn);
  }
}

bool pointwise_refuses(const Trial& trial) {
  return repeats_by_stride_0(trial.destination) ||
         std::ranges::any_of(trial.inputs, [&](const Tensor& input) {
           return refuses_partial_overlap(trial.destination, input);
         });
}

void mark_self_rewrites(Trial& trial) {
  for (Turn& turn : trial.turns) {
    turn.rewrites_itself = turn.reads[0] == cell_of(trial.destination, turn.target);
  }
}

Trial copy_trial(Arena& arena, bool assigns) {
  const Tensor to = arena.view(arena.sizes());
  const Tensor from = arena.source_for(to, true);
  Trial trial = {to, {from}, [=] { copy_into(to, from); }};
  add_pointwise_turns(trial, [&](const Ints& index) { return load(from, index); });
  mark_self_rewrites(trial);
  Tensor checked = from;
  if (assigns) {
    trial.run = [=] { assign(to, std::array{subscript::Item(subscript::Ellipsis())}, from); };
    if (!same(from.sizes(), to.sizes())) {
      Layout bare = from.layout();
      while (bare.rank() > 0 && bare.size(0) == 1) bare.erase(0);
      checked = expand(make_view(from, bare), to.sizes());
    }
  }
  trial.refused = !checked.coincides_with(to) &&
                  (repeats_by_stride_0(to) || refuses_partial_overlap(to, checked));
  return trial;
}

// `picked` are the sizes of the selection, whose index along `dim` goes through `positions`.
Trial indexed_trial(const Tensor& to, const Tensor& from, const Ints& picked, int64_t dim,
                    const Tensor& positions, bool accumulates) {
  Trial trial = {.destination = to,
                 .inputs = {from},
                 .refused = refuses_any_overlap(to, from),
                 .accumulates = accumulates};
  for (const Ints& index : all_indices(picked)) {
    const Cell read = cell_of(from, index);
    Turn turn = {index, index, load(from, index), {read}, accumulates ? index : Ints{read.begin}};
    turn.target[dim] =
        static_cast<int64_t>(load(positions, positions.rank() == 1 ? Ints{index[dim]} : index));
    trial.turns.push_back(turn);
  }
  if (!accumulates) mark_self_rewrites(trial);
  return trial;
}

// Every index of the destination gets a value of its own, from all of the inputs.
template <typename Compute>
void add_mixing_turns(Trial& trial, Compute compute) {
  trial.mixes = true;
  for (const Ints& index : all_indices(trial.destination.sizes())) {
    trial.turns.push_back({index, index, compute(index), {}, index});
  }
  for (const Tensor& input : trial.inputs) {
    for (const Cell cell : cells_of(input)) trial.turns[0].reads.push_back(cell);
  }
}

TEST_CASE("copy_ and assignment follow the model", "[write_gate]") {
  check_hazardous([](Arena& arena) { return copy_trial(arena, false); });
  check_hazardous([](Arena& arena) { return copy_trial(arena, true); });
}

TEST_CASE("add_ follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    const Tensor to = arena.view(arena.sizes());
    const Tensor other = arena.source_for(to, true);
    Trial trial = {to, {to, other}, [=] { add(to, other, 1, Destination::in_place(to)); }};
    add_pointwise_turns(trial, [&](const Ints& at) { return load(to, at) + load(other, at); });
    trial.refused = pointwise_refuses(trial);
    return trial;
  });
}

TEST_CASE("clamp_ follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    const Tensor to = arena.view(arena.sizes());
    const Tensor low = arena.source_for(to, false);
    Trial trial = {to, {to, low}, [=] { clamp(to, low, {}, Destination::in_place(to)); }};
    add_pointwise_turns(trial, [&](const Ints& at) {
      return std::max(static_cast<int64_t>(load(to, at)), static_cast<int64_t>(load(low, at)));
    });
    trial.refused = pointwise_refuses(trial);
    // Clamping an element twice by one bound is clamping it once.
    const bool bounds_itself = std::ranges::all_of(
        trial.turns, [](const Turn& turn) { return turn.reads[0] == turn.reads[1]; });
    for (Turn& turn : trial.turns)
      turn.reads.erase(turn.reads.begin(), turn.reads.begin() + (bounds_itself ? 2 : 1));
    return trial;
  });
}

TEST_CASE("a pointwise out= follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    const Tensor out = arena.view(arena.sizes());
    const Tensor a = arena.view(ints(out.sizes()));
    const Tensor b = arena.source_for(out, false);
    Trial trial = {out, {a, b}, [=] { sub(a, b, 1, Destination::out(out)); }};
    add_pointwise_turns(trial, [&](const Ints& at) { return load(a, at) - load(b, at); });
    trial.refused = pointwise_refuses(trial);
    return trial;
  });
}

TEST_CASE("masked_fill_ follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    arena.scramble(1);  // Any byte may be part of the mask.
    const Tensor to = arena.view(arena.sizes());
    const Tensor mask = arena.view(ints(arena.source_for(to, false).sizes()), Dtype::kBool);
    Trial trial = {to, {mask}, [=] { masked_fill(to, mask, 7, Destination::in_place(to)); }};
    add_pointwise_turns(trial, [&](const Ints& at) {
      return load(mask, at) != 0 ? std::optional<uint64_t>(7) : std::nullopt;
    });
    for (Turn& turn : trial.turns) turn.origin = {};
    trial.refused = refuses_partial_overlap(to, mask);
    return trial;
  });
}

TEST_CASE("tril_ and triu_ follow the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    const Tensor to = arena.view(arena.sizes(2));
    const int64_t diagonal = arena.random.between(-3, 3);
    const bool lower = arena.random.one_in(2);
    const bool as_out = arena.random.one_in(4);
    Trial trial = {to, {}, [=] {
                     (lower ? tril : triu)(
                         to, diagonal, as_out ? Destination::out(to) : Destination::in_place(to));
                   }};
    add_pointwise_turns(trial, [&](const Ints& at) {
      const int64_t above = at.back() - at[at.size() - 2];
      const bool zeroed = lower ? above > diagonal : above < diagonal;
      return zeroed ? std::optional<uint64_t>(0) : std::nullopt;
    });
    return trial;
  });
}

TEST_CASE("fill_ never warns", "[write_gate]") {
  const int warned = check_against_model([](Arena& arena) {
    const Tensor to = arena.view(arena.sizes());
    Trial trial = {to, {}, [=] { fill(to, -3); }};
    add_pointwise_turns(trial, [](const Ints&) { return -3; });
    return trial;
  });
  CHECK(warned == 0);
}

TEST_CASE("index_put_ follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    const Tensor to = arena.view(arena.sizes());
    Ints picked = ints(to.sizes());
    picked[0] = arena.random.between(1, 3);
    const Tensor rows = arena.index({picked[0]}, to.size(0));
    const Tensor from = picked[0] == to.size(0) ? arena.source_for(to, false) : arena.view(picked);
    const bool accumulates = arena.random.one_in(2);
    Trial trial = indexed_trial(to, from, picked, 0, rows, accumulates);
    trial.run = [=] { index_put(to, {&rows, 1}, from, accumulates, Destination::in_place(to)); };
    return trial;
  });
}

TEST_CASE("scatter_ follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    const Tensor to = arena.view(arena.sizes());
    const int64_t dim = arena.random.between(0, to.rank() - 1);
    Ints picked = ints(to.sizes());
    for (int64_t& size : picked) size = arena.random.between(1, size);
    const Tensor positions = arena.index(picked, to.sizes()[dim]);
    const Tensor from = arena.view(ints(to.sizes()));
    Trial trial = indexed_trial(to, from, picked, dim, positions, false);
    trial.run = [=] { scatter(to, dim, positions, from, Destination::in_place(to)); };
    trial.refused |= repeats_by_stride_0(to);
    return trial;
  });
}

TEST_CASE("index_add_ follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    const Tensor to = arena.view(arena.sizes());
    const int64_t dim = arena.random.between(0, to.rank() - 1);
    Ints picked = ints(to.sizes());
    picked[dim] = arena.random.between(1, 3);
    const Tensor positions = arena.index({picked[dim]}, to.sizes()[dim]);
    const Tensor from = arena.view(picked);
    const int64_t alpha = arena.random.between(1, 2);
    Trial trial = indexed_trial(to, from, picked, dim, positions, true);
    for (Turn& turn : trial.turns) turn.value = turn.value.value_or(0) * alpha;
    trial.run = [=] { index_add(to, dim, positions, from, alpha, Destination::in_place(to)); };
    trial.refused |= repeats_by_stride_0(to);
    // Unless it can scatter, PyTorch adds slice to slice, and checks those as any `add_`.
    const int64_t rank = to.rank();
    const bool scatters = (dim == 0 || dim == rank - 1) && alpha == 1;
    if (rank >= 2 && !scatters) {
      trial.refused |= refuses_partial_overlap(select(to, dim, 0), select(from, dim, 0));
    }
    return trial;
  });
}

TEST_CASE("sum with out= follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    Ints sizes = arena.sizes(2);
    const Tensor input = arena.view(sizes, Dtype::kInt64);
    sizes.pop_back();
    const Tensor out = arena.view(sizes, Dtype::kInt64);
    Trial trial = {
        out, {input}, [=] { sum(input, DimVector{-1}, false, {}, Destination::out(out)); }};
    add_mixing_turns(trial, [&](Ints at) {
      uint64_t total = 0;
      for (at.push_back(0); at.back() < input.sizes().back(); ++at.back()) total += load(input, at);
      return total;
    });
    return trial;
  });
}

TEST_CASE("matmul with out= follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    const auto size = [&] { return arena.random.between(1, 3); };
    const Tensor a = arena.view({size(), size()});
    const Tensor b = arena.view({a.size(1), size()});
    const Tensor out = arena.view({a.size(0), b.size(1)});
    Trial trial = {out, {a, b}, [=] { matmul(a, b, Destination::out(out)); }};
    add_mixing_turns(trial, [&](const Ints& at) {
      uint64_t total = 0;
      for (int64_t k = 0; k < a.size(1); ++k) total += load(a, {at[0], k}) * load(b, {k, at[1]});
      return total;
    });
    trial.refused = repeats_by_stride_0(out);
    return trial;
  });
}

TEST_CASE("cat with out= follows the model", "[write_gate]") {
  check_hazardous([](Arena& arena) {
    const auto size = [&] { return arena.random.between(1, 2); };
    const int64_t split = size();
    const Tensor out = arena.view({size() + 1, split + size()});
    const auto part = [&](int64_t start, int64_t length) {
      return arena.random.one_in(3) ? narrow(out, 1, start, length)
                                    : arena.view({out.size(0), length});
    };
    const std::vector parts = {part(0, split), part(split, out.size(1) - split)};
    Trial trial = {out, parts, [=] { cat(parts, 1, Destination::out(out)); }};
    for (const Ints& at : all_indices(out.sizes())) {
      const Tensor& from = parts[at[1] < split ? 0 : 1];
      const Ints own = {at[0], at[1] < split ? at[1] : at[1] - split};
      trial.turns.push_back({at, at, load(from, own), {cell_of(from, own)}, at});
    }
    trial.refused = repeats_by_stride_0(out) || refuses_any_overlap(out, parts[0]) ||
                    refuses_any_overlap(out, parts[1]);
    return trial;
  });
}

}  // namespace
}  // namespace tsh::testing
