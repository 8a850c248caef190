#include "interp/eval/generator.h"

#include <algorithm>
#include <optional>

#include "interp/values/protocol.h"
#include "runtime/core/context.h"

namespace tsh::interp {

// The frame of a generator, which outlives the call that made it.
class Activation final : public RefCounted {
 public:
  Activation(const ast::Function& code, Machine& machine, std::span<Value> slots)
      : name(code.qualname.text()),
        machine_(machine),
        layout_(code.layout),
        body_(&code.body),
        slots_(std::move_iterator(slots.begin()), std::move_iterator(slots.end())) {}

  Activation(const ast::Generator& code, Frame& enclosing)
      : name("<genexpr>"),
        machine_(enclosing.machine()),
        layout_(code.layout),
        element_(code.element),
        loops_(std::in_place, code.clauses,
               enclosing.evaluate_iterator(*code.clauses.front().iterable)),
        slots_(code.layout.slot_names.size()) {
    for (const auto& [outer_slot, slot] : code.layout.captures)
      slots_[slot] = enclosing.cell_in(outer_slot);
  }

  // Gives the next item, or absent once it has ended.
  Value resume(const Value& sent, const Ref<Exception>& thrown) {
    if (state_ == State::kRunning)
      throw ValueError("this generator is already running, so it cannot read itself");
    if (state_ == State::kNew && !thrown && !sent.is_none())
      throw TypeError(
          "a generator that has not started can be sent only None\nhelp: call next() on it first");
    result = Value::none();  // Only the call that ends it gives what it returned.
    // Only a `yield` statement can catch what is thrown in.
    if (thrown && suspension_.levels.empty()) {
      end();
      throw Raised(thrown);
    }
    if (state_ == State::kEnded) return {};
    state_ = State::kRunning;
    suspension_.sent = sent;
    suspension_.thrown = thrown;
    Value item;
    const Ref<Exception> exception =
        attempt([&] { item = machine_.run_call(layout_, [&] { return advance(); }); });
    state_ = State::kSuspended;
    if (item.present()) return item;
    end();
    if (!exception) return {};
    if (!exception->is_a(kStopIteration)) throw Raised(exception);
    const Ref<Exception> error = attempt([] {
      throw RuntimeError(
          "generator raised StopIteration\nhelp: give next() a default, as in next(items, None)");
    });
    error->trace = {exception->trace.front()};
    error->cause = exception;
    throw Raised(error);
  }

  Value close() {
    const Value item = unless_raised(kGeneratorExit, [&] {
      return resume(Value::none(), make_ref<Exception>(kGeneratorExit, std::vector<Value>()));
    });
    if (item.present())
      throw RuntimeError("the generator ignored GeneratorExit, and yielded again");
    return std::exchange(result, Value::none());
  }

  bool needs_closing() const { return state_ == State::kSuspended && suspension_.has_cleanup; }

  void traverse(const ReferenceVisitor& visit) const {
    for (size_t slot = 0; slot < slots_.size(); ++slot)
      visit({Reference::Via::kCapture, slots_[slot], {}, layout_.slot_names[slot].text()});
    for (const Suspension::Level& level : suspension_.levels) {
      visit({Reference::Via::kUnnamed, level.value});
      visit({Reference::Via::kUnnamed, level.other});
    }
    if (loops_) loops_->traverse(visit);
  }

  const std::string_view name;
  Value result = Value::none();  // What it returned, until that is taken.

 private:
  enum class State : uint8_t { kNew, kRunning, kSuspended, kEnded };

  Value advance() {
    Frame frame(machine_, layout_, slots_);
    if (loops_) return loops_->advance(frame) ? frame.evaluate(*element_) : Value();
    Value value = frame.resume_body(*body_, suspension_);
    if (!suspension_.levels.empty()) return value;
    result = std::move(value);
    return {};
  }

  // An exception ends a generator just as its last item does, and either frees what it holds.
  void end() {
    state_ = State::kEnded;
    loops_.reset();
    slots_.clear();
    suspension_ = {};
  }

  Machine& machine_;
  std::shared_ptr<const Programs> programs_ = machine_.programs;
  const ast::FrameLayout& layout_;
  const ast::Block* body_ = nullptr;    // Of a function.
  const ast::Expr* element_ = nullptr;  // Of a generator expression, as is the next.
  std::optional<ClauseLoops> loops_;
  std::vector<Value> slots_;
  Suspension suspension_;
  State state_ = State::kNew;
};

namespace {

class Generator final : public Iterator {
 public:
  Generator(Ref<Activation> own, const Machine& machine)
      : activation(std::move(own)), abandoned_(machine.abandoned) {}
  ~Generator() override {
    if (activation->needs_closing()) abandoned_->add(activation);
  }

