// The classes `dict` and `collections.OrderedDict`, with their views and iterator.

#include "interp/values/dict_type.h"

#include <algorithm>
#include <array>

#include "interp/values/attributes.h"
#include "interp/values/classes/class.h"
#include "interp/values/classes/special_methods.h"
#include "interp/values/container.h"
#include "interp/values/exception.h"
#include "interp/values/limits.h"
#include "interp/values/protocol.h"
#include "interp/values/str.h"

namespace tsh::interp {
namespace {

// What iterating over a dict or one of its views gives.
enum class Part : uint8_t { kKeys, kValues, kItems };

Value part_of(const Dict::Entry& entry, Part part) {
  if (part == Part::kItems) return make_tuple({entry.key, entry.item});
  return part == Part::kKeys ? entry.key : entry.item;
}

class DictIterator final : public Iterator {
 public:
  DictIterator(Dict& dict, Part part, bool backwards)
      : dict_(&dict),
        size_(dict.size()),
        left_(dict.size()),
        position_(backwards ? std::ssize(dict.entries()) - 1 : 0),
        step_(backwards ? -1 : 1),
        part_(part) {}

  Value next() override {
    if (!dict_) return {};
    if (dict_->size() != size_) refuse_change();
    const std::span<const Dict::Entry> entries = dict_->entries();
    while (position_ >= 0 && position_ < std::ssize(entries)) {
      const Dict::Entry& entry = entries[std::exchange(position_, position_ + step_)];
      if (!entry.key.present()) continue;
      if (left_-- <= 0) refuse_change();
      return part_of(entry, part_);
    }
    dict_ = {};
    return {};
  }

 private:
  [[noreturn]] static void refuse_change() {
    throw RuntimeError(
        "the dict's keys changed during the loop over it\nhelp: loop over a copy: list(d)");
  }

  void traverse(const ReferenceVisitor& visit) const override {
    if (dict_) visit({Reference::Via::kUnnamed, dict_});
  }

  Ref<Dict> dict_;  // Null once exhausted.
  int64_t size_;
  int64_t left_;
  int64_t position_;
  int64_t step_;
  Part part_;
};

struct DictView final : Object {
  DictView(Dict& viewed, const Type& of_type) : dict(&viewed), view_type(of_type) {}
  const Type& type() const override { return view_type; }
  void traverse(const ReferenceVisitor& visit) const override {
    visit({Reference::Via::kUnnamed, dict});
  }

  const Ref<Dict> dict;
  const Type& view_type;
};

class DictViewType final : public Type {
 public:
  DictViewType(std::string_view name, Part part) : Type(name), part_(part) {}

  std::string repr(const Value& self) const override {
    const ReprGuard guard(self);
    return guard.is_cycle() ? "..." : fmt::format("{}([{}])", name(), join_reprs(collect(self)));
  }

  bool truthy(const Value& self) const override { return length(self) != 0; }
  uint64_t hash(const Value& self) const override { refuse_to_hash(self); }
  int64_t length(const Value& self) const override { return self.as<DictView>().dict->size(); }

  Ref<Iterator> iterate(const Value& self) const override {
    return make_ref<DictIterator>(*self.as<DictView>().dict, part_, false);
  }

  Ref<Iterator> iterate_reversed(const Value& self) const override {
    return make_ref<DictIterator>(*self.as<DictView>().dict, part_, true);
  }

  bool contains(const Value& self, const Value& item) const override {
    const Dict& dict = *self.as<DictView>().dict;
    if (part_ == Part::kKeys) return dict.find(item).present();
    if (part_ == Part::kValues) return Type::contains(self, item);
    if (!item.is(Kind::kTuple) || item.as<Tuple>().items().size() != 2) return false;
    const Value found = dict.find(item.as<Tuple>().items()[0]);
    return found.present() && equal(found, item.as<Tuple>().items()[1]);
  }

  // Keys and items behave as sets.
  Value binary(BinaryOp op, const Value& left, const Value& right) const override {
    if (part_ == Part::kValues || !is_set_operator(op)) return {};
    return interp::binary(op, make_set(left), make_set(right));
  }

  Value compare(CompareOp op, const Value& left, const Value& right) const override {
    return is_set_like(left) && is_set_like(right) ? compare_as_sets(op, left, right) : Value();
  }

 private:
  static bool is_set_like(const Value& value) {
    const auto* view_type = dynamic_cast<const DictViewType*>(&type_of(value));
    return view_type != nullptr ? view_type->part_ != Part::kValues : value.is(Kind::kSet);
  }

