#pragma once

#include <cuda.h>

#include <mutex>
#include <vector>

namespace isoctx::hooks {

/// What each copy of the CUDA runtime in the process keeps for one domain. Thread-safe.
///
/// A runtime caches the addresses of functions and globals for each context, in a store that the driver lends
/// it through cuGetExportTable. With a store of its own, a domain that passes for the primary context still
/// looks like another context to it. NVIDIA does not document that table; the tests of the hooks check it
/// with both supported runtimes.
class RuntimeStates {
 public:
  using Finaliser = void (*)(CUcontext context, void* runtime, void* state);

  RuntimeStates();
  ~RuntimeStates();
  RuntimeStates(const RuntimeStates&) = delete;
  RuntimeStates& operator=(const RuntimeStates&) = delete;

  void add(void* runtime, void* state, Finaliser finalise);
  [[nodiscard]] void* find(const void* runtime);
  /// Tells each runtime that its context has ended.
  void finalise(CUcontext context);

  /// Drops the states of a runtime that is shutting down, in every domain.
  static void remove_everywhere(const void* runtime);

 private:
  struct State {
    void* runtime;
    void* state;
    Finaliser finalise;
  };

  std::mutex mutex_;
  std::vector<State> states_;
};

/// What to give the program in place of `table`, which the driver exports under `id`.
[[nodiscard]] const void* substitute_export_table(const CUuuid& id, const void* table, const void* caller);

}  // namespace isoctx::hooks
