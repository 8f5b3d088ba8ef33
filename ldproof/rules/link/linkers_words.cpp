// Failures for which the linker's own words are all the evidence, read as `explain` reads them.
#include "logs/log_reader.h"
#include "rules/link/link_context.h"
#include "rules/log/log_text.h"

namespace ldproof::linking {
namespace {

// lld names the defining file first, and an archive's member as "f.o:(f) in archive libf.a".
const ObjectFile* object_named_in(const Link& link, std::string_view text) {
  text = text.substr(text.rfind('\n', text.find("recompile with")) + 1);
  if (size_t user = text.find(">>> referenced by"); user != text.npos) text.remove_prefix(user);
  const ObjectFile* nearest = nullptr;
  size_t least = text.npos;
  for (const ObjectFile* object : link.objects()) {
    size_t at = text.find(object->name);
    if (const auto& archive = object->input->archive; archive && at == text.npos)
      at = text.find(" " + std::string(archive->members()[object->member].name) + ":(");
    if (at < least) nearest = object;
    least = std::min(at, least);
  }
  return nearest;
}

}  // namespace

void read_linkers_words(LinkContext& c) {
  if (!c.complaints) return;
  LogReader reader;
  reader.feed(c.complaints->text);
  Log log = reader.finish();
  bool is_explained = !c.found.empty();
  for (const SymptomGroup& group : group_symptoms(log)) {
    bool is_about_pic = group[0]->kind == Symptom::kLinkNotPic;
    std::optional<Diagnosis> diagnosis = is_explained && !is_about_pic ? std::nullopt : diagnose_text(group);
    if (!diagnosis || diagnosis->severity != Severity::kError) continue;
    if (const ObjectFile* object = is_about_pic ? object_named_in(c.link, c.complaints->text) : nullptr) {
      diagnosis->culprit = object->input->archive ? object->input->path : object->name;
      diagnosis->message =
          "`" + object->name + "` was compiled without -fPIC, and the output must be position-independent";
    }
    c.found.push_back(std::move(*diagnosis));
  }
}

}  // namespace ldproof::linking
