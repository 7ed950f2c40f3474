#include "tenant.hpp"

#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/compartment.hpp>

#include "ledger.hpp"

namespace isoctx::hooks {

Tenant::~Tenant() {
  detail::clean_up("release what a context's code made", [this] { release_holdings(); });
}

void Tenant::release_holdings() {
  runtime_states_.finalise(domain_.get());
  for (const Resource& resource : ledger().remove_all(domain_)) resource.release(domain_);
}

void Tenant::reset() {
  const Activation active{domain_};
  domain_.synchronize();
  inheritance_.settle();
  release_holdings();
  instances_.clear();
  domain_.compartment()->drop_copies();
}

}  // namespace isoctx::hooks
