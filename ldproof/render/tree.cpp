#include <fmt/core.h>

#include <unordered_map>

#include "base/path.h"
#include "render/text.h"

namespace ldproof {
namespace {

// Each object is expanded under the one that first asked for it, because that request decided the file.
class TreeWriter {
 public:
  TreeWriter(Page& page, const ProcessReport& process, bool all) : page_(page), all_(all) {
    for (const ObjectReport& object : process.objects) unexpanded_.emplace(object.path, &object);
  }

  void write_root(const std::string& path, const std::string& remark) {
    page_.verbatim({{path, Style::kBold}, {remark, Style::kFaint}});
    if (const ObjectReport* object = take(path)) write_needs(*object, "");
  }

 private:
  const ObjectReport* take(const std::string& path) {
    auto node = unexpanded_.extract(path);
    return node ? node.mapped() : nullptr;
  }

  bool is_first_request(const ObjectReport& requester, const NeedReport& need) const {
    auto found = unexpanded_.find(need.path);
    return found != unexpanded_.end() &&
           (found->second->requested_by == requester.path || found->second->found_by == "interpreter");
  }

  void write_needs(const ObjectReport& requester, const std::string& stem) {
    constexpr size_t kDeepest = 1024;
    std::vector<std::pair<const NeedReport*, const ObjectReport*>> shown;
    for (const NeedReport& need : requester.needs) {
      const ObjectReport* child = is_first_request(requester, need) ? take(need.path) : nullptr;
      if (all_ || child || need.path.empty()) shown.emplace_back(&need, child);
    }
    for (size_t i = 0; i < shown.size(); ++i) {
      auto [need, child] = shown[i];
      bool last = i + 1 == shown.size();
      Page::Row row = {{stem + (last ? "└─ " : "├─ "), Style::kFaint},
                       {need->name, child || need->path.empty() ? Style::kBold : Style::kFaint}};
      if (need->path.empty()) {
        row.push_back({"  not loaded", Style::kRed});
      } else if (child) {
        row.insert(row.end(), {{"  " + child->realpath}, {"  [" + child->found_by + "]", Style::kBlue}});
      } else {
        row.push_back({"  [loaded already]", Style::kFaint});
      }
      page_.verbatim(row);
      if (child && stem.size() < kDeepest) write_needs(*child, stem + (last ? "   " : "│  "));
    }
  }

  Page& page_;
  bool all_;
  std::unordered_map<std::string, const ObjectReport*> unexpanded_;
};

}  // namespace

void write_tree(Page& page, const ProcessReport& process, bool all) {
  if (process.objects.empty()) return;
  TreeWriter writer(page, process, all);
  writer.write_root(process.objects[0].path, "");
  for (const DlopenReport& call : process.dlopens)
    writer.write_root(
        call.loaded.empty() ? call.name : call.loaded,
        fmt::format("  [dlopen by {}{}]", base_name(call.caller), call.loaded.empty() ? ", failed" : ""));
  for (const std::string& caveat : process.caveats) page.line({{"caveat: ", Style::kYellow}, {caveat}});
}

}  // namespace ldproof
