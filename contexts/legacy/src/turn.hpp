#pragma once

#include <cuda.h>

#include <isoctx/detail/stream_order.hpp>
#include <memory>
#include <optional>
#include <string_view>

#include "tenant.hpp"

namespace isoctx::hooks {

/// A call's turn on a stream, with the default stream of the caller's domain and of the stream's.
class [[nodiscard]] Turn {
 public:
  Turn(Tenant& tenant, CUstream spelt_out);

  [[nodiscard]] CUstream stream() const noexcept { return callers_->stream(); }

 private:
  std::shared_ptr<Domain> owner_;
  std::optional<detail::StreamOrder::Turn> owners_;
  std::optional<detail::StreamOrder::Turn> callers_;
};

/// Stops the program if `owner` is another isolated thread on the same GPU. The driver takes work for such a
/// thread's stream, but the caller's waits would not cover it.
void require_same_context(Tenant& tenant, Domain& owner, std::string_view noun);

}  // namespace isoctx::hooks
