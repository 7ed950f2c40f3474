#include "system/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <isoctx/error.hpp>
#include <thread>

#include "system/signals.hpp"
#include "system/stopwatch.hpp"

namespace isoctx::tools {
namespace {

/// 0 unless `folder` is that of a process in /proc.
pid_t parent_of(const std::filesystem::path& folder) {
  std::string stat;  // "number (name) state parent ..."
  std::getline(std::ifstream{folder / "stat"}, stat);
  const std::size_t name_end = stat.rfind(')');
  return name_end == std::string::npos ? 0 : std::atoi(stat.c_str() + name_end + 3);
}

/// Stops each process before it looks for its children, so that none is born unseen.
void kill_descendants(pid_t process) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc", unreadable}) {
    const pid_t other = std::atoi(entry.path().filename().c_str());
    if (other > 0 && parent_of(entry) == process) {
      kill(other, SIGSTOP);
      kill_descendants(other);
      kill(other, SIGKILL);
    }
  }
}

std::vector<char*> argv_of(const std::vector<std::string>& arguments) {
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = const_cast<char*>(arguments[i].c_str());
  return argv;
}

/// Calls only what is safe after a fork from a process with several threads.
void become_child(pid_t parent, const Exit& exit, const ChildOptions& options) {
  setsid();  // In the background of a terminal, touching that would stop it for good.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  dup2(options.input ? options.input->descriptor() : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  lseek(STDIN_FILENO, 0, SEEK_SET);
  dup2(options.keeps_output ? exit.output.descriptor() : open("/dev/null", O_WRONLY | O_CLOEXEC),
       STDOUT_FILENO);
  dup2(exit.errors.descriptor(), STDERR_FILENO);
}

Exit run_child(const std::function<int()>& body, const ChildOptions& options) {
  Exit exit;
  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);     // If it were ignored, the status would be lost.
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // The child's orphans then stay among our descendants.
  const DeferredSignals deferred;
  const pid_t parent = getpid();
  const Stopwatch watch;
  const pid_t child = fork();
  if (child < 0) throw Error{std::string{"cannot start a process: "} + std::strerror(errno)};
  if (child == 0) {
    deferred.restore();
    become_child(parent, exit, options);
    _exit(body());
  }

  // The child is reaped last, so that its number cannot pass to another process while it may be killed.
  std::jthread watchdog{[&] {
    exit.timed_out = !DeferredSignals::wait(options.timeout_seconds);
    if (exit.timed_out || DeferredSignals::pending()) kill_descendants(parent);
  }};
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
  exit.seconds = watch.seconds();
  DeferredSignals::wake();
  watchdog.join();
  exit.timed_out = exit.timed_out && info.si_code == CLD_KILLED;
  kill(-child, SIGKILL);

  int status = 0;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  exit.status = exit.signal != 0 ? 128 + exit.signal : WEXITSTATUS(status);
  for (const timeval& part : {usage.ru_utime, usage.ru_stime}) {
    exit.cpu_seconds += static_cast<double>(part.tv_sec) + 1e-6 * static_cast<double>(part.tv_usec);
  }
  return exit;
}

}  // namespace

std::string Exit::describe() const {
  if (timed_out) return "timed out";
  const std::string last = errors.last_line();
  return describe_ending(status, signal) + (last.empty() ? "" : ": " + last);
}

std::string describe_ending(int status, int signal) {
  if (signal == 0) return "exit status " + std::to_string(status);
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string{"killed by SIG"} + name : "killed by signal " + std::to_string(signal);
}

void become(const std::vector<std::string>& arguments) {
  execvp(arguments.front().c_str(), argv_of(arguments).data());
  throw InvalidArgument{"cannot run " + arguments.front() + ": " + std::strerror(errno)};
}

std::string command_line(const std::vector<std::string>& arguments) {
  std::string line;
  for (const std::string& word : arguments) {
    const bool plain =
        !word.empty() && word.find_first_of(" \t\n\"'\\$`&|;<>()*?[]#~!{}") == std::string::npos;
    line += line.empty() ? "" : " ";
    line += plain ? "" : "'";
    for (const char letter : word) line += letter == '\'' ? R"('\'')" : std::string{letter};
    line += plain ? "" : "'";
  }
  return line;
}

Exit run_program(const std::vector<std::string>& arguments, const ChildOptions& options) {
  const std::string file = find_program(arguments.at(0));
  const std::vector<char*> argv = argv_of(arguments);
  return run_child(
      [&] {
        execvp(file.c_str(), argv.data());
        return 126;
      },
      options);
}

Exit run_forked(const std::function<std::string()>& function, const ChildOptions& options) {
  return run_child(
      [&]() noexcept {
        try {
          std::fputs(function().c_str(), stdout);
          return std::fflush(stdout) == 0 ? 0 : 1;
        } catch (const std::exception& error) {
          std::fputs(error.what(), stderr);
          return 1;
        }
      },
      options);
}

}  // namespace isoctx::tools
