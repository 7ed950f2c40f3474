#pragma once

#include <array>
#include <csignal>
#include <optional>

namespace isoctx::tools {

/// A signal that would end this process takes effect at the end of the scope, whichever thread it reaches.
/// A process has one at a time.
class DeferredSignals {
 public:
  DeferredSignals();
  ~DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

  /// Puts the earlier handling back. Safe after a fork.
  void restore() const;

  [[nodiscard]] static bool pending();
  /// Waits for a signal or for wake(), and returns false if the time ran out first.
  [[nodiscard]] static bool wait(std::optional<double> timeout_seconds);
  static void wake();

 private:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};

  std::array<struct sigaction, signals.size()> previous_{};
};

}  // namespace isoctx::tools
