#include "interp/library/torch/generator_object.h"

#include <fmt/core.h>

#include "kernels/cpu/random.h"

namespace tsh::interp {
namespace {

// The seed of a new torch.Generator: PyTorch's default_rng_seed_val.
constexpr uint64_t kDefaultSeed = 67280421310721;

struct GeneratorObject final : Object {
  explicit GeneratorObject(RandomStream& of) : stream(&of) {}
  const Type& type() const override { return random_generator_type(); }

  const Ref<RandomStream> stream;
};

RandomStream& stream_in(const Value& generator) { return *generator.as<GeneratorObject>().stream; }

int64_t seed_in(const Value& generator) {
  return static_cast<int64_t>(stream_in(generator).seed());
}

struct GeneratorType final : Type {
  GeneratorType() : Type("torch.Generator") {
    set_constructor("device='cpu'", [](const Bound& args) -> Value {
      usable_device(args[0]);
      return make_ref<GeneratorObject>(*make_ref<RandomStream>(kDefaultSeed));
    });
    add_methods({
        {"manual_seed", "self, seed",
         [](const Bound& args) {
           stream_in(args[0]).restart(to_index(args[1]));
           return args[0];
         }},
        {"initial_seed", "self", [](const Bound& args) { return to_value(seed_in(args[0])); }},
    });
  }

  std::string repr(const Value& self) const override {
    return fmt::format("<torch.Generator with seed {}>", seed_in(self));
  }

  Value shallow_copy(const Value& self) const override {
    const Ref<RandomStream> copy = make_ref<RandomStream>(stream_in(self).seed());
    copy->numbers() = stream_in(self).numbers();
    return make_ref<GeneratorObject>(*copy);
  }
};

}  // namespace

const Type& random_generator_type() { return the_type<GeneratorType>(); }

Value manual_seed(Scalar seed) {
  default_stream().restart(seed.to_int());
  // One object stands for the default stream, until a reset replaces that.
  static auto& generator = *new Ref<GeneratorObject>();
  if (!generator || generator->stream.get() != &default_stream())
    generator = make_ref<GeneratorObject>(default_stream());
  return generator;
}

bool Parameter<RandomStream>::accepts(const Value& value) {
  return value.is_none() || value.try_as<GeneratorObject>() != nullptr;
}

RandomStream& Parameter<RandomStream>::from(Argument arg) {
  return arg[0].is_none() ? default_stream() : stream_in(arg[0]);
}

}  // namespace tsh::interp
