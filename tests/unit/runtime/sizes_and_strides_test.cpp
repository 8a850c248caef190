#include "runtime/geometry/sizes_and_strides.h"

#include <utility>

#include "tests/unit/catch.h"
#include "tests/unit/runtime/support.h"

namespace tsh::testing {
namespace {

// The ranks on either side of each boundary.
constexpr std::array kRanks = {0, 1, 4, 5, 6, 7, 63, 64};

struct Model {
  // No two entries are equal, within one model or between two of different `first`.
  static Model numbered(int rank, int64_t first) {
    Model model = {Ints(rank), Ints(rank)};
    std::iota(model.sizes.begin(), model.sizes.end(), first);
    std::iota(model.strides.begin(), model.strides.end(), first + 100);
    return model;
  }

  SizesAndStrides make() const { return {sizes, strides}; }

  void resize(size_t rank) {
    sizes.resize(rank);
    strides.resize(rank);
  }
  void insert(int dim, int64_t size, int64_t stride) {
    sizes.insert(sizes.begin() + dim, size);
    strides.insert(strides.begin() + dim, stride);
  }
  void erase(int dim) {
    sizes.erase(sizes.begin() + dim);
    strides.erase(strides.begin() + dim);
  }

  Ints sizes;
  Ints strides;
};

void require_equal(const SizesAndStrides& dims, const Model& model) {
  REQUIRE(dims.rank() == std::ssize(model.sizes));
  REQUIRE(ints(dims.sizes()) == model.sizes);
  REQUIRE(ints(dims.strides()) == model.strides);
  const auto* self = reinterpret_cast<const int64_t*>(&dims);
  const bool inside = std::less_equal()(self, dims.sizes().data()) &&
                      std::less()(dims.sizes().data(), self + sizeof(dims) / sizeof(int64_t));
  REQUIRE(inside == (dims.rank() <= 5));
  REQUIRE(dims.on_heap() == !inside);
}

void for_each_pair_of_ranks(void (*check)(const Model& from, const Model& to)) {
  for (const int from : kRanks) {
    for (const int to : kRanks) {
      CAPTURE(from, to);
      check(Model::numbered(from, 1000), Model::numbered(to, 2000));
    }
  }
}

TEST_CASE("new dimensions start as zeros", "[sizes_and_strides]") {
  require_equal(SizesAndStrides(), {});
  for (const int rank : kRanks) require_equal(SizesAndStrides(rank), {Ints(rank), Ints(rank)});
}

TEST_CASE("resize keeps the leading dimensions and brings back no old ones",
          "[sizes_and_strides]") {
  for_each_pair_of_ranks([](const Model& from, const Model& to) {
    SizesAndStrides dims = from.make();
    Model model = from;
    for (const size_t rank : {to.sizes.size(), from.sizes.size()}) {
      dims.resize(rank);
      model.resize(rank);
      require_equal(dims, model);
    }
  });
}

TEST_CASE("set_sizes takes its rank from the sizes", "[sizes_and_strides]") {
  for_each_pair_of_ranks([](const Model& from, const Model& to) {
    SizesAndStrides dims = from.make();
    dims.set_sizes(to.sizes);
    Model model = {to.sizes, from.strides};
    model.resize(to.sizes.size());
    require_equal(dims, model);
  });
}

TEST_CASE("set_sizes may be given the object's own numbers", "[sizes_and_strides]") {
  for_each_pair_of_ranks([](const Model& from, const Model& to) {
    const size_t rank = std::min(from.sizes.size(), to.sizes.size());
    Model model = from;
    model.resize(rank);

    SizesAndStrides dims = from.make();
    dims.set_sizes(dims.sizes().last(rank));
    require_equal(dims, {ints(IntSpan(from.sizes).last(rank)), model.strides});

    dims = from.make();
    dims.set_sizes(dims.strides().first(rank));
    require_equal(dims, {model.strides, model.strides});
  });
}

TEST_CASE("insert and erase work at every position", "[sizes_and_strides]") {
  for (const int rank : {0, 4, 5, 6, 63}) {
    for (int dim = 0; dim <= rank; ++dim) {
      CAPTURE(rank, dim);
      Model model = Model::numbered(rank, 1000);
      SizesAndStrides dims = model.make();
      dims.insert(dim, 7, 8);
      model.insert(dim, 7, 8);
      require_equal(dims, model);
      dims.erase(rank - dim);
      model.erase(rank - dim);
      require_equal(dims, model);
    }
  }
}

TEST_CASE("a copy is independent of its original", "[sizes_and_strides]") {
  for_each_pair_of_ranks([](const Model& from, const Model& to) {
    SizesAndStrides original = from.make();
    const SizesAndStrides constructed = original;
    SizesAndStrides assigned = to.make();
    assigned = original;
    require_equal(original, from);
    std::ranges::fill(original.sizes(), -1);
    std::ranges::fill(original.strides(), -1);
    original = {};
    require_equal(constructed, from);
    require_equal(assigned, from);
  });
}

// NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move): that state is promised.
TEST_CASE("a move hands over the block and leaves rank 0", "[sizes_and_strides]") {
  for_each_pair_of_ranks([](const Model& from, const Model& to) {
    SizesAndStrides original = from.make();
    const int64_t* block = original.sizes().data();
    SizesAndStrides constructed = std::move(original);
    require_equal(constructed, from);
    require_equal(original, {});

    SizesAndStrides assigned = to.make();
    assigned = std::move(constructed);
    require_equal(assigned, from);
    require_equal(constructed, {});
    REQUIRE((assigned.sizes().data() == block) == assigned.on_heap());

    original.resize(to.sizes.size());
    require_equal(original, {Ints(to.sizes.size()), Ints(to.sizes.size())});
    constructed = to.make();
    require_equal(constructed, to);
  });
}
// NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)

TEST_CASE("assignment to itself changes nothing", "[sizes_and_strides]") {
  for (const int rank : kRanks) {
    const Model model = Model::numbered(rank, 1000);
    SizesAndStrides dims = model.make();
    SizesAndStrides& itself = dims;
    dims = itself;
    require_equal(dims, model);
    dims = std::move(itself);
    require_equal(dims, model);
  }
}

TEST_CASE("equality looks at the dimensions in use alone", "[sizes_and_strides]") {
  const Model model = Model::numbered(2, 1000);
  SizesAndStrides shrunk = Model::numbered(5, 1000).make();
  CHECK_FALSE(shrunk == model.make());
  shrunk.resize(2);
  CHECK(shrunk == model.make());
  ++shrunk.strides()[1];
  CHECK_FALSE(shrunk == model.make());
}

TEST_CASE("rank 65 is refused, and nothing changes", "[sizes_and_strides]") {
  const Model model = Model::numbered(64, 1000);
  SizesAndStrides dims = model.make();
  CHECK_THROWS_AS(SizesAndStrides(65), RuntimeError);
  CHECK_THROWS_AS(Model::numbered(65, 0).make(), RuntimeError);
  CHECK_THROWS_AS(dims.resize(65), RuntimeError);
  CHECK_THROWS_AS(dims.set_sizes(Ints(65)), RuntimeError);
  CHECK_THROWS_AS(dims.insert(3, 1, 1), RuntimeError);
  CHECK_THROWS_AS(dims.push_back(1, 1), RuntimeError);
  require_equal(dims, model);
}

TEST_CASE("random edits match a pair of vectors", "[sizes_and_strides]") {
  Random random(1);
  std::array<SizesAndStrides, 2> dims;
  std::array<Model, 2> models;
  for (int round = 0; round < 5000; ++round) {
    const int64_t i = random.between(0, 1);
    const auto dim = static_cast<int>(random.between(0, dims[i].rank()));
    const Model fresh = Model::numbered(static_cast<int>(random.between(0, 9)), round);
    switch (random.between(0, 6)) {
      case 0:
        dims[i].resize(fresh.sizes.size());
        models[i].resize(fresh.sizes.size());
        break;
      case 1:
        dims[i].set_sizes(fresh.sizes);
        dims[i].set_strides(fresh.strides);
        models[i] = fresh;
        break;
      case 2:
        dims[i] = dims[1 - i];
        models[i] = models[1 - i];
        break;
      case 3:
        dims[i] = std::move(dims[1 - i]);
        models[i] = std::exchange(models[1 - i], {});
        break;
      case 4:
        dims[i].insert(dim, round, -round);
        models[i].insert(dim, round, -round);
        break;
      default:
        if (dim == dims[i].rank()) break;
        dims[i].erase(dim);
        models[i].erase(dim);
    }
    CAPTURE(round);
    require_equal(dims[0], models[0]);
    require_equal(dims[1], models[1]);
  }
}

}  // namespace
}  // namespace tsh::testing
