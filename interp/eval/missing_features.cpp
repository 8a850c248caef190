#include "interp/eval/missing_features.h"

#include <algorithm>
#include <unordered_set>

#include "interp/values/left_out.h"
#include "interp/values/protocol.h"
#include "interp/values/tensor_protocol.h"

namespace tsh::interp {
namespace {

class FeatureSearch {
 public:
  FeatureSearch(Machine& machine, const ast::Program& program) : machine_(machine) {
    for (const auto& node : program.nodes) note_definitions(*node);
    for (const auto& node : program.nodes) {
      if (const auto* name = dynamic_cast<const ast::Name*>(node.get())) check_name(*name);
      if (const auto* chain = dynamic_cast<const ast::Postfix*>(node.get())) check_chain(*chain);
    }
  }

  std::vector<SourceRange> found;

 private:
  void note_target(const ast::Expr* target) {
    if (target == nullptr) return;
    if (target->kind == ast::ExprKind::kName) defined_.insert(target->as<ast::Name>().symbol.id());
    if (target->kind == ast::ExprKind::kPostfix)
      defined_.insert(target->as<ast::Postfix>().suffixes.back().name.id());
    if (target->kind != ast::ExprKind::kDisplay) return;
    for (const ast::Expr* item : target->as<ast::Display>().items) note_target(item);
  }

  void note_definitions(const ast::Node& node) {
    if (const auto* assignment = dynamic_cast<const ast::Assign*>(&node)) {
      for (const ast::Expr* target : assignment->targets) note_target(target);
    } else if (const auto* loop = dynamic_cast<const ast::For*>(&node)) {
      note_target(loop->target);
    } else if (const auto* with = dynamic_cast<const ast::With*>(&node)) {
      for (const ast::With::Item& item : with->items) note_target(item.target);
    } else if (const auto* statement = dynamic_cast<const ast::Import*>(&node)) {
      for (const ast::ImportItem& item : statement->items) {
        if (item.target == nullptr) continue;
        imports_.try_emplace(item.target->symbol.id(), &item);
        import_targets_.insert(item.target);
      }
    }
  }

  // What `lookup` gives. If that is a missing feature, `site` is noted.
  template <typename Lookup>
  Value probe(SourceRange site, Lookup lookup) {
    Value value;
    const Ref<Exception> exception = attempt([&] { value = lookup(); });
    if (exception && is_missing_feature(exception->error_class)) found.push_back(site);
    return value;
  }

  // The part of the library that a name stands for, or absent.
  Value meaning_of(const ast::Name& name) {
    const auto import = imports_.find(name.symbol.id());
    if (import != imports_.end()) {
      // Importing one of the user's modules would run it.
      const ast::ImportItem& item = *import->second;
      if (machine_.environment.has_module(item.package())) return {};
      return probe(name.range, [&] {
        const bool is_package = item.binds == ast::ImportItem::Binds::kPackage;
        return is_package ? machine_.import_module(item.package()) : perform_import(machine_, item);
      });
    }
    if (name.storage != ast::Name::Storage::kGlobal || defined_.contains(name.symbol.id()) ||
        machine_.globals.find(name.symbol).present())
      return {};
    Value builtin = machine_.environment.find_builtin(name.symbol);
    if (!builtin.present() && !machine_.environment.why_left_out(name.symbol).empty())
      found.push_back(name.range);
    return builtin;
  }

  void check_name(const ast::Name& name) {
    if (!import_targets_.contains(&name)) meaning_of(name);
  }

  void check_chain(const ast::Postfix& chain) {
    const size_t known = found.size();
    Value owner = chain.first->kind == ast::ExprKind::kName
                      ? meaning_of(chain.first->as<ast::Name>())
                      : Value();
    if (found.size() > known) return;
    for (const ast::Suffix& suffix : chain.suffixes) {
      const SourceRange site = {chain.range.begin, suffix.name_range.end};
      if (owner.try_as<Module>() != nullptr && suffix.name != Symbol()) {
        owner = probe(site, [&] { return get_attribute(owner, suffix.name); });
      } else if (suffix.kind == ast::Suffix::Kind::kMethodCall &&
                 is_missing_from_tensors(suffix.name)) {
        found.push_back(suffix.name_range);
      }
      if (found.size() > known) return;
      if (suffix.kind != ast::Suffix::Kind::kAttribute) owner = {};
    }
  }

  // The receiver is not known, so this is for methods that hardly anything but a tensor has.
  bool is_missing_from_tensors(Symbol method) const {
    return !defined_.contains(method.id()) && tensor_type().find_method(method) == nullptr &&
           !is_among(
               method.text(),
               "_* register_* apply index map name names seed types conjugate random uniform") &&
           !tensor_type().why_left_out({}, method).empty();
  }

  Machine& machine_;
  std::unordered_set<uint32_t> defined_;  // Names and attributes that the script assigns to.
  std::unordered_map<uint32_t, const ast::ImportItem*> imports_;
  std::unordered_set<const ast::Name*> import_targets_;
};

}  // namespace

std::vector<SourceRange> find_missing_features(Machine& machine, const Source& source) {
  const SourceRange whole = {source.offset,
                             static_cast<uint32_t>(source.offset + source.text.size())};
  const auto program = std::ranges::find_if(*machine.programs, [&](const auto& candidate) {
    return !candidate->body.empty() && whole.contains(candidate->body.front()->range);
  });
  if (program == machine.programs->end()) return {};
  std::vector<SourceRange> found = FeatureSearch(machine, **program).found;
  std::ranges::stable_sort(found, {}, &SourceRange::begin);
  return found;
}

}  // namespace tsh::interp
