#include "residence.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/models.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/legacy.hpp>
#include <iterator>
#include <mutex>
#include <ranges>
#include <shared_mutex>
#include <utility>

#include "graveyard.hpp"
#include "interpose/lookup.hpp"
#include "interpose/stop.hpp"
#include "ledger.hpp"
#include "primaries.hpp"
#include "routing.hpp"
#include "run_options.hpp"
#include "tenant.hpp"

namespace isoctx::hooks {
namespace {

using detail::current_context;
using detail::driver;

thread_local Residence* this_residence = nullptr;

struct Shutdown {
  std::shared_mutex mutex;  // Shared by threads that are ending.
  std::atomic<bool> begun = false;
};

/// The virtual GPUs of a program whose threads share them.
struct CommonDomains {
  std::mutex mutex;
  std::map<Place, std::shared_ptr<Domain>> by_place;
};

bool on_main_thread() { return gettid() == getpid(); }

std::shared_ptr<Domain> make_domain_at(Place place, Model model, const Settings& settings) {
  auto domain = detail::make_domain({model, place.device, settings});
  Tenant::of(*domain).virtual_gpu = place.virtual_gpu;
  follow_primary_flags(*domain);
  return domain;
}

std::shared_ptr<Domain> common_domain(Place place) {
  auto& [mutex, by_place] = detail::immortal<CommonDomains>();
  const std::scoped_lock lock{mutex};
  auto& domain = by_place[place];
  if (!domain) domain = make_domain_at(place, Model::light, {});
  return domain;
}

void vacate(std::shared_ptr<Domain> domain, bool keep_memory) {
  Tenant& tenant = Tenant::of(*domain);
  tenant.settle();
  if (keep_memory) ledger().keep(domain);
  auto buried = keep_memory ? std::vector<Resource>{} : tenant.bury_holdings();
  std::ranges::copy(tenant.bury_code(), std::back_inserter(buried));
  if (domain->compartment() != nullptr) return;
  domain.reset();
  for (const Resource& resource : buried) graveyard().fence(resource.handle);
}

pthread_key_t residence_key(void (*end)(void*)) {
  static const pthread_key_t key = [end] {
    pthread_key_t made{};
    pthread_key_create(&made, end);
    return made;
  }();
  return key;
}

}  // namespace

Residence* Residence::established() noexcept { return this_residence; }

Residence* Residence::of_this_thread() {
  const RunOptions& options = run_options();
  if (this_residence != nullptr || !options.model) return this_residence;
  return &establish(*options.model, options.settings);
}

Residence& Residence::establish(Model model, const Settings& settings) {
  if (this_residence == nullptr) {
    this_residence = new Residence{model, settings};
    pthread_setspecific(residence_key(end), this_residence);
  }
  return *this_residence;
}

void Residence::end(void* residence) {
  if (on_main_thread()) return;  // After its pthread_exit, the others still inherit from it.
  // Keys' destructors run after those of thread_local objects, and a second round after the program's own
  // keys'.
  if (!std::exchange(static_cast<Residence*>(residence)->ending_, true)) {
    pthread_setspecific(residence_key(end), residence);
    return;
  }
  if (detail::forked()) return;
  auto& [mutex, exiting] = detail::immortal<Shutdown>();
  const std::shared_lock lock{mutex};
  if (exiting) return;

  const Unhooked unhooked;
  const std::unique_ptr<Residence> ended{static_cast<Residence*>(residence)};
  this_residence = nullptr;
  if (ended->domains_.empty() || ended->model_ == Model::shared) return;
  driver().CtxSetCurrent.unchecked(nullptr);
  for (auto& domain : ended->domains_ | std::views::values) {
    detail::clean_up("end a thread's context", [&] { vacate(std::move(domain), run_options().keep_memory); });
  }
}

Domain& Residence::domain_on(int device) {
  const Place place{device, virtual_gpu};
  if (const auto known = domains_.find(place); known != domains_.end()) return *known->second;
  return stop_on_error([&] {
    if (model_ == Model::shared) return std::ref(*(domains_[place] = common_domain(place)));
    Domain& domain = *(domains_[place] = make_domain_at(place, model_, settings_));
    if (run_options().model) Tenant::of(domain).inheritance().join(place, on_main_thread());
    return std::ref(domain);
  });
}

Domain* Residence::domain_in(CUcontext context) const {
  for (const auto& [place, domain] : domains_) {
    if (place.virtual_gpu == virtual_gpu && domain->get() == context) return domain.get();
  }
  return nullptr;
}

bool Residence::synchronize_devices_but(const Domain& current) const {
  bool any = false;
  for (const auto& [place, domain] : domains_) {
    if (place.device != current.device().ordinal) domain->synchronize(), any = true;
  }
  return any;
}

void Residence::reset(int device) {
  if (model_ == Model::shared) return Tenant::of(domain_on(device)).reset();
  const auto known = domains_.find({device, virtual_gpu});
  if (known == domains_.end()) return;
  Domain& domain = *known->second;
  if (domain.compartment() != nullptr) return Tenant::of(domain).reset();

  const Unhooked unhooked;
  if (current_context() == domain.get()) driver().CtxSetCurrent(nullptr);
  vacate(std::move(domains_.extract(known).mapped()), false);
}

void watch_for_exit() {
  std::atexit([] {
    if (detail::forked()) return;
    auto& [mutex, exiting] = detail::immortal<Shutdown>();
    const std::scoped_lock lock{mutex};
    if (!exiting.exchange(true)) Inheritance::settle_all();
  });
}

}  // namespace isoctx::hooks

void isoctx::isolate_this_thread(Model model, const Settings& settings) {
  using hooks::Residence;
  if (model == Model::shared || Residence::of_this_thread() != nullptr) return;
  if (!hooks::hooks_have_taken_hold()) {
    throw Unavailable{"isolating a thread needs the hooks; link isoctx::legacy directly into the executable"};
  }
  const auto& driver = detail::driver();
  Residence::establish(model, settings);
  if (CUcontext current = detail::current_context()) driver.CtxSetCurrent(hooks::own_context(current));
}
