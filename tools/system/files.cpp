#include "system/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <isoctx/error.hpp>
#include <sstream>

#include "system/signals.hpp"

namespace isoctx::tools {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string cannot(const char* verb, const std::string& path, int error = errno) {
  return std::string{"cannot "} + verb + " " + path + ": " + std::strerror(error);
}

bool put(const File& file, std::string_view text) {
  return file && std::fwrite(text.data(), 1, text.size(), file.get()) == text.size() &&
         std::fflush(file.get()) == 0;
}

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path.starts_with("/dev/std");
}

/// Where the file is, or will be, once links are followed.
fs::path destination(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) throw InvalidArgument{cannot("write", path, error.value())};
  return target;
}

}  // namespace

std::string read_file(const std::string& path, std::size_t max_bytes) {
  const File file{std::fopen(path.c_str(), "rbe")};
  if (!file) throw InvalidArgument{cannot("read", path)};
  std::string text;
  std::array<char, 1 << 16> block{};
  while (std::feof(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw InvalidArgument{cannot("read", path)};
    if (text.size() > max_bytes) throw InvalidArgument{cannot("read", path, EFBIG)};
  }
  return text;
}

void require_writable(const std::string& path) {
  if (is_stream(path)) return;
  const fs::path target = destination(path);
  if (fs::is_directory(target) || !target.has_filename())
    throw InvalidArgument{cannot("write", path, EISDIR)};
  if (access((target.parent_path() / "").c_str(), W_OK | X_OK) != 0 ||
      (fs::exists(target) && access(target.c_str(), W_OK) != 0))
    throw InvalidArgument{cannot("write", path)};
}

bool is_standard_output(const std::string& path) {
  struct stat named{};
  struct stat ours{};
  return stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &ours) == 0 && named.st_dev == ours.st_dev &&
         named.st_ino == ours.st_ino;
}

bool would_replace(const std::string& output, const std::string& other) {
  if (output.empty() || other.empty() || is_stream(output)) return false;
  std::error_code no_path;
  return destination(output) == fs::weakly_canonical(fs::absolute(other, no_path), no_path);
}

void write_whole(const std::string& path, std::string_view text) {
  if (is_stream(path)) {
    const File stream{std::fopen(path.c_str(), "ae")};
    if (!put(stream, text)) throw Error{cannot("write", path)};
    return;
  }
  const fs::path target = destination(path);
  const fs::path draft = target.parent_path() / (".isoctx-" + std::to_string(getpid()));
  const DeferredSignals deferred;
  const File file{std::fopen(draft.c_str(), "wxe")};
  std::error_code absent;
  if (const auto old = fs::status(target, absent); file && !absent)
    fs::permissions(draft, old.permissions(), absent);
  if (put(file, text) && fsync(fileno(file.get())) == 0 && std::rename(draft.c_str(), target.c_str()) == 0)
    return;
  const std::string message = cannot("write", path);
  if (file) unlink(draft.c_str());
  throw Error{message};
}

std::string beside_executable(std::string_view relative) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / relative).lexically_normal();
}

std::string find_program(const std::string& name) {
  const auto runnable = [](const fs::path& file) {
    return access(file.c_str(), X_OK) == 0 && !fs::is_directory(file);
  };
  if (name.find('/') != std::string::npos) {
    errno = EISDIR;
    if (!runnable(name)) throw InvalidArgument{cannot("run", name)};
    return name;
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders{path != nullptr ? path : "/bin:/usr/bin"};
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (const fs::path file = fs::path{folder.empty() ? "." : folder} / name; runnable(file)) return file;
  }
  throw InvalidArgument{"cannot run " + name + ": it is not on the PATH" +
                        (runnable(name) ? "; write ./" + name : "")};
}

std::vector<std::string> files_of(std::vector<std::string> program) {
  program.front() = find_program(program.front());
  for (std::size_t i = 1, count = program.size(); i < count; ++i) {
    if (const std::size_t equals = program[i].find('='); equals != std::string::npos)
      program.push_back(program[i].substr(equals + 1));
  }
  program.emplace_back("/proc/self/fd/0");
  return program;
}

Capture::Capture() {
  std::error_code error;
  std::string name = fs::temp_directory_path(error) / "isoctx-XXXXXX";
  const int made = error ? -1 : mkostemp(name.data(), O_CLOEXEC);
  File file{made >= 0 ? fdopen(made, "w+") : nullptr};
  if (!file) throw Error{cannot("make", "a temporary file (check TMPDIR)", error ? error.value() : errno)};
  unlink(name.c_str());
  file_ = std::move(file);
}

std::optional<Capture> Capture::standard_input() {
  constexpr const char* path = "/proc/self/fd/0";
  std::error_code closed;
  if (!fs::is_regular_file(path, closed)) return std::nullopt;
  File file{std::fopen(path, "rbe")};
  if (!file) throw InvalidArgument{cannot("read", "standard input")};
  return Capture{std::move(file)};
}

int Capture::descriptor() const noexcept { return fileno(file_.get()); }

std::string Capture::text(std::size_t max_bytes) const {
  const auto size = static_cast<std::size_t>(std::max<off_t>(lseek(descriptor(), 0, SEEK_END), 0));
  std::string end(std::min(size, max_bytes), '\0');
  const auto got = pread(descriptor(), end.data(), end.size(), static_cast<off_t>(size - end.size()));
  if (got < 0) throw Error{cannot("read", "a temporary file")};
  end.resize(got);
  return end;
}

std::string Capture::last_line() const {
  std::string end = text(500);
  end.erase(end.find_last_not_of("\r\n ") + 1);
  return end.substr(end.rfind('\n') + 1);
}

}  // namespace isoctx::tools
