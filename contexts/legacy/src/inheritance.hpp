#pragma once

#include <cuda.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <isoctx/domain.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "libraries.hpp"
#include "residence.hpp"

namespace isoctx::hooks {

/// Relates a thread's device globals to those of the main thread: it copies the ones that `--inherit` names,
/// and reports any other that main has set and the thread never received.
/// Does nothing before join(). Thread-safe; calls but the settling ones need the domain current.
class Inheritance {
 public:
  explicit Inheritance(Domain& domain) : domain_{domain} {}

  void join(Place place, bool as_main);

  /// The domain is about to use `library`.
  void admit(const std::shared_ptr<Library>& library);
  /// The program has asked for a variable's address.
  void note_lookup(const std::shared_ptr<Library>& library, const char* name, CUdeviceptr address);
  /// The program has queued a copy or fill to this address.
  void note_write(CUdeviceptr address);

  /// Takes what main has written since. It costs one comparison if that is nothing.
  void catch_up();

  /// Reports, and forgets the variables, which are about to end.
  void settle();
  /// Reports for every thread, as the process ends.
  static void settle_all();

 private:
  struct Family;
  struct Variable {
    std::weak_ptr<Library> library;
    std::string name;
    CUdeviceptr address;
    std::size_t bytes;
    std::optional<std::size_t>
        baseline{};             ///< The digest of main's first value, or of a worker's inherited one.
    std::uint64_t edition = 0;  ///< Of main's last write, or of the one that a worker has.
    bool inherited = false;
    bool written = false;
  };

  Variable* track(const std::shared_ptr<Library>& library, const std::string& name);
  /// Calls `visit(mains, own)` for each of main's variables in a library that this domain uses.
  void compare_with(Domain& main, const auto& visit);
  void inherit();
  void report();
  void report_unlisted(Inheritance& mains);

  Domain& domain_;
  Family* family_ = nullptr;
  bool is_main_ = false;
  std::atomic<std::uint64_t> edition_seen_ = 0;
  std::mutex mutex_;
  std::set<std::weak_ptr<Library>, std::owner_less<>> libraries_;
  std::vector<std::weak_ptr<Library>> unlisted_;  ///< Those of main whose variables cannot be listed.
  std::map<CUdeviceptr, Variable> variables_;
};

}  // namespace isoctx::hooks
