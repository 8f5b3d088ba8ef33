// Note [Mapped files]
// An answer needs a few scattered pages of files that reach gigabytes, so files are mapped, not copied.
// Touching a page that a shrinking file has lost raises SIGBUS. The handler puts zeros there, which the
// checked readers survive, and throw_if_a_file_shrank() then withholds the answer.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace ldproof {

// Under a limit on address space.
class NoRoomToMap : public FileError {
 public:
  using FileError::FileError;
};

class MappedFile {
 public:
  // Maps an open regular file; the descriptor may be closed afterwards. Throws InputError.
  static std::shared_ptr<const MappedFile> map(int descriptor, size_t size, std::string name);
  static std::shared_ptr<const MappedFile> from_memory(std::string content, std::string name);
  // A path of this machine. Throws InputError for anything but a readable regular file.
  static std::shared_ptr<const MappedFile> open(const std::string& path);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::string& name() const { return name_; }
  std::string_view content() const { return content_; }

  // Walks a part of content() in pieces and gives their pages back, so that a long scan stays small in
  // memory. Each piece also holds the next `overlap` bytes. Stops when `visit` returns false.
  void scan(std::string_view part, size_t overlap, const std::function<bool(std::string_view)>& visit) const;

 private:
  explicit MappedFile(std::string name) : name_(std::move(name)) {}

  std::string name_;
  std::string_view content_;
  std::string owned_;
  bool mapped_ = false;
};

void throw_if_a_file_shrank();

}  // namespace ldproof
