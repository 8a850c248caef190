#include "interp/watch/repro.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "interp/explore/report.h"
#include "runtime/core/overwrites.h"

namespace tsh::interp::watch {
namespace {

constexpr int kCommentWidth = 100;
constexpr size_t kMostPlacesCited = 4;

// One storage, as a vector of floats that is long enough for the views that are taken of it.
class Memory {
 public:
  // Tensors of several dtypes are laid out in units of the narrowest.
  std::string view(std::string_view of, const Layout& layout) {
    length_ = std::max(length_, layout.end_offset());
    return fmt::format("{}.as_strided({}, {}, {})", of, tuple_text(layout.sizes()),
                       tuple_text(layout.strides()), layout.offset);
  }
  std::string definition() const { return fmt::format("memory = torch.arange({}.0)\n", length_); }

 private:
  int64_t length_ = 1;
};

// The layout of the same bytes in elements of `unit` bytes, which divides the tensor's element
// size.
Layout in_units(const Tensor& tensor, int64_t unit, bool adds_dim) {
  Layout layout = tensor.layout();
  if (!adds_dim) return layout;
  split_elements(layout, tensor.element_size() / unit);
  return layout;
}

std::string statement_of(const PlannedWrite& write, bool has_source) {
  const Operator& op = write.op;
  if (op.name == "tril_" || op.name == "triu_")
    return fmt::format("destination.{}({})", op.name, write.diagonal);
  if (op.effect == Effect::kRandom) return "destination.uniform_()";
  if (!has_source) return "destination.add_(1)";
  return op.effect == Effect::kCopy ? "destination.copy_(source)" : "destination.add_(source)";
}

// For an operation that reads all of its input for each element of its result.
std::string repro_of_mixing(const Layout& destination, const Layout& source, bool is_refused) {
  Memory memory;
  const std::string views =
      fmt::format("destination = {}\nsource = {}\n", memory.view("memory", destination),
                  memory.view("memory", source));
  if (is_refused) return memory.definition() + views + "torch.cat([source], out=destination)\n";
  if (destination.rank() == 2 && source.rank() == 2 && source.size(0) == destination.size(0)) {
    return memory.definition() + views +
           "other = torch.ones(source.shape[1], destination.shape[1])\n"
           "meant = source @ other\n"
           "torch.mm(source, other, out=destination)\n"
           "print(\"as meant:\", torch.equal(destination, meant))\n";
  }
  return "square = torch.arange(4.0).view(2, 2)\n"
         "meant = square @ square\n"
         "torch.mm(square, square, out=square)\n"
         "print(\"as meant:\", torch.equal(square, meant))\n";
}

std::string copying_call(const Step& copy) {
  const Step::Facts& result = copy.facts;
  if (result.kind == StepKind::kIndexedCopy) return "[torch.tensor([0])]";
  if (result.kind != StepKind::kForcedCopy || !copy.parent) return ".clone()";
  const Step::Facts& source = copy.parent->facts;
  if (source.dtype != result.dtype || source.device != result.device ||
      is_contiguous(source.layout))
    return ".double()";
  return same(source.layout.sizes(), result.layout.sizes())
             ? ".contiguous()"
             : fmt::format(".reshape({})", tuple_text(result.layout.sizes()));
}

// Python would take "coding=" on one of the first two lines for the file's encoding, so the user's
// text comes after them. It is escaped, and so stays on its line.
std::string citation(std::string_view role, Site site) {
  const Location location = locate(site);
  if (location.source == nullptr) return "";
  return truncate_to_width(
             fmt::format("# {} at {}:{}: {}", role, shown_name(location.source->name, 40),
                         location.line, shown_code(site, kCommentWidth)),
             kCommentWidth) +
         '\n';
}

}  // namespace

std::string repro_of_write(const PlannedWrite& write, bool is_refused) {
  const Tensor& destination = write.destination;
  const bool is_mixing = write.op.effect == Effect::kMixing;
  const auto overlapping = std::ranges::find_if(write.inputs, [&](const Tensor* input) {
    return input->shares_storage(destination) &&
           (is_mixing || !input->coincides_with(destination)) &&
           find_overlap(destination.footprint(), input->footprint()).answer != Answer::kNo;
  });
  Memory memory;
  std::string lines;
  const bool has_source = overlapping != write.inputs.end();
  if (has_source) {
    const Tensor& source = **overlapping;
    const int64_t unit = std::min(source.element_size(), destination.element_size());
    const bool is_mixed = source.element_size() != destination.element_size();
    const Layout to = in_units(destination, unit, is_mixed);
    const Layout from = in_units(source, unit, is_mixed);
    if (is_mixing) return repro_of_mixing(to, from, is_refused);
    lines = fmt::format("destination = {}\nsource = {}\n", memory.view("memory", to),
                        memory.view("memory", from));
  } else {
    lines = fmt::format("destination = {}\n", memory.view("memory", destination.layout()));
  }
  const std::string statement = statement_of(write, has_source);
  lines.insert(0, memory.definition());
  if (is_refused || write.op.effect == Effect::kRandom) return lines + statement + '\n';
  return lines + fmt::format(
                     "meant = destination.clone(){}\n{}\n"
                     "print(\"as meant:\", torch.equal(destination, meant))\n",
                     statement.substr(statement.find('.')), statement);
}

std::string repro_of_lost_write(const Step& copy) {
  Memory memory;
  const bool has_layout =
      copy.parent && copy.parent->facts.layout.rank() > 0 && !copy.parent->facts.layout.empty();
  const std::string view = memory.view(
      "memory", has_layout ? copy.parent->facts.layout : contiguous_layout(DimVector{2}));
  return memory.definition() + fmt::format(
                                   "original = {}\noriginal{}.fill_(-1)\nprint(\"changed:\", "
                                   "bool((original == -1).any()))\n",
                                   view, copying_call(copy));
}

std::string repro_of_overwritten(const Use& use, bool is_hidden) {
  // The write that changed saved elements, or else the latest, which only shares the counter.
  Layout written = use.layout;
  bool is_settled = false;
  const Dtype dtype = use.tensor.dtype();
  if (const WriteLog* log = use.tensor.storage().write_log_if_any();
      log != nullptr && !use.was_rebound) {
    for (const WriteLog::Entry& entry : log->entries()) {
      for (const WriteRecord& record : entry.records) {
        const Step::Facts& facts = record.destination->facts;
        if (is_settled || record.number <= use.writes ||
            element_size(facts.dtype) != element_size(dtype))
          continue;
        written = facts.layout;
        is_settled = overwrites(record, footprint_of(use.layout, dtype)) == Answer::kYes;
      }
    }
  }
  Memory memory;
  const std::string saved = memory.view("memory", use.layout);
  const std::string alias = memory.view(is_hidden ? "memory.data" : "memory", written);
  return memory.definition() +
         fmt::format(
             "saved = {}\n"
             "x = torch.ones(saved.shape, requires_grad=True)\n"
             "loss = (x * saved).sum()\n"
             "{}"
             "{}.fill_(-1)\n"
             "loss.backward()\n"
             "{}",
             saved, is_hidden ? "gradient = saved.clone()\n" : "", alias,
             is_hidden ? "print(\"right gradient:\", torch.equal(x.grad, gradient))\n" : "");
}

std::string repro_of_view(const Tensor& tensor, IntSpan sizes) {
  Memory memory;
  const std::string view = memory.view("memory", tensor.layout());
  return memory.definition() + fmt::format("x = {}\nx.view({})\n", view, tuple_text(sizes));
}

std::string repro_of_second_pass() {
  return "leaf = torch.ones(2, requires_grad=True)\n"
         "shared = leaf.exp()\n"
         "shared.sum().backward()\n"
         "shared.mean().backward()\n";
}

std::string repro_of_refusal(bool is_of_view, ViewKind kind, bool is_use_after_write) {
  const std::string leaf = "leaf = torch.ones(2, 2, requires_grad=True)\n";
  if (kind == ViewKind::kPlain) return leaf + (is_of_view ? "leaf[0].add_(1)\n" : "leaf.add_(1)\n");
  return leaf + "base = leaf * 2\n" +
         (kind == ViewKind::kOneOfMany ? "part = base.unbind()[0]\n"
                                       : "with torch.no_grad():\n    part = base[0]\n") +
         (is_use_after_write ? "base.add_(1)\npart * 2\n" : "part.add_(1)\n");
}

std::string repro_script(const Finding& finding, const std::string& statements) {
  if (statements.empty()) return "";
  std::string comments = citation("found", finding.trace.front());
  size_t cited = 0;
  for (const Fact& fact : finding.diagnostic.facts) {
    const std::string comment = fact.place ? citation(fact.place->role, fact.place->site) : "";
    if (comments.find(comment) == std::string::npos && ++cited <= kMostPlacesCited)
      comments += comment;
  }
  return fmt::format(
      "# The {} that `tensorsh watch` found, with the same layouts.\nimport torch\n\n{}{}",
      finding.is_error ? "error" : finding.name, comments, statements);
}

}  // namespace tsh::interp::watch