  Part part_;
};

template <Part part, bool IsOrderedDict = false>
Value make_dict_view(const Bound& args) {
  constexpr std::array kNames = {"odict_keys", "odict_values", "odict_items"};
  constexpr std::string_view kName = kNames[static_cast<size_t>(part)] + (IsOrderedDict ? 0 : 1);
  static const Type& type = make_immortal<DictViewType>(kName, part);
  return make_ref<DictView>(args[0].as<Dict>(), type);
}

// `source` is a mapping or an iterable of pairs.
void merge(Dict& dict, const Value& source) {
  if (const auto items = mapping_items(source)) {
    for (const auto& [key, item] : *items) dict.set(key, item);
    return;
  }
  for (const Value& element : Each::to_keep(source)) {
    const std::vector<Value> pair = collect(element);
    if (pair.size() != 2) {
      throw ValueError("a dict is made from (key, value) pairs, but {} has length {}",
                       repr(element), pair.size());
    }
    dict.set(pair[0], pair[1]);
  }
}

Value dict_copy(const Bound& args) {
  const Dict& source = args[0].as<Dict>();
  const Ref<Dict> copy = static_cast<const DictType&>(source.type().native()).empty_like(source);
  merge(*copy, args[0]);
  return copy;
}

template <const Type& (*Class)()>
Value construct_dict(const Bound& args) {
  const Ref<Dict> dict = make_ref<Dict>(Class());
  update(*dict, args[0], args.rest);
  return dict;
}

Value dict_get(const Bound& args) {
  const Value found = args[0].as<Dict>().find(args[1]);
  return found.present() ? found : args[2];
}

Value dict_setdefault(const Bound& args) {
  Value item = dict_get(args);
  args[0].as<Dict>().set(args[1], item);
  return item;
}

Value dict_pop(const Bound& args) {
  if (Value removed = args[0].as<Dict>().remove(args[1]); removed.present()) return removed;
  if (!args[2].present()) throw_exception(kKeyError, {args[1]});
  return args[2];
}

Value pop_key(Dict& dict, const Value& key) {
  Value item = dict.remove(key);
  if (!item.present()) throw_exception(kKeyError, {key});
  return item;
}

Value dict_popitem(const Bound& args) {
  Dict& dict = args[0].as<Dict>();
  if (dict.size() == 0) throw_exception(kKeyError, {make_str("cannot pop from an empty dict")});
  const Value key = dict.entries().back().key;
  return make_tuple({key, pop_key(dict, key)});
}

Value pop_from_end(const Bound& args) {
  Dict& dict = args[0].as<Dict>();
  if (truthy(args[1]) || dict.size() == 0) return dict_popitem(args);
  const Value key = std::ranges::find_if(dict.entries(), &Value::present, &Dict::Entry::key)->key;
  return make_tuple({key, pop_key(dict, key)});
}

Value move_to_end(const Bound& args) {
  Dict& dict = args[0].as<Dict>();
  const bool is_last = truthy(args[2]);
  Value item = pop_key(dict, args[1]);
  const auto followers = is_last ? decltype(dict.items())() : dict.items();
  if (!is_last) dict.clear();
  dict.set(args[1], std::move(item));
  for (const auto& [key, other] : followers) dict.set(key, other);
  return Value::none();
}

bool equal_dicts(const Dict& a, const Dict& b) {
  const NestingGuard guard;
  if (a.type().derives_from(ordered_dict_type()) && b.type().derives_from(ordered_dict_type())) {
    return std::ranges::equal(a.items(), b.items(), [](const auto& x, const auto& y) {
      return equal(x.first, y.first) && equal(x.second, y.second);
    });
  }
  return a.size() == b.size() && std::ranges::all_of(a.items(), [&](const auto& entry) {
           const Value other = b.find(entry.first);
           return other.present() && equal(entry.second, other);
         });
}

struct OrderedDictType final : DictType {
  OrderedDictType() : DictType("collections.OrderedDict") {
    set_constructor("source=, /, **items", construct_dict<ordered_dict_type>);
    add_methods({{"keys", "self", make_dict_view<Part::kKeys, true>},
                 {"values", "self", make_dict_view<Part::kValues, true>},
                 {"items", "self", make_dict_view<Part::kItems, true>},
                 {"move_to_end", "self, key, last=True", move_to_end},
                 {"popitem", "self, last=True", pop_from_end}});
  }

  std::string repr(const Value& self) const override {
    return fmt::format("{}({})", type_name(self), truthy(self) ? DictType::repr(self) : "");
  }

