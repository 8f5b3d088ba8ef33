#include "linker/driver.h"

#include <fmt/core.h>

#include "base/path.h"

namespace ldproof {
namespace {

// What gcc and clang print under -###: each job on a line that starts with a blank.
struct DriverJobs {
  std::vector<Strings> jobs;
  Strings program_folders;
};

DriverJobs parse_jobs(std::string_view text) {
  DriverJobs parsed;
  for (std::string_view line : words(text, "\n")) {
    if (line.starts_with("COMPILER_PATH="))
      for (std::string_view folder : words(line.substr(line.find('=') + 1), ":"))
        parsed.program_folders.emplace_back(folder);
    if (line.starts_with(' ') && !trim(line).empty() && line != " (in-process)")
      parsed.jobs.push_back(split_quoted(line));
  }
  return parsed;
}

bool is_link_job(const Strings& job) {
  return any_glob_matches("collect2 ld ld.* *-ld *-ld.* mold lld", base_name(job[0]));
}

std::string first_complaint(const ToolOutput& output) {
  auto lines = words(output.text, "\n");
  for (std::string_view line : lines)
    if (contains(line, "error") || contains(line, "fatal")) return std::string(line);
  return lines.empty() ? "it gave no reason" : std::string(lines.back());
}

// collect2 looks for the linker in the driver's folders, then on PATH.
std::string find_linker(const System& system, const Strings& job, const Strings& program_folders) {
  std::string name = job[0];
  if (base_name(name) == "collect2") {
    name = "ld";
    for (const std::string& word : job)
      if (word.starts_with("-fuse-ld=")) name = "ld." + word.substr(word.find('=') + 1);
    for (const std::string& folder : program_folders)
      if (system.files.is_file(join_path(folder, name))) return join_path(folder, name);
  }
  return system.find_program(name, own_environment());
}

LinkLine read_link_job(const System& system, const Strings& job, const Strings& program_folders) {
  LinkLine line = parse_link_line(expand_response_files({job.begin() + 1, job.end()}));
  line.program = find_linker(system, job, program_folders);
  std::string names = base_name(line.program) + " " + base_name(system.files.realpath(line.program));
  line.linker = contains(names, "mold")   ? Linker::kMold
                : contains(names, "lld")  ? Linker::kLld
                : contains(names, "gold") ? Linker::kGold
                                          : Linker::kGnu;
  return line;
}

// gcc takes a missing input for an error even under -###, and nvcc's dry run names one that it never makes.
Strings host_link_of_nvcc(const System& system, const Strings& dry_run, DriverAnswer& answer) {
  ToolOutput output = run_tool(dry_run);
  if (!output.succeeded) answer.obstacle = "nvcc rejects the command: " + first_complaint(output);
  Strings host;
  for (std::string_view line : words(output.text, "\n"))
    if (line.starts_with("#$ ") && contains(line, "-Wl,--start-group")) host = split_quoted(line.substr(3));
  std::erase_if(host, [&](const std::string& word) {
    return word.ends_with("_dlink.o") && !system.files.is_file(word);
  });
  return output.succeeded ? host : Strings();
}

// Objects reach the linker in the order of their sources.
void name_rebuilt_objects(const LinkCommand& command, const std::string& folder, DriverAnswer& answer) {
  std::vector<size_t> sources = command.source_positions();
  Strings objects;
  for (const LinkItem& item : answer.line->items)
    if (is_under(item.name, folder) && !item.name.ends_with("_dlink.o")) objects.push_back(item.name);
  for (size_t i = 0; i < objects.size(); ++i)
    answer.rebuilt[objects[i]] =
        objects.size() == sources.size() ? command.words()[sources[i]] : fmt::format("source {}", i + 1);
}

Strings with_words(Strings command, const Strings& added) {
  command.insert(command.end(), added.begin(), added.end());
  return command;
}

// The driver's jobs for a command. Whatever they write lies in `folder`, if there is one.
DriverJobs list_jobs(const System& system, const LinkCommand& command, const std::string& folder,
                     DriverAnswer& answer) {
  Strings question = folder.empty() ? command.words() : command.writing_into(folder);
  if (command.tool() == LinkCommand::kNvcc) {
    if (!folder.empty()) {
      question = with_words(question, {"--keep", "--keep-dir", folder});
      run_tool(question, folder);
    }
    question = host_link_of_nvcc(system, with_words(question, {"--dryrun"}), answer);
    if (question.empty()) return {};
  }
  ToolOutput output = run_tool(with_words(question, {"-###"}), folder);
  DriverJobs listed = parse_jobs(output.text);
  if (!output.succeeded && listed.jobs.empty())
    answer.obstacle = fmt::format("`{}` rejects the command: {}", question[0], first_complaint(output));
  return listed;
}

}  // namespace

DriverAnswer ask_driver(const System& system, const LinkCommand& command, ScratchFolder& scratch) {
  const Strings& given = command.words();
  if (command.tool() == LinkCommand::kUnknown)
    return {.obstacle = fmt::format("`{}` is not a compiler or linker that ldproof knows", given[0])};
  if (command.tool() == LinkCommand::kLinker)
    return {read_link_job(system, {given.begin() + command.tool_position(), given.end()}, {})};
  if (has(given, "-")) return {.obstacle = "its source came from standard input"};

  DriverAnswer answer;
  DriverJobs listed = list_jobs(system, command, "", answer);
  auto link_job = std::find_if(listed.jobs.begin(), listed.jobs.end(), is_link_job);
  if (link_job == listed.jobs.end()) return answer;
  answer.line = read_link_job(system, *link_job, listed.program_folders);

  if (link_job != listed.jobs.begin() || !command.source_positions().empty()) {
    std::string folder = scratch.new_subfolder(), output = answer.line->output;
    for (Strings& job : list_jobs(system, command, folder, answer).jobs) {
      if (is_link_job(job)) {
        answer.line = read_link_job(system, job, listed.program_folders);
        break;
      }
      if (ToolOutput compiled = run_tool(job, folder); !compiled.succeeded)
        return {.obstacle = "the command fails at the compile stage: " + first_complaint(compiled)};
    }
    answer.line->output = output;
    name_rebuilt_objects(command, folder, answer);
    for (const auto& [object, source] : answer.rebuilt)
      if (!system.files.is_file(object))
        return {.obstacle = fmt::format("`{}` fails at the compile stage", source)};
  }
  if (command.runs_under_mold()) answer.line->linker = Linker::kMold;
  return answer;
}

Strings default_library_folders(const LinkLine& line) {
  // lld and mold have none, and gold has no way to list its own.
  if (!line.uses_default_folders || line.program.empty() || line.linker > Linker::kGold) return {};
  if (line.linker == Linker::kGold) return {"=/lib", "=/usr/lib"};
  Strings question = {line.program, "--verbose"}, folders;
  if (!line.emulation.empty()) question.insert(question.end(), {"-m", line.emulation});
  std::string text = run_tool(question).text;
  for (std::string_view row : words(text, "\n"))
    if (auto script = row.starts_with("SEARCH_DIR") ? parse_linker_script(row, {}) : std::nullopt)
      folders = with_words(folders, script->search_folders);
  return folders;
}

Strings disassemblers_for(const LinkLine& line) {
  Strings programs;
  // x86_64-conda-linux-gnu-ld has x86_64-conda-linux-gnu-objdump beside it.
  std::string name = base_name(line.program);
  if (size_t prefix = name.rfind("-ld"); prefix != name.npos || name.starts_with("ld"))
    programs.push_back(join_path(dir_name(line.program), name.substr(0, prefix + 1) + "objdump"));
  return with_words(programs, {"objdump", "llvm-objdump"});
}

}  // namespace ldproof