  const Type& type() const override;
  void traverse(const ReferenceVisitor& visit) const override { activation->traverse(visit); }
  Value next() override { return activation->resume(Value::none(), {}); }
  Value take_result() override { return std::exchange(activation->result, Value::none()); }

  const Ref<Activation> activation;

 private:
  Ref<AbandonedGenerators> abandoned_;
};

Value resume_or_stop(const Value& self, const Value& sent, const Ref<Exception>& thrown) {
  Generator& generator = self.as<Generator>();
  Value item = generator.activation->resume(sent, thrown);
  if (!item.present()) raise_stop_iteration(generator.take_result());
  return item;
}

Value throw_into(const Bound& args) {
  const Value& given = args[2].try_as<Exception>() != nullptr ? args[2] : args[1];
  const Value instance = given.try_as<Type>() != nullptr
                             ? call(given, {{&args[2], args[2].is_none() ? 0U : 1U}})
                             : given;
  auto* exception = instance.try_as<Exception>();
  if (exception == nullptr)
    throw TypeError("throw() needs an exception, not {}", describe_type(instance));
  return resume_or_stop(args[0], Value::none(), Ref(exception));
}

class GeneratorType final : public Type {
 public:
  GeneratorType() : Type("generator") {
    add_methods({
        {"send", "self, value, /",
         [](const Bound& args) { return resume_or_stop(args[0], args[1], {}); }},
        {"throw", "self, exception, value=None, traceback=None, /", throw_into},
        {"close", "self",
         [](const Bound& args) { return args[0].as<Generator>().activation->close(); }},
    });
  }

  std::string repr(const Value& self) const override {
    return fmt::format("<generator object {}>", self.as<Generator>().activation->name);
  }
};

const Type& Generator::type() const { return the_type<GeneratorType>(); }

}  // namespace

AbandonedGenerators::AbandonedGenerators() = default;
AbandonedGenerators::~AbandonedGenerators() = default;

void AbandonedGenerators::add(Ref<Activation> activation) {
  if (has_stopped_) return;
  waiting_.push_back(std::move(activation));
  is_safe_point_wanted = true;
}

void AbandonedGenerators::close_all() {
  // Closing one reaches safe points too, which must not start on the next.
  for (std::deque<Ref<Activation>> due; !waiting_.empty(); due.clear()) {
    due.swap(waiting_);
    // As in Python, an exception from the cleanup is not propagated, as no caller waits for it.
    for (const Ref<Activation>& activation : due)
      unless_raised(kException, [&] { return activation->close(); });
  }
}

void AbandonedGenerators::stop() {
  has_stopped_ = true;
  waiting_.clear();
}

Value delegate_to(Iterator& source, const Value& sent, const Ref<Exception>& thrown) {
  const auto* generator = dynamic_cast<Generator*>(&source);
  if (generator != nullptr && !(thrown && thrown->is_a(kGeneratorExit)))
    return generator->activation->resume(sent, thrown);
  if (generator != nullptr) generator->activation->close();
  if (thrown) throw Raised(thrown);
  if (!sent.is_none()) refuse_attribute(Value(source), Symbol("send"));
  return source.next();
}

Value make_generator(const ast::Function& code, Machine& machine, std::span<Value> slots) {
  return make_ref<Generator>(make_ref<Activation>(code, machine, slots), machine);
}

void ClauseLoops::traverse(const ReferenceVisitor& visit) const {
  for (const Ref<Iterator>& iterator : iterators_) visit({Reference::Via::kUnnamed, iterator});
}

bool ClauseLoops::advance(Frame& frame) {
  const auto is_met = [&](const ast::Expr* condition) { return frame.test(*condition); };
  while (!iterators_.empty()) {
    const size_t depth = iterators_.size();
    const ast::Clause& clause = clauses_[depth - 1];
    frame.site = clause.iterable->range;
    kernels::throw_if_interrupted();
    Value item = iterators_.back()->next();
    if (!item.present()) {
      iterators_.pop_back();
      continue;
    }
    frame.assign(*clause.target, std::move(item), clause.target->range);
    if (!std::ranges::all_of(clause.conditions, is_met)) continue;
    if (depth == clauses_.size()) return true;
    iterators_.push_back(frame.evaluate_iterator(*clauses_[depth].iterable));
  }
  return false;
}

Value make_generator(const ast::Generator& code, Frame& enclosing) {
  return make_ref<Generator>(make_ref<Activation>(code, enclosing), enclosing.machine());
}

}  // namespace tsh::interp
