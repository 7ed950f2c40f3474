#pragma once

#include <cuda.h>

#include <isoctx/detail/image.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/detail/stream_order.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace isoctx {
class Domain;
}

namespace isoctx::detail {

/// What gives a domain its own globals and default stream inside a CUcontext that others use too.
/// Thread-safe; calls, the constructor and the destructor need the context current.
class Compartment {
 public:
  /// `partition` may be null.
  Compartment(Neighbourhood& neighbourhood, std::shared_ptr<Partition> partition);
  ~Compartment();
  Compartment(const Compartment&) = delete;
  Compartment& operator=(const Compartment&) = delete;

  [[nodiscard]] StreamOrder& streams() noexcept { return streams_; }

  /// This compartment's load of `image`, made on first use.
  [[nodiscard]] CUlibrary copy_of(const std::shared_ptr<const Image>& image);

  /// Lets go of every load, so that globals start afresh. Their kernels must have ended.
  void drop_copies();
  /// The same, but leaves their release to the caller.
  [[nodiscard]] std::vector<Remains> take_copies();

 private:
  Neighbourhood& neighbourhood_;
  StreamOrder streams_;
  std::mutex mutex_;
  std::map<std::weak_ptr<const Image>, CUlibrary, std::owner_less<>> copies_;
};

/// The load of `image` that `domain` runs. Needs the domain current.
[[nodiscard]] CUlibrary library_in(const Domain& domain, const std::shared_ptr<const Image>& image);

/// Null for a domain that leaves its streams to the driver.
[[nodiscard]] StreamOrder* stream_order(const Domain& domain) noexcept;

}  // namespace isoctx::detail
