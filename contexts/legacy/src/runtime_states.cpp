#include "runtime_states.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <isoctx/detail/immortal.hpp>
#include <set>
#include <utility>

#include "interpose/lookup.hpp"
#include "interpose/objects.hpp"
#include "interpose/stop.hpp"
#include "residence.hpp"
#include "routing.hpp"
#include "run_options.hpp"
#include "tenant.hpp"

namespace isoctx::hooks {
namespace {

/// The driver's store of one value for each context and key. A null context means the current one.
struct StoreTable {
  CUresult (*put)(CUcontext context, void* key, void* value, RuntimeStates::Finaliser finalise);
  CUresult (*remove)(CUcontext context, void* key);
  CUresult (*get)(void** value, CUcontext context, void* key);
  std::array<void*, 5> rest;
};

constexpr std::array<unsigned char, sizeof(CUuuid)> store_id{0xc6, 0x93, 0x33, 0x6e, 0x11, 0x21, 0xdf, 0x11,
                                                             0xa8, 0xc3, 0x68, 0xf3, 0x55, 0xd8, 0x95, 0x93};
const StoreTable* drivers_store = nullptr;

struct AllStates {
  std::mutex mutex;
  std::set<RuntimeStates*> members;
  std::set<const void*> runtimes;
};

bool is_new(const void* runtime) {
  auto& all = detail::immortal<AllStates>();
  const std::scoped_lock lock{all.mutex};
  return all.runtimes.insert(runtime).second;
}

RuntimeStates* states_of(CUcontext context) {
  Tenant* tenant = current_tenant();
  if (tenant == nullptr || !tenant->is_named_by(context)) return nullptr;
  const bool looks_primary = tenant->domain().compartment() != nullptr || tenant->stands_for != nullptr;
  return looks_primary ? &tenant->runtime_states() : nullptr;
}

CUresult put_state(CUcontext context, void* runtime, void* state,
                   RuntimeStates::Finaliser finalise) noexcept {
  if (is_new(runtime)) watch_for_exit();
  RuntimeStates* states = states_of(context);
  if (states == nullptr) return drivers_store->put(context, runtime, state, finalise);
  states->add(runtime, state, finalise);
  return CUDA_SUCCESS;
}

/// A runtime drops the states that it has put with us only as it shuts down.
CUresult remove_state(CUcontext context, void* runtime) noexcept {
  const CUresult status = drivers_store->remove(context, runtime);
  if (status != CUDA_SUCCESS) RuntimeStates::remove_everywhere(runtime);
  return status;
}

CUresult get_state(void** state, CUcontext context, void* runtime) noexcept {
  RuntimeStates* states = states_of(context);
  if (states == nullptr) return drivers_store->get(state, context, runtime);
  *state = states->find(runtime);
  // The driver has nothing under our key, and says so in its own way.
  return *state != nullptr ? CUDA_SUCCESS : drivers_store->get(state, context, states);
}

void require_supported_runtime(const void* runtime) {
  const std::string_view file = object_at(runtime).file_name();
  const std::string_view user = file.empty() ? "the program" : file;
  if (!uses_modern_lookup(runtime)) {
    stop(
        fmt::format("{} has a CUDA runtime older than 12, which the hooks cannot serve; rebuild it with CUDA "
                    "12.6 or 13 (isoctx::old_source helps)",
                    user));
  }
  if (run_options().gpus > 0 && !file.starts_with("libcudart")) {
    stop(fmt::format(
        "virtual GPUs need the shared CUDA runtime, and {} has the static one; link it again with "
        "nvcc -cudart shared, or in CMake with isoctx::virtual_gpus",
        user));
  }
}

}  // namespace

RuntimeStates::RuntimeStates() {
  auto& [mutex, members, runtimes] = detail::immortal<AllStates>();
  const std::scoped_lock lock{mutex};
  members.insert(this);
}

RuntimeStates::~RuntimeStates() {
  auto& [mutex, members, runtimes] = detail::immortal<AllStates>();
  const std::scoped_lock lock{mutex};
  members.erase(this);
}

void RuntimeStates::add(void* runtime, void* state, Finaliser finaliser) {
  const std::scoped_lock lock{mutex_};
  states_.push_back({runtime, state, finaliser});
}

void* RuntimeStates::find(const void* runtime) {
  const std::scoped_lock lock{mutex_};
  const auto found = std::ranges::find(states_, runtime, &State::runtime);
  return found != states_.end() ? found->state : nullptr;
}

void RuntimeStates::finalise(CUcontext context) {
  std::unique_lock lock{mutex_};
  const auto ended = std::exchange(states_, {});
  lock.unlock();
  const Unhooked unhooked;
  for (const State& entry : ended) {
    const bool loaded = object_at(reinterpret_cast<void*>(entry.finalise)).start != nullptr;
    if (loaded) entry.finalise(context, entry.runtime, entry.state);
  }
}

void RuntimeStates::remove_everywhere(const void* runtime) {
  auto& [mutex, members, runtimes] = detail::immortal<AllStates>();
  const std::scoped_lock lock{mutex};
  runtimes.erase(runtime);
  for (RuntimeStates* member : members) {
    const std::scoped_lock member_lock{member->mutex_};
    std::erase_if(member->states_, [&](const State& entry) { return entry.runtime == runtime; });
  }
}

const void* substitute_export_table(const CUuuid& id, const void* table, const void* caller) {
  if (std::memcmp(&id, store_id.data(), sizeof id) != 0 || object_at(caller).is_vendor()) return table;
  require_supported_runtime(caller);
  static const StoreTable ours = [table] {
    drivers_store = static_cast<const StoreTable*>(table);
    return StoreTable{put_state, remove_state, get_state, drivers_store->rest};
  }();
  return &ours;
}

}  // namespace isoctx::hooks
