#pragma once

// How a library intercepts driver calls, whether a program finds them by linking, dlsym or cuGetProcAddress.
//
// A source file names rows of calls.hpp at global scope, as in `ISOCTX_MEMORY_CALLS(ISOCTX_HOOK)`. Each then
// arrives at `enter(Call<Id>, arguments...)`, which the library declares in namespace isoctx::hooks.

#include <array>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "interpose/calls.hpp"

namespace isoctx::hooks {

/// What a null stream means to the caller.
enum class Form : std::uint8_t { legacy, per_thread };

/// The driver's own entry point, or null if it has none.
[[nodiscard]] void* find_in_driver(const char* name, int version, Form form) noexcept;

/// Calls the driver, around the hooks.
template <class Id, Form form = Form::legacy, class Function = typename Id::Function>
inline constexpr auto direct = nullptr;

template <class Id, Form form, class... Args>
inline constexpr auto direct<Id, form, CUresult (*)(Args...)> = +[](Args... args) {
  static const auto entry =
      reinterpret_cast<typename Id::Function>(find_in_driver(Id::name, Id::version, form));
  return entry != nullptr ? entry(args...) : CUDA_ERROR_NOT_SUPPORTED;
};

template <class Id, class... Ids>
concept OneOf = (std::same_as<Id, Ids> || ...);

/// The constraint that an Id is among a list of rows: `template <ISOCTX_AMONG(ISOCTX_QUEUE_CALLS) Id>`.
#define ISOCTX_AMONG(ROWS) OneOf<void ROWS(ISOCTX_AND_ID)>
#define ISOCTX_AND_ID(Name, suffix, since, per_thread) , cu::Name##suffix

/// An intercepted call. Calling it passes it on to the driver.
template <class Id>
struct Call {
  Form form;
  const void* caller;  ///< The return address.

  CUresult operator()(auto... args) const {
    return form == Form::legacy ? direct<Id>(args...) : direct<Id, Form::per_thread>(args...);
  }

  /// `stream`, with null spelt out as CU_STREAM_LEGACY or CU_STREAM_PER_THREAD.
  [[nodiscard]] CUstream spelt_out(CUstream stream = nullptr) const noexcept {
    if (stream != nullptr) return stream;
    return form == Form::legacy ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD;
  }
};

template <class Id, Form form, class... Args>
CUresult thunk(Args... args) {
  return enter(Call<Id>{form, __builtin_return_address(0)}, args...);
}

/// A row that this library intercepts. The arrays go by Form.
struct Hook {
  std::array<void*, 2> thunks;
  std::array<const char*, 2> symbols;
  const char* name;
  int version;
};

/// A Hook as it can be initialised before any code has run.
template <class Id>
struct TypedHook {
  std::array<typename Id::Function, 2> thunks{thunk<Id, Form::legacy>, thunk<Id, Form::per_thread>};
  std::array<const char*, 2> symbols;
  const char* name = Id::name;
  int version = Id::version;
};

}  // namespace isoctx::hooks

// The driver's headers already declare its symbols, so they are exported in assembly, as jumps to the thunks.
// The linker gathers the rows of all files in the section isoctx_hooks.
#define ISOCTX_EXPORT_JUMP(symbol, pointer) \
  ".globl " symbol "\n.type " symbol ",@function\n" symbol ": endbr64\njmp *" pointer "(%rip)\n"

#define ISOCTX_HOOK(Name, suffix, since, per_thread)                                               \
  extern "C" [[gnu::visibility(                                                                    \
      "hidden")]] constinit const isoctx::hooks::TypedHook<isoctx::hooks::cu::Name##suffix>        \
      isoctx_hook_##Name##suffix{.symbols = {"cu" #Name #suffix, "cu" #Name #suffix #per_thread}}; \
  asm(".pushsection isoctx_hooks,\"aw\"\n.quad isoctx_hook_" #Name #suffix                         \
      "\n.popsection\n"                                                                            \
      ".pushsection .text\n" ISOCTX_EXPORT_JUMP(                                                   \
          "cu" #Name #suffix, "isoctx_hook_" #Name #suffix) ".ifnb " #per_thread                   \
                                                            "\n" ISOCTX_EXPORT_JUMP(               \
                                                                "cu" #Name #suffix #per_thread,    \
                                                                "isoctx_hook_" #Name #suffix       \
                                                                "+8") ".endif\n.popsection");
