#pragma once

// The watched program's source files, and the places in them from which it calls PyTorch.

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "interp/syntax/source.h"
#include "interp/watch/records.h"

namespace tsh::interp::watch {

struct Where {
  // Makes it context.site.
  void enter() const;
  // `operation` as the user knows it, such as "reshape" for a clone there.
  std::string_view spelling_of(std::string_view operation) const {
    return name.empty() ? operation : name;
  }

  Site site;            // In the innermost frame outside PyTorch. Before Python 3.11, a whole line.
  Site caller;          // The next frame in the user's own code.
  int instruction = 0;  // Tells apart two calls that have one site.
  bool is_installed = false;  // The site is in an installed package.
  bool drops_result = false;  // The call is a statement, or an assignment to a subscript.
  bool caller_drops_result = false;
  std::string_view name;         // What the innermost frame called, if PyTorch has that name.
  const char* method = nullptr;  // See Callers.
};

class Places {
 public:
  void add_source(const Record& record);
  void add_where(const Record& record);

  const Where& at(int number) const { return wheres_.at(number); }  // 0 is nowhere.
  // The start of the user's first file. Lines of that file are cited without its name.
  Site home() const { return home_; }

 private:
  struct File {
    const Source* source;
    bool is_installed;
  };

  Site site_of(const Record& place) const;

  std::map<std::string, File> files_;
  std::unordered_map<int, Where> wheres_ = {{0, {}}};
  Site home_;
};

}  // namespace tsh::interp::watch
