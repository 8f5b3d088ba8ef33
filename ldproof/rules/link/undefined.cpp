// One finding for each cause of undefined references, however many symbols it breaks.
#include <fmt/core.h>

#include "base/path.h"
#include "elf/demangle.h"
#include "elf/near_miss.h"
#include "rules/link/causes.h"

namespace ldproof::linking {
namespace {

std::string advice_for_missing(const std::string& symbol) {
  std::string readable = demangle(symbol), name = qualified_name(symbol);
  if (symbol == "main") return "define `main`, or build a library with `-shared` or an object with `-c`";
  if (symbol.starts_with("_ZTV") || symbol.starts_with("_ZTI") || symbol.starts_with("_ZTT"))
    return fmt::format(
        "define the key function of `{}`, its first virtual function that is neither inline nor pure: the {} "
        "is "
        "emitted only there{}",
        readable.substr(readable.find(" for ") + 5), readable.substr(0, readable.find(" for ")),
        symbol.starts_with("_ZTI") ? ", and not under `-fno-rtti`" : "");
  if (contains(name, "<") && !contains(name, "operator<"))
    return "move the template's definition into its header, or instantiate it explicitly beside that "
           "definition: `template " +
           readable + ";`";
  if (is_mangled(symbol) && !contains(readable, "("))
    return fmt::format(
        "define `{}` in one source file, or declare it `inline`; a declaration in a class is no definition",
        readable);
  return "define it, or add the object or library that does";
}

void describe_missing(const Link& link, const std::vector<Reason>& group, const std::string& wants,
                      Finding& finding) {
  finding.code = "symbol-missing";
  finding.message = wants + ", which nothing in the link or near it defines";
  Strings advice, stripped;
  for (const Reason& reason : group)
    if (advice.size() < 4) add_unique(advice, advice_for_missing(reason.symbol));
  for (std::string& text : advice) finding.fixes.push_back({.text = std::move(text)});
  for (const Input& input : link.inputs())
    if (input.shared && !input.is_runtime && !input.shared->section(".symtab"))
      stripped.push_back(input.path);
  if (!stripped.empty())
    finding.evidence.push_back("a hidden definition would not show in these stripped libraries: " +
                               some_of(stripped));
}

void describe_order(const LinkCase& subject, const Reason& first, Finding& finding) {
  const Input& input = *first.input;
  finding.code = "link-order";
  finding.message = fmt::format("`{}` comes before `{}`, which needs `{}` from it", first.provider,
                                first.requester, demangle(first.symbol));
  finding.culprit = first.provider_path;
  finding.evidence.push_back(fmt::format(
      fmt::runtime(input.shared ? "under --as-needed, {} drops a library that nothing before it uses"
                                : "{} takes from an archive only what is undefined when it gets there"),
      linker_name(subject.link.line().linker)));
  // What has given members where it stands must stay there too.
  Strings moved = input.is_used ? Strings() : subject.command->replacing(input.written, {});
  std::string word = input.archive && !input.written.starts_with("-l") ? input.path : input.written;
  if (input.archive && input.state.static_only) word = input.path;
  finding.fixes.push_back(
      moved.empty()
          ? command_fix(fmt::format("name `{}` again at the end", word), subject.command->appending({word}))
          : command_fix(fmt::format("move `{}` after the code that uses it", input.written),
                        LinkCommand(moved).appending({word})));
}

void describe_not_linked(const LinkCase& subject, const Reason& first, const std::string& wants,
                         Finding& finding) {
  finding.code = "library-not-linked";
  finding.message = fmt::format("{}, which `{}` defines, but that is not linked", wants, first.provider);
  if (!first.dependent.empty())
    finding.evidence.push_back(fmt::format(
        "{} depends on it, but a link may only use the libraries that it names", first.dependent));
  Strings added = words_that_link(subject.link, first.provider_path);
  bool lacks_cxx = added.back() == "-lstdc++" || added.back() == "-lc++";
  finding.fixes.push_back(command_fix(
      fmt::format("add `{}`{}", shell_line(added), lacks_cxx ? ", or link with the C++ driver" : ""),
      subject.command->appending(added)));
}

void describe_near_miss(const Reason& first, const std::string& wants, Finding& finding) {
  finding.evidence.push_back(fmt::format("{} defines `{}`", first.provider, demangle(first.similar)));
  if (first.kind == Reason::kStringAbi) {
    std::string flag = string_abi_flag(string_abi_of(first.similar));
    finding.code = "abi-mismatch";
    finding.message =
        fmt::format("{}, which `{}` defines for another `std::string` ABI", wants, first.provider);
    finding.fixes = {
        {.text = string_abi_of(first.symbol) == StringAbi::kLibcxx
                     ? fmt::format("compile `{}` with `-stdlib=libstdc++ {}`", first.requester, flag)
                     : fmt::format("compile `{}` with `{}`", first.requester, flag)},
        {.text = fmt::format("or use a build of `{}` made with `{}`", first.provider,
                             string_abi_flag(string_abi_of(first.symbol)))}};
  } else if (first.kind == Reason::kLinkage) {
    bool provider_is_c = is_mangled(first.symbol);
    finding.code = "linkage-mismatch";
    finding.message = fmt::format("{}, which `{}` defines with {} linkage", wants, first.provider,
                                  provider_is_c ? "C" : "C++");
    finding.culprit = first.provider_path;
    finding.fixes = {{.text = fmt::format("declare it `extern \"C\"` where `{}` is compiled",
                                          provider_is_c ? first.requester : first.provider)}};
  } else {
    finding.code = "signature-changed";
    finding.message =
        fmt::format("{}, but `{}` defines `{}`", wants, first.provider, demangle(first.similar));
    finding.fixes = {{.text = fmt::format("make the declaration and the definition agree, then compile `{}` "
                                          "and `{}` from the same headers",
                                          first.requester, first.provider)}};
  }
}

Finding describe(const LinkCase& subject, const std::vector<Reason>& group) {
  constexpr size_t kMostListed = 8;
  const Reason& first = group[0];
  Finding finding{.culprit = first.requester_path};
  std::string wants = fmt::format(
      "{} needs `{}`", first.requester_path.empty() ? first.requester : "`" + first.requester + "`",
      demangle(first.symbol));
  if (group.size() > 1) wants += " and " + counted(group.size() - 1, "more symbol");
  for (size_t i = 0; i < std::min(group.size(), kMostListed); ++i)
    finding.evidence.push_back(
        fmt::format("`{}` is referenced by {}", demangle(group[i].symbol), group[i].requester));
  switch (first.kind) {
    case Reason::kUnknown: describe_missing(subject.link, group, wants, finding); break;
    case Reason::kOrder: describe_order(subject, first, finding); break;
    case Reason::kNotLinked: describe_not_linked(subject, first, wants, finding); break;
    case Reason::kNotReachable: {
      Strings added = subject.command->for_linker({"-rpath-link", dir_name(first.provider_path)});
      finding.code = "library-missing";
      finding.message = fmt::format("`{}` depends on `{}`, where the linker does not look", first.requester,
                                    first.provider);
      finding.fixes.push_back(command_fix(
          fmt::format("add `{}`; `-L` does not serve a library's own dependencies", shell_line(added)),
          subject.command->appending(added)));
      break;
    }
    case Reason::kHidden:
    case Reason::kStatic:
      finding.code = "symbol-hidden";
      finding.message = fmt::format("{}, which `{}` defines but does not export", wants, first.provider);
      finding.culprit = first.provider_path;
      finding.fixes.push_back(
          {.text = first.kind == Reason::kStatic
                       ? "take `static` off its definition, or declare a constant `extern`"
                       : "mark it with the export macro, `__attribute__((visibility(\"default\")))`, and "
                         "list it in "
                         "the version script if there is one"});
      break;
    default: describe_near_miss(first, wants, finding);
  }
  return finding;
}

}  // namespace

void find_undefined_references(LinkCase& subject, const Strings& undefined) {
  std::vector<std::vector<Reason>> groups;
  for (Reason& reason : explain_undefined(subject.link, undefined)) {
    // The string ABI is one compiler flag, whichever libraries it is met in.
    auto group = std::find_if(groups.begin(), groups.end(), [&](const std::vector<Reason>& other) {
      return other[0].kind == reason.kind &&
             (other[0].provider_path == reason.provider_path ||
              (reason.kind == Reason::kStringAbi && other[0].requester == reason.requester));
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(reason));
  }
  for (const std::vector<Reason>& group : groups) subject.findings.push_back(describe(subject, group));
}

}  // namespace ldproof::linking
