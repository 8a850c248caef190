#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <functional>

#include "kernels/common/functors.h"
#include "kernels/cpu/cache.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/memory.h"
#include "tests/unit/catch.h"
#include "tests/unit/kernels/cpu_settings.h"

namespace tsh::kernels::testing {
namespace {

void check_copy(GuardedTensor output, GuardedTensor input, bool sequential = false) {
  INFO("from " << input.describe());
  const GuardedTensor actual = run_every_way(output, [&](const StridedView& view) {
    cpu::backend().copy(sequential ? plan_sequential_loop(view, input.view())
                                   : plan_loop(view, std::array{input.view()}));
  });
  for_each_index(output.sizes(), [&](const Ints& index) {
    if (output.dtype() == input.dtype()) {
      std::memcpy(output.at(index), input.at(index), element_size(input.dtype()));
    } else if (is_floating(input.dtype())) {
      output.set(index, input.get<double>(index));
    } else {
      output.set(index, input.get<int64_t>(index));
    }
  });
  REQUIRE(actual.difference_from(output) == "");
}

GuardedTensor random_values(Random& random, Dtype dtype, Layout layout) {
  GuardedTensor tensor(random, dtype, std::move(layout));
  tensor.randomize(random);
  return tensor;
}

// Drops leading dimensions and shrinks others to 1.
Ints broadcastable_to(Random& random, Ints sizes) {
  if (random.one_in(4))
    sizes.erase(sizes.begin(), sizes.begin() + random.between(0, std::ssize(sizes)));
  for (int64_t& size : sizes) size = random.one_in(6) ? 1 : size;
  return sizes;
}

constexpr std::array kWidths = {Dtype::kUInt8, Dtype::kInt16, Dtype::kInt32, Dtype::kInt64};

TEST_CASE("copy converts between any dtypes and layouts") {
  Random random(1);
  for (const Dtype to : kBasicDtypes) {
    for (const Dtype from : kBasicDtypes) {
      for (int trial = 0; trial < (to == from ? 25 : 3); ++trial) {
        const Ints sizes = random_sizes(random, random.between(0, 5), trial % 3 == 0 ? 6000 : 300);
        check_copy(random_output(random, to, sizes),
                   random_input(random, from, broadcastable_to(random, sizes)));
      }
    }
  }
}

TEST_CASE("copy transposes at every width") {
  Random random(2);
  for (const Dtype dtype : kWidths) {
    for (const int64_t side : {2, 3, 4, 5, 15, 16, 17, 33}) {
      for (const Ints& sizes : {Ints{side, 259}, Ints{259, side}}) {
        check_copy({random, dtype, contiguous_layout(sizes)},
                   random_values(random, dtype, transposed_layout(sizes)));
      }
    }
  }
  for (const Ints& sizes : large_sizes()) {
    const Dtype dtype = random.pick(kWidths);
    check_copy({random, dtype, contiguous_layout(sizes)},
               random_values(random, dtype, transposed_layout(sizes)));
  }
}

TEST_CASE("streaming stores what copying does, at any alignment") {
  Random random(13);
  for (int trial = 0; trial < 200; ++trial) {
    const Dtype dtype = random.pick(kWidths);
    const int64_t bytes = element_size(dtype);
    const Ints sizes = {random.between(1, 3), random.between(1, 700)};
    const auto plane_of = [&](const StridedView& view) {
      return cpu::Plane{view.data, view.strides[1] * bytes, view.strides[0] * bytes};
    };
    GuardedTensor input = random_input(random, dtype, sizes);
    GuardedTensor streamed = random_output(random, dtype, sizes);
    GuardedTensor copied = streamed;
    cpu::stream_plane(plane_of(streamed.view()), plane_of(input.view()), {sizes[1], sizes[0]},
                      bytes);
    cpu::backend().copy(plan_loop(copied.view(), std::array{input.view()}));
    REQUIRE(streamed.difference_from(copied) == "");
  }
}

TEST_CASE("kernels work on tensors that outgrow the cache") {
  constexpr int64_t kWidth = 1208;
  const Ints sizes = {cpu::kUncachedBytes / 8 / kWidth + 1, kWidth};
  const Layout rows = contiguous_layout(sizes);
  const Layout columns = transposed_layout(sizes);
  Backend& backend = cpu::backend();
  Ints numbers(count_of(sizes));
  std::iota(numbers.begin(), numbers.end(), 0);
  auto* data = reinterpret_cast<std::byte*>(numbers.data());
  const StridedView by_rows = {data, Dtype::kInt64, sizes, rows.strides};
  const StridedView by_columns = {data, Dtype::kInt64, sizes, columns.strides};
  const size_t bytes = numbers.size() * sizeof(int64_t);
  const StridedView output = {backend.allocate(bytes, Contents::kAnything), Dtype::kInt64, sizes,
                              rows.strides};
  const auto count_wrong = [&](auto expected) {
    const auto* results = reinterpret_cast<const int64_t*>(output.data);
    int64_t wrong = 0;
    for (int64_t i = 0, count = std::ssize(numbers), height = sizes[0]; i < count; ++i) {
      wrong += results[i] == expected(i, i / kWidth + i % kWidth * height) ? 0 : 1;
    }
    return wrong;
  };
  const auto add = [&](const StridedView& a, const StridedView& b) {
    backend.pointwise(Functors::kIndexOf<Add>, Dtype::kInt64, plan_loop(output, std::array{a, b}));
  };

  backend.fill(plan_loop(output), 7);
  add(output, by_rows);
  CHECK(count_wrong([](int64_t i, int64_t /*transposed*/) { return 7 + i; }) == 0);
  add(by_rows, by_columns);
  CHECK(count_wrong([](int64_t i, int64_t transposed) { return i + transposed; }) == 0);
  backend.copy(plan_loop(output, std::array{by_columns}));
  CHECK(count_wrong([](int64_t /*i*/, int64_t transposed) { return transposed; }) == 0);
  const Layout batch = contiguous_layout({sizes[0], kWidth / 8, 8});
  backend.zero_triangle(
      plan_triangle({output.data, Dtype::kInt64, batch.sizes, batch.strides}, Triangle::kLower, 0));
  CHECK(count_wrong([](int64_t i, int64_t transposed) {
          return i % 8 > i % kWidth / 8 ? 0 : transposed;
        }) == 0);
  backend.deallocate(output.data, bytes);
}

TEST_CASE("in a sequential copy the later index wins") {
  Random random(3);
  for (int trial = 0; trial < 150; ++trial) {
    const Ints sizes = random_sizes(random, random.between(1, 4), trial % 10 == 0 ? 9000 : 200);
    const Dtype dtype = random.pick(kBasicDtypes);
    check_copy({random, dtype, random_overlapping_layout(random, sizes)},
               random_input(random, random.one_in(2) ? dtype : random.pick(kBasicDtypes), sizes),
               true);
  }
}

// Calls `check` with guard-filled outputs of two or more dimensions, some overlapping themselves.
void for_many_outputs(Random& random, const std::function<void(GuardedTensor)>& check) {
  for (int trial = 0; trial < 300; ++trial) {
    const Ints sizes = random_sizes(random, random.between(2, 5), trial % 10 == 0 ? 9000 : 300);
    check({random, random.pick(kBasicDtypes),
           random.one_in(4) ? random_overlapping_layout(random, sizes)
                            : random_output_layout(random, sizes)});
  }
  check(random_output(random, Dtype::kFloat32, {2, 365, 371}));
}

TEST_CASE("fill stores everywhere, or only under its mask") {
  Random random(4);
  for_many_outputs(random, [&](GuardedTensor output) {
    const uint64_t bits = random.bits();
    const bool masked = random.one_in(2);
    GuardedTensor mask =
        random_input(random, Dtype::kBool, broadcastable_to(random, output.sizes()));
    const GuardedTensor actual = run_every_way(output, [&](const StridedView& view) {
      cpu::backend().fill(masked ? plan_loop(view, std::array{mask.view()}) : plan_loop(view),
                          bits);
    });
    for_each_index(output.sizes(), [&](const Ints& index) {
      if (masked && mask.get<int64_t>(index) == 0) return;
      std::memcpy(output.at(index), &bits, element_size(output.dtype()));
    });
    REQUIRE(actual.difference_from(output) == "");
  });
}

TEST_CASE("zero_triangle stores to the triangle alone") {
  Random random(5);
  for_many_outputs(random, [&](GuardedTensor output) {
    const Triangle kept = random.one_in(2) ? Triangle::kLower : Triangle::kUpper;
    const int64_t diagonal =
        random.one_in(8) ? random.pick(std::array{INT64_MIN, INT64_MAX}) : random.between(-6, 6);
    const GuardedTensor actual = run_every_way(output, [&](const StridedView& view) {
      cpu::backend().zero_triangle(plan_triangle(view, kept, diagonal));
    });
    for_each_index(output.sizes(), [&](const Ints& index) {
      const int64_t above = index.rbegin()[0] - index.rbegin()[1];
      if (kept == Triangle::kLower ? above > diagonal : above < diagonal) output.set(index, 0.0);
    });
    REQUIRE(actual.difference_from(output) == "");
  });
}

TEST_CASE("filling an expanded tensor takes the time of its distinct elements") {
  Random random(6);
  GuardedTensor matrix(random, Dtype::kInt32, {{int64_t{1} << 50, 2, 2}, {0, 2, 1}});
  cpu::backend().fill(plan_loop(matrix.view()), 7);
  cpu::backend().zero_triangle(plan_triangle(matrix.view(), Triangle::kLower, 0));
  CHECK(matrix.get<int64_t>({5, 0, 1}) == 0);
  CHECK(matrix.get<int64_t>({5, 1, 0}) == 7);
}

// What the CPU promises for one element: float32's transcendentals are double's, rounded.
template <typename F, typename T, typename... More>
auto reference(T first, More... more) {
  constexpr bool kFloat = std::is_same_v<T, float>;
  if constexpr (kFloat && std::is_same_v<F, Sigmoid>) {
    return 1 / (1 + reference<Exp>(-first));
  } else if constexpr (kFloat &&
                       requires { TypeList<Exp, Log, Sin, Cos, Tanh, Power>::kIndexOf<F>; }) {
    return static_cast<float>(F{}(double{first}, double{more}...));
  } else {
    return F{}(first, more...);
  }
}

using Inputs = std::vector<GuardedTensor>;

struct Operation {
  int functor;
  int arity;
  Dtype arithmetic;
  void (*evaluate)(GuardedTensor& output, Inputs& inputs, const Ints& index);
};

template <typename F, typename T>
Operation operation() {
  const auto evaluate = [](GuardedTensor& output, Inputs& inputs, const Ints& index) {
    const auto input = [&](int i) { return inputs[i].get<T>(index); };
    if constexpr (F::kArity == 1) output.set(index, reference<F>(input(0)));
    if constexpr (F::kArity == 2) output.set(index, reference<F>(input(0), input(1)));
    if constexpr (F::kArity == 3) output.set(index, reference<F>(input(0), input(1), input(2)));
  };
  return {Functors::kIndexOf<F>, F::kArity, kDtypeOf<T>, evaluate};
}

template <typename F, typename... T>
void add_accepted(std::vector<Operation>& operations) {
  const auto add = [&]<typename U>(U) {
    if constexpr (F::kAccepted.contains(kDtypeOf<U>)) operations.push_back(operation<F, U>());
  };
  (add(T{}), ...);
}

template <typename... F>
std::vector<Operation> all_operations(TypeList<F...> /*functors*/) {
  std::vector<Operation> operations;
  (add_accepted<F, uint8_t, int8_t, int16_t, int32_t, int64_t, float, double>(operations), ...);
  return operations;
}

// With `in_place`, the output is also the first input.
void check_pointwise(const Operation& operation, GuardedTensor output, Inputs inputs,
                     bool in_place = false) {
  INFO("functor " << operation.functor << " in " << name_of(operation.arithmetic));
  if (in_place) inputs[0] = output;
  const GuardedTensor actual = run_every_way(output, [&](const StridedView& view) {
    std::vector<StridedView> views;
    for (GuardedTensor& input : inputs) views.push_back(input.view());
    if (in_place) views[0] = view;
    cpu::backend().pointwise(operation.functor, operation.arithmetic, plan_loop(view, views));
  });
  for_each_index(output.sizes(),
                 [&](const Ints& index) { operation.evaluate(output, inputs, index); });
  REQUIRE(actual.difference_from(output) == "");
}

TEST_CASE("every functor's loops agree with the functor") {
  Random random(7);
  for (const Operation& operation : all_operations(Functors{})) {
    const Layout layout = contiguous_layout({random.between(300, 400)});
    Inputs inputs;
    for (int i = 0; i < operation.arity; ++i) {
      inputs.push_back(random_values(random, operation.arithmetic, layout));
    }
    check_pointwise(operation, {random, operation.arithmetic, layout}, inputs);
  }
}

TEST_CASE("pointwise takes operands of any layout and dtype") {
  Random random(8);
  const std::vector<Operation> operations = all_operations(Functors{});
  for (int trial = 0; trial < 400; ++trial) {
    const Operation operation = random.pick(operations);
    const auto dtype = [&] {
      return random.one_in(3) ? random.pick(kBasicDtypes) : operation.arithmetic;
    };
    const Ints sizes = random_sizes(random, random.between(0, 5), trial % 5 == 0 ? 9000 : 300);
    Inputs inputs;
    for (int i = 0; i < operation.arity; ++i) {
      inputs.push_back(random_input(random, dtype(), broadcastable_to(random, sizes)));
    }
    check_pointwise(operation, random_values(random, dtype(), random_output_layout(random, sizes)),
                    inputs, random.one_in(3));
  }
}

TEST_CASE("pointwise stages several transposed inputs at once") {
  Random random(9);
  const Ints sizes = {259, 515};
  Inputs inputs;
  for (const Dtype dtype : {Dtype::kBool, Dtype::kFloat64, Dtype::kFloat32}) {
    inputs.push_back(random_values(random, dtype, transposed_layout(sizes)));
  }
  check_pointwise(operation<Where, double>(), {random, Dtype::kFloat64, contiguous_layout(sizes)},
                  inputs);
}

TEST_CASE("float32 transcendentals are correctly rounded across the whole range") {
  Random random(10);
  const Layout layout = contiguous_layout({1 << 14});
  GuardedTensor anywhere(random, Dtype::kFloat32, layout);
  GuardedTensor moderate = anywhere;
  for_each_index(layout.sizes, [&](const Ints& index) {
    const auto bits = static_cast<uint32_t>(index[0] << 18 | random.between(0, (1 << 18) - 1));
    anywhere.set(index, std::bit_cast<float>(bits));
    moderate.set(index, static_cast<double>(random.between(-1100000, 1100000)) / 10007);
  });
  for (const Operation& unary :
       {operation<Exp, float>(), operation<Log, float>(), operation<Sin, float>(),
        operation<Cos, float>(), operation<Tanh, float>(), operation<Sigmoid, float>()}) {
    check_pointwise(unary, anywhere, {anywhere});
    check_pointwise(unary, moderate, {moderate});
  }
  check_pointwise(operation<Power, float>(), anywhere, {anywhere, moderate});
  check_pointwise(operation<Power, float>(), anywhere, {moderate, anywhere});
}

TEST_CASE("a power that lies between two floats rounds to even") {
  Random random(12);
  GuardedTensor bases(random, Dtype::kFloat32, contiguous_layout({401, 1}));
  GuardedTensor exponents(random, Dtype::kFloat32, contiguous_layout({9}));
  for_each_index(bases.sizes(), [&](const Ints& index) { bases.set(index, index[0] - 200); });
  for_each_index(exponents.sizes(), [&](const Ints& index) { exponents.set(index, index[0]); });
  exponents.set({8}, -150.0);
  check_pointwise(operation<Power, float>(), random_output(random, Dtype::kFloat32, {401, 9}),
                  {bases, exponents});
}

TEST_CASE("zeros are zero even in memory that is used again") {
  Backend& backend = cpu::backend();
  for (const size_t bytes : {1UL, 1024UL, 1025UL, 200'000UL, 262'144UL, 3'000'000UL, 5'000'000UL}) {
    const std::vector<char> zeros(bytes);
    for (const Contents contents : {Contents::kAnything, Contents::kZeros, Contents::kZeros}) {
      std::byte* data = backend.allocate(bytes, contents);
      REQUIRE(data != nullptr);
      CHECK(reinterpret_cast<uintptr_t>(data) % 64 == 0);
      if (contents == Contents::kZeros) CHECK(std::memcmp(data, zeros.data(), bytes) == 0);
      std::memset(data, 0xFF, bytes);
      backend.deallocate(data, bytes);
    }
  }
}

TEST_CASE("blocks stay apart while the cache of freed ones turns over") {
  Random random(11);
  std::vector<std::span<std::byte>> live(40);
  for (int step = 0; step < 400 + std::ssize(live); ++step) {
    const size_t slot = step < 400 ? random.between(0, 39) : step - 400;
    std::span<std::byte>& block = live[slot];
    const auto mark = static_cast<std::byte>(slot);
    if (!block.empty()) {
      REQUIRE((block.front() == mark && block.back() == mark));
      cpu::backend().deallocate(block.data(), block.size());
      block = {};
    } else if (step < 400) {
      const size_t bytes = 300'000 + 50'000 * random.between(0, 30);
      block = {cpu::backend().allocate(bytes, Contents::kAnything), bytes};
      block.front() = block.back() = mark;
    }
  }
}

TEST_CASE("untouched zeros take no memory") {
  constexpr size_t kBytes = size_t{64} << 20;
  std::byte* data = cpu::backend().allocate(kBytes, Contents::kZeros);
  std::vector<unsigned char> resident(kBytes / sysconf(_SC_PAGESIZE));
  REQUIRE(mincore(data, kBytes, resident.data()) == 0);
  CHECK(std::count(resident.begin(), resident.end(), 0) == std::ssize(resident));
  cpu::backend().deallocate(data, kBytes);
}

TEST_CASE("an impossible allocation is null") {
  for (const size_t bytes : {size_t{1} << 60, SIZE_MAX / 2, SIZE_MAX}) {
    CHECK(cpu::backend().allocate(bytes, Contents::kZeros) == nullptr);
  }
}

}  // namespace
}  // namespace tsh::kernels::testing
