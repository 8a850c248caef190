// What scripts cannot show of tensors: identities, allocations, and the size of their records.

#include <cstdlib>
#include <functional>
#include <new>

#include "runtime/gate/relayout.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/creation.h"
#include "runtime/ops/fill.h"
#include "runtime/ops/gather.h"
#include "runtime/ops/join.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/pointwise.h"
#include "runtime/ops/reshape.h"
#include "runtime/ops/resize.h"
#include "runtime/ops/subscript.h"
#include "runtime/ops/triangle.h"
#include "tests/unit/catch.h"
#include "tests/unit/runtime/support.h"

namespace {

// By thread, so that the kernels' workers need no lock.
thread_local int64_t allocations = 0;
thread_local int64_t live_blocks = 0;

}  // namespace

// AddressSanitizer has its own of each form, so all the unaligned ones are replaced.
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  ++live_blocks;
  return std::malloc(std::max<size_t>(size, 1));
}
void* operator new(size_t size) {
  if (void* block = operator new(size, std::nothrow)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept {
  if (block != nullptr) --live_blocks;
  std::free(block);
}
void* operator new[](size_t size, const std::nothrow_t& tag) noexcept {
  return operator new(size, tag);
}
void* operator new[](size_t size) { return operator new(size); }
void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, size_t /*size*/) noexcept { operator delete(block); }

namespace tsh::testing {
namespace {

Tensor counting(const Ints& sizes) {
  return unsafe_view(arange(1, element_count(sizes) + 1, 1), sizes);
}

bool shares_counter(const Tensor& a, const Tensor& b) {
  return a.impl().counter == b.impl().counter;
}

// Ids count up, so the distance between two probes tells how many storages were made in between.
uint64_t next_storage_id() { return Storage(0, Device::kMeta, kernels::Contents::kZeros).id(); }

TEST_CASE("a tensor has four identities", "[tensor]") {
  const Tensor root = counting({2, 3});
  const Tensor row = select(root, 0, 1);

  const Tensor part = narrow(row, 0, 1, 2);
  CHECK_FALSE(part.is(row));
  CHECK(part.shares_storage(root));
  CHECK(shares_counter(part, root));
  CHECK(part.base().value().is(root));
  CHECK_FALSE(root.base().has_value());

  const Tensor detached = detach(row);
  CHECK_FALSE(detached.is(row));
  CHECK(detached.coincides_with(row));
  CHECK(shares_counter(detached, root));
  CHECK_FALSE(detached.base().has_value());
  CHECK(alias(detached).base().value().is(detached));

  const Tensor data = shallow_copy(row, Counter::kOwn);
  CHECK(data.coincides_with(row));
  CHECK_FALSE(shares_counter(data, root));
  CHECK_FALSE(data.base().has_value());

  const Tensor copy = clone(row);
  CHECK_FALSE(copy.shares_storage(root));
  CHECK_FALSE(shares_counter(copy, root));
  CHECK_FALSE(copy.base().has_value());

  CHECK(fill(part, 0).is(part));
  CHECK(part.shares_storage(root));
  CHECK(part.base().value().is(root));
  CHECK(Ints{root.version(), detached.version(), data.version(), copy.version()} ==
        Ints{1, 1, 0, 0});
  fill(data, 1);
  CHECK(Ints{root.version(), data.version()} == Ints{1, 1});
}

TEST_CASE("a view of rank 5 or less is one block from the pool", "[tensor]") {
  const Tensor x = counting({2, 3, 4, 5});
  const Tensor five = unsqueeze(x, 0);
  const std::array<subscript::Item, 3> items = {int64_t{1}, subscript::NewAxis(),
                                                subscript::Slice{1, {}, 2}};
  const std::vector<std::function<Tensor()>> makers = {
      [&] { return alias(five); },
      [&] { return detach(five); },
      [&] { return transpose(five, 0, 3); },
      [&] { return permute(five, DimVector{4, 2, 0, 1, 3}); },
      [&] { return narrow(five, 2, 1, 2); },
      [&] { return select(five, 1, 0); },
      [&] { return squeeze(five, {}); },
      [&] { return diagonal(five, 1, 2, 3); },
      [&] { return unsqueeze(x, 2); },
      [&] { return unfold(x, 3, 2, 1); },
      [&] { return expand(x, DimVector{7, 2, 3, 4, 5}); },
      [&] { return view(x, DimVector{2, 3, 2, 2, -1}); },
      [&] { return reshape(five, DimVector{-1}); },
      [&] { return as_strided(x, DimVector{2, 2}, DimVector{1, 1}, 3); },
      [&] { return index(five, std::span(items).last(1)); },
      [&] { return index(x, items); },
  };
  const auto cost = [](const std::function<Tensor()>& make) {
    make();  // The pool may have to grow.
    const int64_t before = allocations;
    make();
    return allocations - before;
  };
  const int64_t unpooled = pool::is_enabled() ? 0 : 1;  // The tensor alone: its step is deferred.
  for (size_t i = 0; i < makers.size(); ++i) {
    CAPTURE(i);
    CHECK(cost(makers[i]) == unpooled);
  }
  const Tensor deep = counting(Ints(20, 1));
  CHECK(cost([&] { return alias(deep); }) > unpooled);
}

TEST_CASE("a write in place makes a temporary only for a hazard", "[tensor]") {
  const Tensor x = counting({40, 40});
  const Tensor other = transpose(counting({40, 40}), 0, 1);
  const Tensor left = narrow(x, 1, 0, 20);
  const Tensor right = narrow(x, 1, 20, 20);
  const auto temporaries = [](const std::function<void()>& write) {
    const uint64_t probe = next_storage_id();
    write();
    return next_storage_id() - probe - 1;
  };
  CHECK(temporaries([&] { add(x, other, 2, Destination::in_place(x)); }) == 0);
  CHECK(temporaries([&] { add(x, x, 1, Destination::in_place(x)); }) == 0);
  CHECK(temporaries([&] { add(left, right, 1, Destination::in_place(left)); }) == 0);
  CHECK(temporaries([&] { copy_into(left, right); }) == 0);
  CHECK(temporaries([&] { fill(right, 7); }) == 0);
  CHECK(temporaries([&] { copy_into(left, narrow(x, 1, 1, 20)); }) == 1);
}

TEST_CASE("tril_ and triu_ work in place on any strides", "[tensor]") {
  Random random(2);
  for (int round = 0; round < 600; ++round) {
    Ints sizes(random.between(2, 4));
    for (int64_t& size : sizes) size = random.between(random.one_in(10) ? 0 : 1, 4);
    if (random.one_in(8)) sizes.back() = random.between(30, 70);
    const Layout layout(random_layout(random, sizes), random.between(0, 3));
    const Tensor base = counting({layout.offset + layout.end_offset() + 3});
    const Tensor x = make_view(base, layout);
    const int64_t diagonal = random.between(-5, 5);
    const bool lower = random.one_in(2);
    CAPTURE(round, describe(x), diagonal, lower);

    const auto* elements = reinterpret_cast<const int64_t*>(base.storage().data());
    Ints expected(elements, elements + base.numel());
    for (const Ints& index : all_indices(sizes)) {
      const int64_t above = index.back() - index[index.size() - 2];
      if (lower ? above > diagonal : above < diagonal) expected[layout.offset_of(index)] = 0;
    }

    const uint64_t probe = next_storage_id();
    const Tensor result = (lower ? tril : triu)(x, diagonal, Destination::in_place(x));
    REQUIRE(next_storage_id() == probe + 1);
    REQUIRE(result.is(x));
    REQUIRE(x.shares_storage(base));
    REQUIRE(base.storage().data() == reinterpret_cast<const std::byte*>(elements));
    REQUIRE((x.layout() == layout));
    REQUIRE(base.version() == 1);
    REQUIRE(Ints(elements, elements + base.numel()) == expected);
  }
}

// Runs `body` as a statement at one of `sites` places, and returns the most blocks that were alive.
int64_t peak_blocks(int rounds, uint32_t sites, const std::function<void()>& body) {
  int64_t peak = 0;
  for (int round = 0; round < rounds; ++round) {
    context.site = {round % sites, round % sites + 1};
    begin_operation("step");
    body();
    peak = std::max(peak, live_blocks);
  }
  context.site = {};
  context.operation = {};
  return peak;
}

// One block in every few hundred rounds would show.
void check_constant_memory(uint32_t sites, const std::function<void()>& body) {
  const int64_t early = peak_blocks(2'000, sites, body);
  const int64_t late = peak_blocks(20'000, sites, body);
  CHECK(late <= early);
}

TEST_CASE("a chain of views runs in constant memory and counts what it forgets", "[tensor]") {
  const Tensor root = zeros(contiguous_layout(DimVector{2, 3}));
  Tensor x = root;
  check_constant_memory(3, [&] { x = transpose_matrix(x); });
  CHECK(x.base().value().is(root));

  int64_t kept = 0;
  int64_t forgotten = 0;
  const Step* oldest = nullptr;
  for (const Step* step = &x.provenance(); step != nullptr; step = step->parent.get()) {
    ++kept;
    forgotten += step->forgotten;
    oldest = step;
  }
  CHECK(kept <= 64);
  CHECK(kept + forgotten == 22'001);
  CHECK(oldest == &root.provenance());
}

TEST_CASE("loops of copies, layout changes and writes run in constant memory", "[tensor]") {
  Tensor x = counting({2, 3});
  check_constant_memory(3, [&] { x = clone(x); });
  check_constant_memory(3, [&] { contiguous(x); });
  check_constant_memory(3, [&] { transpose_matrix(x, Destination::in_place(x)); });

  const Tensor mask = binary<kernels::Greater>(x, 2);
  const auto write = [&] { masked_fill(x = alias(x), mask, 0, Destination::in_place(x)); };
  check_constant_memory(3, write);
  const WriteLog& log = x.storage().write_log();
  CHECK(log.total() == 22'000);
  REQUIRE(log.entries().size() == 3);
  CHECK(log.entries()[0].records.size() == WriteLog::kMaxRecordsPerSite);

  check_constant_memory(100, write);
  CHECK(log.entries().size() == WriteLog::kMaxSites);
}

TEST_CASE("records keep no storage alive", "[tensor]") {
  Ref<Storage> storage;
  const Tensor target = counting({3});
  std::optional<Tensor> copy;
  {
    const Tensor source = counting({3, 3});
    storage = Ref(&source.storage());
    const Tensor row = select(source, 0, 0);
    fill(row, 1);
    copy_into(target, row);
    copy = clone(row);
    set_to(row, target);
  }
  CHECK(storage->use_count() == 1);
  CHECK(copy->provenance().parent->facts.storage_id == storage->id());
}

TEST_CASE("a failed operation changes nothing", "[tensor]") {
  constexpr int64_t kHuge = int64_t{1} << 58;
  const Tensor x = counting({2, 3});
  const Tensor stale = counting({2, 3});
  resize_storage(stale.storage(), 8);
  const Tensor good_then_bad =
      from_values(DimVector{2}, std::array<Scalar, 2>{0, 5}, Dtype::kInt64, Device::kCpu);
  const Tensor last_is_zero = sub(6, x);
  const Destination in_place = Destination::in_place(x);
  const Destination out = Destination::out(x);
  const std::vector<std::function<void()>> failures = {
      [&] { add(x, 0.5, 1, in_place); },
      [&] { add(x, counting({2, 2, 3}), 1, in_place); },
      [&] { add(x, stale, 1, in_place); },
      [&] { div(x, last_is_zero, "floor", in_place); },
      [&] { copy_into(x, stale); },
      [&] { copy_into(x, counting({4})); },
      [&] { copy_into(select(x, 0, 0), narrow(view(x, DimVector{6}), 0, 1, 3)); },
      [&] { fill(x, 1e30); },
      [&] { masked_fill(x, x, 0, in_place); },
      [&] { index_fill(x, 0, good_then_bad, 0, in_place); },
      [&] { index_put(x, {&good_then_bad, 1}, counting({3}), true, in_place); },
      [&] { tril(stale, 0, out); },
      [&] { cat(std::array{last_is_zero, stale}, 0, out); },
      [&] { matmul(counting({4, 2}), stale, out); },
      [&] { add(expand(counting({1}), DimVector{kHuge}), 1, 1, out); },
      [&] { resize(x, DimVector{kHuge}); },
      [&] { resize(x, DimVector{kHuge, kHuge}); },
      [&] { resize(x, DimVector{-1}); },
      [&] { resize_storage(x.storage(), kHuge); },
      [&] { as_strided(x, DimVector{7}, DimVector{1}, 0, in_place); },
      [&] { set_to_part(x, stale.storage(), 0, DimVector{kHuge}, {}); },
      [&] { set_data(x, stale); },
      [&] { unsqueeze(x, 3, in_place); },
  };
  const Tensor before = alias(x);
  const std::vector<std::byte> bytes = bytes_of(x.storage());
  const Step* history = &x.provenance();
  for (size_t i = 0; i < failures.size(); ++i) {
    CAPTURE(i);
    REQUIRE_THROWS_AS(failures[i](), Error);
    REQUIRE(x.coincides_with(before));
    REQUIRE(x.numel() == 6);
    REQUIRE((bytes_of(x.storage()) == bytes));
    REQUIRE(x.version() == 0);
    REQUIRE(&x.provenance() == history);
    REQUIRE(x.storage().write_log().total() == 0);
  }
}

}  // namespace
}  // namespace tsh::testing