  Value get_property(const Value& self, Symbol name) const override {
    return get_own_attribute(self.as<Dict>().attributes, name);
  }
  void set_property(const Value& self, Symbol name, const Value& item) const override {
    set_own_attribute(self.as<Dict>().attributes, name, item);
  }
  std::vector<std::string_view> property_names(const Value& self) const override {
    return names_in_attributes(self.as<Dict>().attributes);
  }
};

}  // namespace

DictType::DictType() : Type("dict") {
  set_constructor("source=, /, **items", construct_dict<dict_type>);
  add_methods({
      {"keys", "self", make_dict_view<Part::kKeys>},
      {"values", "self", make_dict_view<Part::kValues>},
      {"items", "self", make_dict_view<Part::kItems>},
      {"get", "self, key, default=None, /", dict_get},
      {"setdefault", "self, key, default=None, /", dict_setdefault},
      {"pop", "self, key, default=, /", dict_pop},
      {"popitem", "self", dict_popitem},
      {"copy", "self", dict_copy},
      {"update", "self, source=, /, **items",
       [](const Bound& args) {
         update(args[0].as<Dict>(), args[1], args.rest);
         return Value::none();
       }},
      {"clear", "self",
       [](const Bound& args) {
         args[0].as<Dict>().clear();
         return Value::none();
       }},
  });
}

std::string DictType::repr(const Value& self) const {
  const ReprGuard guard(self);
  if (guard.is_cycle()) return "{...}";
  std::string text = "{";
  for (const auto& [key, item] : self.as<Dict>().items()) {
    if (text.size() > 1) text += ", ";
    text += interp::repr(key) + ": " + interp::repr(item);
    check_text_size(text.size());
  }
  return text + "}";
}

uint64_t DictType::hash(const Value& self) const { refuse_to_hash(self); }

Value DictType::binary(BinaryOp op, const Value& left, const Value& right) const {
  if (op != BinaryOp::kOr || left.kind() != right.kind()) return {};
  const Ref<Dict> both = empty_like((&type_of(left) == this ? left : right).as<Dict>());
  merge(*both, left);
  merge(*both, right);
  return both;
}

Value DictType::binary_in_place(BinaryOp op, const Value& self, const Value& right) const {
  if (op != BinaryOp::kOr) return {};
  merge(self.as<Dict>(), right);
  return self;
}

Value DictType::compare(CompareOp op, const Value& left, const Value& right) const {
  if (!is_equality(op) || left.kind() != right.kind()) return {};
  return equality_result(op, equal_dicts(left.as<Dict>(), right.as<Dict>()));
}

Ref<Iterator> DictType::iterate(const Value& self) const {
  return make_ref<DictIterator>(self.as<Dict>(), Part::kKeys, false);
}

Ref<Iterator> DictType::iterate_reversed(const Value& self) const {
  return make_ref<DictIterator>(self.as<Dict>(), Part::kKeys, true);
}

bool DictType::contains(const Value& self, const Value& item) const {
  return self.as<Dict>().find(item).present();
}

Value DictType::get_item(const Value& self, const Value& key) const {
  if (Value item = self.as<Dict>().find(key); item.present()) return item;
  Value supplied = call_special(self, dunder().missing, {{&key, 1}});
  return supplied.present() ? supplied : missing(self, key);
}

Value DictType::missing(const Value& /*self*/, const Value& key) const {
  throw_exception(kKeyError, {key});
}

void DictType::set_item(const Value& self, const Value& key, const Value& item) const {
  self.as<Dict>().set(key, item);
}

void DictType::delete_item(const Value& self, const Value& key) const {
  pop_key(self.as<Dict>(), key);
}

Value DictType::get_class_property(Symbol name) const {
  if (name.text() != "fromkeys") return {};
  return make_native("fromkeys", "iterable, value=None, /", [this](const Bound& args) {
    Value dict = call({});
    for (const Value& key : Each::to_keep(args[0])) dict.as<Dict>().set(key, args[1]);
    return dict;
  });
}

Value DictType::shallow_copy(const Value& self) const {
  const Ref<Dict> copy = make_ref<Dict>(*this);
  copy->attributes = copy_attributes(self.as<Dict>().attributes);
  merge(*copy, self);
  return copy;
}

Value DictType::deep_copy(const Value& self, const Value& memo) const {
  const Ref<Dict> copy = make_ref<Dict>(*this);
  remember_copy(memo, self, copy);
  copy->attributes = copy_attributes(self.as<Dict>().attributes, memo);
  for (const auto& [key, item] : self.as<Dict>().items()) {
    copy->set(interp::deep_copy(key, memo), interp::deep_copy(item, memo));
  }
  return copy;
}

std::optional<std::vector<std::pair<Value, Value>>> mapping_items(const Value& value) {
  if (value.is(Kind::kDict)) return value.as<Dict>().items();
  const Value keys = call_special(value, Symbol("keys"));
  if (!keys.present()) return std::nullopt;
  std::vector<std::pair<Value, Value>> items;
  for (const Value& key : collect(keys)) items.emplace_back(key, get_item(value, key));
  return items;
}

void update(Dict& dict, const Value& source, const Arguments& keywords) {
  if (source.present()) merge(dict, source);
  for (size_t i = 0; i < keywords.keyword_names.size(); ++i) {
    dict.set(str_of(keywords.keyword_names[i]), keywords.keyword_values[i]);
  }
}

const Type& dict_type() { return the_type<DictType>(); }

const Type& ordered_dict_type() { return the_type<OrderedDictType>(); }

Ref<Dict> keyword_dict(const Arguments& arguments) {
  Ref<Dict> dict = make_ref<Dict>();
  update(*dict, {}, arguments);
  return dict;
}

}  // namespace tsh::interp
