#include "tenant.hpp"

#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/compartment.hpp>

#include "graveyard.hpp"
#include "ledger.hpp"

namespace isoctx::hooks {

Tenant::~Tenant() {
  detail::clean_up("release what a context's code made", [this] {
    runtime_states_.finalise(domain_.get());
    for (const Resource& resource : ledger().remove_all(domain_)) resource.release(domain_);
  });
}

void Tenant::settle() {
  domain_.synchronize();
  inheritance_.settle();
}

std::vector<Resource> Tenant::bury_holdings() {
  const Activation active{domain_};
  auto holdings = ledger().remove_all(domain_);
  for (const Resource& resource : holdings) graveyard().bury(domain_, resource);
  return holdings;
}

std::vector<Resource> Tenant::bury_code() {
  const Activation active{domain_};
  runtime_states_.finalise(domain_.get());
  auto globals = instances_.known_globals();
  instances_.clear();
  if (!globals.empty()) graveyard().bury_globals(domain_, {domain_.device().ordinal, virtual_gpu}, globals);
  return globals;
}

void Tenant::reset() {
  const Activation active{domain_};
  settle();
  bury_code();
  bury_holdings();
  virtual_peers = 0;
  domain_.compartment()->drop_copies();
}

}  // namespace isoctx::hooks
