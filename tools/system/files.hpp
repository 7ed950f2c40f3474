#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isoctx::tools {

/// Throws InvalidArgument if the file cannot be read or is longer than `max_bytes`.
[[nodiscard]] std::string read_file(const std::string& path, std::size_t max_bytes);

/// Throws InvalidArgument if write_whole could not make this file. For use before long work.
void require_writable(const std::string& path);

[[nodiscard]] bool is_standard_output(const std::string& path);

/// Whether write_whole to `output` would replace the file `other`. Either may be empty, and `other` any text.
[[nodiscard]] bool would_replace(const std::string& output, const std::string& other);

/// Replaces the file in one step: after a failure or Ctrl-C it is as it was. A device or pipe is written to.
void write_whole(const std::string& path, std::string_view text);

/// The program or library at `relative` from the folder of the running executable: "isoctx", "../lib/x.so".
[[nodiscard]] std::string beside_executable(std::string_view relative);

/// The file that execvp would run for `name`. Throws InvalidArgument if there is none.
[[nodiscard]] std::string find_program(const std::string& name);

/// Whatever may be a file that a command line reads: the program, its arguments and their values, and
/// standard input.
[[nodiscard]] std::vector<std::string> files_of(std::vector<std::string> program);

/// An unnamed temporary file that takes a child's output, however much that is.
class Capture {
 public:
  Capture();
  /// This process's standard input, with a position of its own, if it is a file and so can be read again.
  [[nodiscard]] static std::optional<Capture> standard_input();

  [[nodiscard]] int descriptor() const noexcept;
  /// The contents, or their end if they are longer than `max_bytes`.
  [[nodiscard]] std::string text(std::size_t max_bytes = std::string::npos) const;
  /// The last line that is not empty.
  [[nodiscard]] std::string last_line() const;

 private:
  explicit Capture(std::shared_ptr<std::FILE> file) : file_{std::move(file)} {}

  std::shared_ptr<std::FILE> file_;
};

}  // namespace isoctx::tools
