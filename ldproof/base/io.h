// Reading and writing whole files and streams. Each failure is an InputError that names the file.
#pragma once

#include <string>
#include <string_view>

namespace ldproof {

// Closes a descriptor at the end of a scope.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// "`path`: No such file or directory".
[[noreturn]] void throw_system_error(const std::string& path, int error);

// Reads to the end, for pipes and /proc. Throws InputError past `limit` bytes.
std::string read_descriptor(int descriptor, const std::string& name, size_t limit = size_t{1} << 30);
// A file or pipe that the user named; "-" is standard input.
Descriptor open_input(const std::string& path);
std::string read_input(const std::string& path);
// The same through decode_lines().
std::string read_text_input(const std::string& path);
void write_descriptor(int descriptor, std::string_view content, const std::string& name);
// Replaces the file in one step, so that a failure leaves the earlier one whole.
void write_atomically(const std::string& path, std::string_view content);

}  // namespace ldproof
