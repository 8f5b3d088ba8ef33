#include "inspect/candidates.h"

#include <fmt/core.h>

#include <chrono>
#include <csignal>

#include "base/error.h"
#include "base/io.h"
#include "base/json_cursor.h"
#include "observe/command.h"
#include "report/secrets.h"

namespace ldproof {
namespace {

constexpr std::chrono::minutes kLongestCall(20);
constexpr int kCommandNotFound = 127;

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

// pip also ends with "No matching distribution" when it reaches no index, so the network comes first.
InstallerAnswer read_failure(const std::string& tool, const Outcome& outcome, const std::string& text) {
  auto unanswered = [&](const std::string& what) {
    return InstallerAnswer{InstallerAnswer::kUnanswered, fmt::format("`{}` {}", tool, what)};
  };
  if (outcome.status == kCommandNotFound || contains(text, "No module named pip"))
    return unanswered("is not installed");
  if (outcome.signal) return unanswered("was stopped");
  if (mentions_any(text, {"NewConnectionError", "ConnectTimeoutError", "ReadTimeoutError", "ProxyError",
                          "SSLError", "Failed to fetch", "error sending request", "network was disabled",
                          "connectivity is disabled", "CondaHTTPError", "Download error"}))
    return unanswered("is offline or cannot reach its index");
  if (mentions_any(
          text, {"No solution found", "ResolutionImpossible", "No matching distribution", "solver_problems",
                 "Could not solve", "PackagesNotFoundError", "UnsatisfiableError"}))
    return {InstallerAnswer::kNoCandidate,
            fmt::format("`{}` finds no such release that is ready built", tool)};
  auto lines = words(text, "\r\n");
  return unanswered("failed" + (lines.empty() ? "" : ": " + mask_log_line(trim(lines.back()))));
}

struct InstallerRun {
  InstallerAnswer answer;
  std::string output, errors;
};

InstallerRun run_installer(const InstallerCall& call, const std::string& folder) {
  Strings command = {"/bin/sh", "-c", R"(exec "$@" >"$0/output" 2>"$0/errors")", folder};
  for (std::string& word : installer_words(call, Questions::kNone)) command.push_back(std::move(word));
  auto deadline = std::chrono::steady_clock::now() + kLongestCall;
  auto stop_when_late = [&](int job) {
    return std::chrono::steady_clock::now() < deadline || kill(job, SIGKILL) != 0;
  };
  Outcome outcome = attend_command(
      command, {"PYTHONDONTWRITEBYTECODE=1", "NO_COLOR=1", "TMPDIR=" + folder, "PIP_NO_INPUT=1"}, true,
      {.on_tick = stop_when_late});
  unblock_signals();
  if (outcome.exec_error) throw_system_error(command[0], outcome.exec_error);
  InstallerRun run{{}, read_input(folder + "/output"), read_input(folder + "/errors")};
  std::string tool = call.tool == InstallerCall::kPip ? "pip" : call.program[0];
  if (outcome.status) run.answer = read_failure(tool, outcome, run.output + run.errors);
  return run;
}

// A project's tool would change its lock file, so the tool beneath it is asked.
void leave_project(InstallerCall& call) {
  if (call.project && call.project->tool == Project::kUv)
    call.place.insert(call.place.end(), {"--project", call.project->folder});
  call.project.reset();
}

// " + name==1.0" and " - name==0.9".
void read_uv_answer(const std::string& text, InstallerAnswer& answer) {
  for (std::string_view line : words(text, "\r\n")) {
    auto parts = words(line, " =");
    if (parts.size() < 3 || !contains(line, "==")) continue;
    if (parts[0] == "+" || parts[0] == "~")
      answer.added.push_back({std::string(parts[1]), std::string(parts[2])});
    if (parts[0] == "-") answer.removed.emplace_back(parts[1]);
  }
}

// pip keeps these fields under "metadata", and conda's tools beside the others.
Release read_release(JsonCursor& cursor) {
  Release release;
  cursor.members([&](std::string_view key) {
    if (key == "metadata") {
      release = read_release(cursor);
    } else if (key == "name") {
      release.name = cursor.string();
    } else if (key == "version") {
      release.version = cursor.string();
    } else if (key == "build_string") {
      release.build = cursor.string();
    } else {
      cursor.skip();
    }
  });
  return release;
}

void read_json_answer(JsonCursor& cursor, InstallerAnswer& answer) {
  cursor.members([&](std::string_view key) {
    if (key == "actions") {
      read_json_answer(cursor, answer);
    } else if (key == "install" || key == "LINK") {
      cursor.items([&] { answer.added.push_back(read_release(cursor)); });
    } else if (key == "UNLINK") {
      cursor.items([&] { answer.removed.push_back(read_release(cursor).name); });
    } else {
      cursor.skip();
    }
  });
}

}  // namespace

std::string pin_of(const InstallerCall& call, const Release& release) {
  if (call.takes_wheels()) return release.name + "==" + release.version;
  return release.name + "=" + release.version + "=" + release.build;
}

InstallerAnswer ask_for_releases(InstallerCall call, const std::string& folder) {
  leave_project(call);
  std::string report = folder + "/output";
  Strings& options = call.install_options;
  options.emplace_back("--dry-run");
  options.emplace_back(call.takes_wheels() ? "--only-binary=:all:" : "--json");
  if (call.tool == InstallerCall::kPip)
    options.insert(options.end(), {"--report", report = folder + "/report"});
  InstallerRun run = run_installer(call, folder);
  if (run.answer.kind != InstallerAnswer::kDone) return run.answer;
  try {
    if (call.tool == InstallerCall::kUv) {
      read_uv_answer(run.errors, run.answer);
    } else {
      std::string text = read_input(report);
      JsonCursor cursor(text, report);
      read_json_answer(cursor, run.answer);
    }
  } catch (const FileError& error) {
    return {InstallerAnswer::kUnanswered, "the installer's answer cannot be read: " + error.cause()};
  }
  if (run.answer.added.empty()) return {InstallerAnswer::kNoCandidate, "the installer would change nothing"};
  return run.answer;
}

InstallerAnswer fetch_releases(InstallerCall call, const std::vector<Release>& releases,
                               const std::string& folder) {
  leave_project(call);
  call.specifications.clear();
  for (const Release& release : releases) call.specifications.push_back(pin_of(call, release));
  call.verb = InstallerCall::kInstall;
  call.install_options = {"--no-deps", "--only-binary=:all:", "--target", folder + "/files"};
  if (call.tool == InstallerCall::kPip)
    call.install_options.insert(call.install_options.end(), {"--no-compile", "--no-user"});
  if (!call.place.empty() && call.place[0] == "--target") call.place.clear();
  if (call.tool == InstallerCall::kConda) {
    call.verb = InstallerCall::kCreate;
    call.place = {"-p", folder + "/files"};
    call.install_options = {"--no-deps"};
  }
  return run_installer(call, folder).answer;
}

}  // namespace ldproof
