#include "base/tools.h"

#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/io.h"
#include "base/mapped_file.h"
#include "base/path.h"

namespace ldproof {
namespace {

std::vector<char*> as_c_array(Strings& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void append_expanded(const Strings& arguments, int& files_left, Strings& out) {
  for (const std::string& word : arguments) {
    struct stat status = {};
    if (!word.starts_with('@') || stat(word.c_str() + 1, &status) != 0 || !S_ISREG(status.st_mode)) {
      out.push_back(word);
      continue;
    }
    if (--files_left < 0) throw InputError("the response file `" + word.substr(1) + "` includes itself");
    append_expanded(split_quoted(MappedFile::open(word.substr(1))->content()), files_left, out);
  }
}

}  // namespace

ToolOutput run_tool(const Strings& command, const std::string& temporaries) {
  Strings arguments = command, settings = {"LC_ALL=C"};
  if (!temporaries.empty()) settings.push_back("TMPDIR=" + temporaries);
  for (char** entry = environ; *entry; ++entry) {
    std::string_view setting = *entry;
    if (!setting.starts_with("LC_ALL=") && (temporaries.empty() || !setting.starts_with("TMPDIR=")))
      settings.emplace_back(setting);
  }
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_system_error(command[0], errno);
  Descriptor output(ends[0]);
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDERR_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  std::signal(SIGCHLD, SIG_DFL);  // an inherited SIG_IGN would lose the exit status
  pid_t child = 0;
  int error = posix_spawnp(&child, arguments[0].c_str(), &streams, nullptr, as_c_array(arguments).data(),
                           as_c_array(settings).data());
  posix_spawn_file_actions_destroy(&streams);
  close(ends[1]);
  if (error) return {.text = std::strerror(error)};
  ToolOutput result{.text = read_descriptor(output.get(), command[0])};
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  result.succeeded = status == 0;
  return result;
}

ScratchFolder::~ScratchFolder() {
  auto remove_entry = [](const char* path, const struct stat*, int, FTW*) { return remove(path); };
  if (!path_.empty()) nftw(path_.c_str(), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

std::string ScratchFolder::new_subfolder() {
  for (const char* parent :
       std::initializer_list<const char*>{getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"}) {
    if (!path_.empty() || !parent || parent[0] != '/') continue;
    std::string pattern = join_path(parent, "ldproof-XXXXXX");
    if (mkdtemp(pattern.data())) path_ = pattern;
  }
  if (path_.empty()) throw InputError("no temporary folder is writable; set TMPDIR");
  std::string folder = join_path(path_, std::to_string(++subfolders_));
  if (mkdir(folder.c_str(), 0700) != 0) throw_system_error(folder, errno);
  return folder;
}

Strings split_quoted(std::string_view text) {
  Strings result;
  bool in_word = false;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (!quote && std::isspace(static_cast<unsigned char>(c))) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) result.emplace_back();
    if (c == '\\' && at + 1 < text.size()) {
      result.back() += text[++at];
    } else if (quote ? c == quote : c == '"' || c == '\'') {
      quote = quote ? '\0' : c;
    } else {
      result.back() += c;
    }
  }
  return result;
}

Strings expand_response_files(const Strings& arguments) {
  Strings expanded;
  int files_left = 2000;  // gcc's limit
  append_expanded(arguments, files_left, expanded);
  return expanded;
}

}  // namespace ldproof
