#include "interp/watch/lost_writes.h"

#include <algorithm>
#include <climits>

#include "interp/explore/names.h"
#include "interp/explore/text.h"
#include "interp/syntax/lines.h"
#include "interp/watch/repro.h"
#include "runtime/print/lost_write.h"

namespace tsh::interp::watch {
namespace {

struct Line {
  Line(const Source& source, int number)
      : site{point_in(source, number, 0).begin, point_in(source, number, INT_MAX).end},
        code(trim(text_of(site))),
        indent(code.empty() || code.starts_with('#') || code.starts_with(')')
                   ? SIZE_MAX
                   : text_of(site).find(code)) {}

  Site site;
  std::string_view code;
  size_t indent;  // SIZE_MAX for a line that cannot end a block.
};

// The line of the innermost `def` around a site, or 0.
int enclosing_def(const Location& location) {
  size_t indent = SIZE_MAX;
  for (int number = location.line; number > 0 && indent > 0; --number) {
    const Line line(*location.source, number);
    if (line.indent < indent && line.code.starts_with("def ")) return number;
    indent = std::min(indent, line.indent);
  }
  return 0;
}

// Whether a variable is written but never read, judging by the text. The line `header`, a `def` or
// a `for`, must bind the variable through which `write` goes, and its block must contain `write`.
// In that block, the variable may only start a statement or, if `may_return`, be returned.
bool is_only_written(const Source& source, int header, Site write, bool may_return) {
  const std::string_view name = first_word(text_of(write));
  const Line opening(source, header);
  if (name.empty() || !mentions(opening.site, name)) return false;
  bool has_write = opening.site.contains({write.begin, write.begin});
  for (int number = header + 1, last = locate(point_in(source, INT_MAX, 0)).line; number <= last;
       ++number) {
    const Line line(source, number);
    if (line.indent <= opening.indent) break;
    has_write |= line.site.contains({write.begin, write.begin});
    const bool is_harmless = first_word(line.code) == name || line.code.starts_with('#') ||
                             (may_return && line.code == fmt::format("return {}", name));
    if (!is_harmless && mentions(line.site, name)) return false;
  }
  return has_write;
}

}  // namespace

void LostWrites::note_call(const Where& where) {
  std::erase_if(suspects_, [&](const auto& entry) {
    const Suspect& suspect = entry.second;
    return suspect.holder == Holder::kTemporary && suspect.where.site != where.site;
  });
}

void LostWrites::note_write(uint64_t storage, const ShadowStorage& shadow,
                            const Tensor& destination, const Where& where) {
  const Where& made = shadow.made_at;
  Step* copy = origin_of_storage(destination);
  if (copy == nullptr || copy->facts.kind == StepKind::kNew || made.site == Site() ||
      (made.site == where.site && made.instruction == where.instruction))
    return;
  if (where.site.contains(made.site) ||
      (made.caller != Site() && where.site.contains(made.caller))) {
    if (where.drops_result) suspects_[storage] = {Holder::kTemporary, Ref(copy), where};
    return;
  }
  if (is_meant_as_copy(*copy)) return;
  const Location write = locate(where.site);
  const Location making = locate(made.site);
  if (write.source == nullptr) return;
  if (where.caller.contains(made.site)) {
    const int def = enclosing_def(write);
    if (def > 0 && is_only_written(*write.source, def, where.site, where.caller_drops_result))
      suspects_[storage] = {Holder::kParameter, Ref(copy), {.site = where.caller}};
  } else if (making.source == write.source && trim(making.line_text).starts_with("for ") &&
             is_only_written(*write.source, making.line, where.site, false)) {
    suspects_[storage] = {Holder::kLoop, Ref(copy), made};
  }
}

void LostWrites::note_free(uint64_t storage) {
  if (const auto entry = suspects_.extract(storage)) report(entry.mapped());
}

// A loop's variable outlives the loop, and with it the copy.
void LostWrites::finish() {
  for (const auto& [storage, suspect] : std::exchange(suspects_, {})) {
    if (suspect.holder == Holder::kLoop) report(suspect);
  }
}

void LostWrites::report(const Suspect& suspect) {
  findings_.check(
      suspect.where, [&] { return repro_of_lost_write(*suspect.copy); },
      [&] { warn_of_lost_write(*suspect.copy); });
}

}  // namespace tsh::interp::watch
