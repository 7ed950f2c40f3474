#include "support/process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <iomanip>
#include <sstream>
#include <system_error>

namespace isoctx::test {

std::filesystem::path program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

Outcome shell(const std::string& command) {
  std::ostringstream script;
  script << "exec 2>&1; PATH=" << program_folder() << ":$PATH; " << command << "\nexit $?";
  std::FILE* pipe = popen(script.str().c_str(), "r");
  if (pipe == nullptr) throw std::system_error{errno, std::generic_category(), "popen"};
  std::string output;
  for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  const int status = pclose(pipe);
  return {WEXITSTATUS(status), output};
}

bool holds_after_fork(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    [&]() noexcept { _exit(claim() ? 0 : 1); }();  // An exception must not lead back into the tests.
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace isoctx::test
