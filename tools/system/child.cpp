#include "system/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <isoctx/error.hpp>
#include <mutex>
#include <thread>

#include "system/stopwatch.hpp"

namespace isoctx::tools {
namespace {

std::atomic<pid_t> running_group{0};

extern "C" void end_group_and_self(int signal) {
  if (const pid_t group = running_group; group != 0) {
    kill(-group, SIGKILL);
    waitpid(group, nullptr, 0);
  }
  std::raise(signal);  // The handler has been reset.
}

/// While it lives, a signal that ends this process first ends `running_group`.
class SignalRelay {
 public:
  SignalRelay() {
    struct sigaction relay{};
    relay.sa_handler = end_group_and_self;
    relay.sa_flags = static_cast<int>(SA_RESETHAND);
    for (std::size_t i = 0; i < signals.size(); ++i) {
      sigaction(signals[i], nullptr, &previous_[i]);
      if (previous_[i].sa_handler == SIG_DFL) sigaction(signals[i], &relay, nullptr);  // Not under nohup.
    }
  }
  ~SignalRelay() {
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &previous_[i], nullptr);
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;

 private:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

  std::array<struct sigaction, signals.size()> previous_{};
};

/// Calls only what is safe after a fork from a process with several threads.
void become_child(pid_t parent, const Exit& exit, const ChildOptions& options) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  dup2(options.input ? options.input->descriptor() : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  lseek(STDIN_FILENO, 0, SEEK_SET);
  dup2(exit.output.descriptor(), STDOUT_FILENO);
  dup2(exit.errors.descriptor(), STDERR_FILENO);
}

/// Waits for the child's end, and says whether the time limit brought it. Leaves the child to be reaped, so
/// that the number of its group cannot pass to another.
bool await_end(pid_t child, std::optional<double> timeout_seconds) {
  bool timed_out = false;
  std::jthread watchdog;
  if (timeout_seconds) {
    watchdog = std::jthread{[&](const std::stop_token& ended) {
      std::mutex mutex;
      std::unique_lock lock{mutex};
      std::condition_variable_any{}.wait_for(lock, ended, std::chrono::duration<double>{*timeout_seconds},
                                             [] { return false; });
      timed_out = !ended.stop_requested();
      if (timed_out) kill(child, SIGKILL);
    }};
  }
  siginfo_t info{};
  while (waitid(P_PID, child, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
  watchdog = {};
  return timed_out && info.si_code == CLD_KILLED;
}

Exit run_child(const std::function<int()>& body, const ChildOptions& options) {
  Exit exit;
  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the status would be lost.
  const SignalRelay relay;
  const pid_t parent = getpid();
  const Stopwatch watch;
  const pid_t child = fork();
  if (child < 0) throw Error{std::string{"cannot start a process: "} + std::strerror(errno)};
  if (child == 0) {
    become_child(parent, exit, options);
    _exit(body());
  }
  setpgid(child, child);
  running_group = child;
  exit.timed_out = await_end(child, options.timeout_seconds);
  exit.seconds = watch.seconds();
  kill(-child, SIGKILL);
  running_group = 0;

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
  std::string text = signal != 0
                         ? std::string{"killed by SIG"} + (signal < SIGRTMIN ? sigabbrev_np(signal) : "RT")
                         : "exit status " + std::to_string(status);
  if (const std::string last = errors.last_line(); !last.empty()) text += ": " + last;
  return text;
}

Exit run_program(const std::vector<std::string>& arguments, const ChildOptions& options) {
  const std::string file = find_program(arguments.at(0));
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = const_cast<char*>(arguments[i].c_str());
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
