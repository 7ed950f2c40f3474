#include "ledger.hpp"
#include "residence.hpp"
#include "run_options.hpp"
#include "tenant.hpp"
#include "virtual_gpus/selection.hpp"

namespace isoctx::virtual_gpus {

int count() { return hooks::run_options().gpus; }

int& selected() { return hooks::Residence::of_this_thread()->virtual_gpu; }

bool exchange_peer_access(int peer, bool open) {
  auto& peers = hooks::Tenant::of(hooks::Residence::of_this_thread()->domain_on(0)).virtual_peers;
  const std::uint64_t bit = std::uint64_t{1} << peer;
  return ((open ? peers.fetch_or(bit) : peers.fetch_and(~bit)) & bit) != 0;
}

std::optional<int> home_of(const void* handle_or_memory) {
  const auto holding = hooks::ledger().find(handle_or_memory);
  const auto owner = holding ? holding->owner.lock() : nullptr;
  return owner ? std::optional{hooks::Tenant::of(*owner).virtual_gpu} : std::nullopt;
}

}  // namespace isoctx::virtual_gpus
