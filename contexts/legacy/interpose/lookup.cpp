// Hands out hooks to code that looks for driver calls by dlsym or cuGetProcAddress.

#include "interpose/lookup.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/immortal.hpp>
#include <mutex>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "interpose/hook.hpp"
#include "interpose/objects.hpp"
#include "interpose/stop.hpp"

using HookBytes = std::array<std::byte, sizeof(isoctx::hooks::Hook)>;
extern "C" [[gnu::visibility("hidden")]] const HookBytes* const __start_isoctx_hooks[];
extern "C" [[gnu::visibility("hidden")]] const HookBytes* const __stop_isoctx_hooks[];

namespace isoctx::hooks {
inline namespace handlers {

using detail::Dlsym;

constexpr std::array forms{Form::legacy, Form::per_thread};
constexpr const char* probe_name = "cuIsoctxProbe";

struct Requests {
  std::mutex mutex;
  std::set<const void*> modern_objects;
  std::set<std::string> unknown_forms;
};

Requests& requests() { return detail::immortal<Requests>(); }

/// The first answer that `answer(hook, form)` gives, or null.
void* search(const std::invocable<const Hook&, std::size_t> auto& answer) {
  for (const HookBytes* row : std::span{+__start_isoctx_hooks, +__stop_isoctx_hooks}) {
    for (std::size_t form = 0; form < forms.size(); ++form) {
      if (void* found = answer(std::bit_cast<Hook>(*row), form)) return found;
    }
  }
  return nullptr;
}

void* driver_symbol(const char* symbol) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? detail::system_dlsym()(library, symbol) : nullptr;
}

[[noreturn]] void refuse_unknown_form() {
  const std::scoped_lock lock{requests().mutex};
  stop(
      fmt::format("the program called a form of {} that this isoctx does not know; use a later isoctx, or "
                  "build the program with CUDA 12.6 to 13.0",
                  fmt::join(requests().unknown_forms, " or ")));
}

/// What to give out for `entry`, which the driver found for `name` at some version.
void* substitute(std::string_view name, void* entry) {
  bool hooked = false;
  void* thunk = search([&](const Hook& hook, std::size_t form) {
    hooked |= hook.name == name;
    return hook.name == name && find_in_driver(hook.name, hook.version, forms.at(form)) == entry
               ? hook.thunks.at(form)
               : nullptr;
  });
  if (!hooked || thunk != nullptr) return hooked ? thunk : entry;
  // A runtime asks for every call when it starts, so only a use is refused.
  const std::scoped_lock lock{requests().mutex};
  requests().unknown_forms.emplace(name);
  return reinterpret_cast<void*>(refuse_unknown_form);
}

template <OneOf<cu::GetProcAddress, cu::GetProcAddress_v2> Id>
CUresult enter(const Call<Id>& call, const char* name, void** entry, auto... rest) {
  const CUresult status = call(name, entry, rest...);
  if (status != CUDA_SUCCESS || *entry == nullptr) return status;
  *entry = substitute(name, *entry);
  if (std::same_as<Id, cu::GetProcAddress_v2> && std::string_view{name} == "cuGetExportTable") {
    const std::scoped_lock lock{requests().mutex};
    requests().modern_objects.insert(object_at(call.caller).start);
  }
  return status;
}

/// Allocators and sanitizers call dlsym before they are ready, so this allocates and locks nothing.
[[gnu::no_sanitize_thread]] Dlsym next_dlsym() {
  static Dlsym next = nullptr;
  Dlsym found = __atomic_load_n(&next, __ATOMIC_RELAXED);
  if (found == nullptr) {
    found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
    __atomic_store_n(&next, found, __ATOMIC_RELAXED);
  }
  return found;
}

thread_local bool probed = false;

void* find_driver_call(void* library, const char* name) {
  const std::string_view symbol = name;
  probed |= symbol == probe_name;
  void* found = next_dlsym()(library, name);
  if (found == nullptr || !object_at(found).file_name().starts_with("libcuda.so")) return found;
  void* thunk = search([&](const Hook& hook, std::size_t form) {
    return hook.symbols.at(form) == symbol ? hook.thunks.at(form) : nullptr;
  });
  return thunk != nullptr ? thunk : found;
}

}  // namespace handlers

/// Which function serves a call of dlsym. RTLD_DEFAULT and RTLD_NEXT find the exported hooks by themselves.
extern "C" [[gnu::visibility("hidden"), gnu::no_sanitize_thread]] Dlsym isoctx_route_dlsym(void* library,
                                                                                           const char* name) {
  const bool candidate = library != RTLD_DEFAULT && library != RTLD_NEXT && name[0] == 'c' && name[1] == 'u';
  return candidate ? find_driver_call : next_dlsym();
}

// A jump, not a call: dlsym works out what RTLD_NEXT means from its return address.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  endbr64
  push %rdi
  push %rsi
  push %rsi
  call isoctx_route_dlsym
  pop %rsi
  pop %rsi
  pop %rdi
  jmp *%rax
  .popsection
)");

void* find_in_driver(const char* name, int version, Form form) noexcept {
  static const auto find =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(driver_symbol("cuGetProcAddress_v2"));
  constexpr int first_per_thread_version = 7000;
  void* entry = nullptr;
  if (find == nullptr) return entry;
  if (form == Form::legacy) {
    find(name, &entry, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  } else {
    find(name, &entry, std::max(version, first_per_thread_version),
         CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr);
  }
  return entry;
}

bool hooks_have_taken_hold() noexcept {
  probed = false;
  const auto first = reinterpret_cast<Dlsym>(detail::system_dlsym()(RTLD_DEFAULT, "dlsym"));
  first(dlopen(nullptr, RTLD_LAZY), probe_name);
  dlerror();  // Clears the failure to find the probe.
  return probed;
}

bool uses_modern_lookup(const void* address) {
  const std::scoped_lock lock{requests().mutex};
  return requests().modern_objects.contains(object_at(address).start);
}

}  // namespace isoctx::hooks

ISOCTX_LOOKUP_CALLS(ISOCTX_HOOK)
