#pragma once

#include <cuda.h>

#include <compare>
#include <isoctx/domain.hpp>
#include <isoctx/model.hpp>
#include <map>
#include <memory>

namespace isoctx::hooks {

/// A device as the program sees it.
struct Place {
  int device;
  int virtual_gpu;

  friend auto operator<=>(const Place&, const Place&) = default;
};

/// The domains that an isolated thread has in place of the primary contexts. They end with the thread.
class Residence {
 public:
  /// Null unless the calling thread is isolated, as all are under `isoctx run`.
  [[nodiscard]] static Residence* of_this_thread();
  /// The same, but null too until the thread has needed it.
  [[nodiscard]] static Residence* established() noexcept;
  /// Isolates the calling thread, unless it is already.
  static Residence& establish(Model model, const Settings& settings);

  /// Made on first use.
  [[nodiscard]] Domain& domain_on(int device);
  /// The domain that `context` stands for, or null.
  [[nodiscard]] Domain* domain_in(CUcontext context) const;
  /// Waits for the thread's work on other real devices, and says whether it uses any.
  bool synchronize_devices_but(const Domain& current) const;
  /// Does what cudaDeviceReset does, to this thread's domain alone.
  void reset(int device);

  int virtual_gpu = 0;  ///< The one that cudaSetDevice last chose.

 private:
  Residence(Model model, const Settings& settings) : model_{model}, settings_{settings} {}
  static void end(void* residence);

  Model model_;
  Settings settings_;
  bool ending_ = false;
  std::map<Place, std::shared_ptr<Domain>> domains_;
};

/// Call this after a runtime has started. Once `exit` begins, and before that runtime shuts down, threads
/// that end leave their domains alone.
void watch_for_exit();

}  // namespace isoctx::hooks
