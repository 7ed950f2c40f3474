#include "system/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cmath>
#include <ctime>

namespace isoctx::tools {
namespace {

// A handler may run on any thread, the driver's too, and may do little more than post a semaphore.
sem_t woken;
std::atomic<int> deferred_signal{0};

extern "C" void defer_signal(int signal) {
  deferred_signal = signal;
  sem_post(&woken);
}

}  // namespace

DeferredSignals::DeferredSignals() {
  sem_init(&woken, 0, 0);
  struct sigaction defer{};
  defer.sa_handler = defer_signal;
  defer.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < signals.size(); ++i) {
    sigaction(signals[i], nullptr, &previous_[i]);
    if (previous_[i].sa_handler == SIG_DFL) sigaction(signals[i], &defer, nullptr);  // Not under nohup.
  }
}

DeferredSignals::~DeferredSignals() {
  restore();
  if (const int signal = deferred_signal.exchange(0); signal != 0) std::raise(signal);
}

void DeferredSignals::restore() const {
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &previous_[i], nullptr);
}

bool DeferredSignals::pending() { return deferred_signal != 0; }

bool DeferredSignals::wait(std::optional<double> timeout_seconds) {
  constexpr double never = 1e9;
  timespec deadline{};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  double whole = 0;
  const double fraction =
      std::modf(timeout_seconds.value_or(never) + 1e-9 * static_cast<double>(deadline.tv_nsec), &whole);
  deadline = {deadline.tv_sec + static_cast<std::time_t>(whole), static_cast<long>(1e9 * fraction)};
  return TEMP_FAILURE_RETRY(sem_clockwait(&woken, CLOCK_MONOTONIC, &deadline)) == 0;
}

void DeferredSignals::wake() { sem_post(&woken); }

}  // namespace isoctx::tools
