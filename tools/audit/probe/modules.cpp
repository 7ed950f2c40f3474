#include "audit/probe/modules.hpp"

#include <fmt/core.h>

#include <isoctx/detail/immortal.hpp>
#include <map>
#include <mutex>
#include <ranges>
#include <shared_mutex>
#include <unordered_map>
#include <utility>

#include "audit/probe/contexts.hpp"
#include "interpose/device_code.hpp"
#include "interpose/hook.hpp"
#include "interpose/objects.hpp"
#include "interpose/parameters.hpp"

namespace isoctx::audit {
namespace {

using hooks::direct;
namespace cu = hooks::cu;

struct Code {
  bool is_library;
  std::string origin;                               ///< For messages.
  std::optional<std::vector<std::string>> globals;  ///< Empty if they could not be listed.
  std::map<CUcontext, std::shared_ptr<Globals>> instances{};
};

struct Kernel {
  const void* code;
  std::string name;
  std::map<int, std::pair<Thread, int>> attributes{};  ///< Who set each last, and to what.
};

struct Program {
  std::shared_mutex mutex;
  std::map<const void*, Code> code;
  std::map<const void*, Kernel> kernels;
};

Program& program() { return detail::immortal<Program>(); }

void locate(const void* handle, const Code& code, const std::string& name, Globals& into) {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  void* loaded = const_cast<void*>(handle);
  const CUresult status =
      code.is_library
          ? direct<cu::LibraryGetGlobal>(&address, &bytes, static_cast<CUlibrary>(loaded), name.c_str())
          : direct<cu::ModuleGetGlobal_v2>(&address, &bytes, static_cast<CUmodule>(loaded), name.c_str());
  if (status == CUDA_SUCCESS) into.add(hooks::source_name(name), address, bytes);
}

/// The globals of `handle` in the current context. Needs the lock.
std::shared_ptr<Globals> instance_of(const void* handle) {
  const auto known = program().code.find(handle);
  if (known == program().code.end()) return nullptr;
  Code& code = known->second;
  auto& globals = code.instances[current_context()];
  if (globals) return globals;
  globals = std::make_shared<Globals>();
  if (code.globals) {
    for (const std::string& name : *code.globals) locate(handle, code, name, *globals);
  } else {
    observe(Topic::unseen,
            fmt::format("Globals of a module of {} that the host never names: it is compressed, PTX only "
                        "or loaded by the driver API (nvcc -no-compress -arch=native shows them).",
                        code.origin));
  }
  return globals;
}

std::vector<std::size_t> pointer_parameters(const void* kernel, bool in_library) {
  auto* function = static_cast<CUfunction>(const_cast<void*>(kernel));
  if (in_library) direct<cu::KernelGetFunction>(&function, reinterpret_cast<CUkernel>(function));
  return hooks::pointer_parameters(function);
}

}  // namespace

void add_code(CUlibrary library, const void* code) {
  const std::string_view file = hooks::object_at(code).file_name();
  Code entry{true, std::string{file.empty() ? "the program" : file},
             code != nullptr ? hooks::globals_in(code) : std::nullopt};
  const std::scoped_lock lock{program().mutex};
  program().code.insert_or_assign(library, std::move(entry));
}

void add_code(CUmodule module, CUlibrary library) {
  const std::scoped_lock lock{program().mutex};
  const auto parent = program().code.find(library);
  if (parent != program().code.end()) {
    program().code.emplace(module, Code{false, parent->second.origin, parent->second.globals});
  } else if (library == nullptr) {
    program().code.emplace(module, Code{false, "the program", std::nullopt});
  }
}

void add_kernel(const void* kernel, const void* library_or_module, const char* name) {
  const std::scoped_lock lock{program().mutex};
  if (program().code.contains(library_or_module))
    program().kernels.emplace(kernel, Kernel{library_or_module, name});
}

void add_global(const void* library_or_module, const char* name) {
  const std::scoped_lock lock{program().mutex};
  const auto globals = instance_of(library_or_module);
  if (globals && !program().code.at(library_or_module).globals) {
    locate(library_or_module, program().code.at(library_or_module), name, *globals);
  }
}

void remove_code(const void* library_or_module) {
  const std::scoped_lock lock{program().mutex};
  if (program().code.erase(library_or_module) == 0) return;
  std::erase_if(program().kernels, [&](const auto& entry) { return entry.second.code == library_or_module; });
  ++era();
}

KnownKernel* find_kernel(const void* kernel) {
  struct Cache {
    std::pair<CUcontext, unsigned> scope;
    std::unordered_map<const void*, KnownKernel> kernels;
  };
  auto& cache = detail::per_thread<Cache>();
  if (const std::pair scope{current_context(), era().load()}; scope != cache.scope) cache = {scope, {}};
  if (const auto cached = cache.kernels.find(kernel); cached != cache.kernels.end()) return &cached->second;

  if (const std::shared_lock lock{program().mutex}; !program().kernels.contains(kernel)) return nullptr;
  const std::scoped_lock lock{program().mutex};
  const void* code = program().kernels.at(kernel).code;
  return &(cache.kernels[kernel] = {instance_of(code),
                                    pointer_parameters(kernel, program().code.at(code).is_library)});
}

std::shared_ptr<Globals> find_globals(CUdeviceptr address) {
  const std::shared_lock lock{program().mutex};
  for (const Code& code : program().code | std::views::values) {
    for (const auto& globals : code.instances | std::views::values) {
      if (globals->hold(address)) return globals;
    }
  }
  return nullptr;
}

void note_attribute(const void* kernel, int attribute, int value) {
  const std::scoped_lock lock{program().mutex};
  const auto known = program().kernels.find(kernel);
  if (known == program().kernels.end()) return;
  const std::pair now{Thread::current(), value};
  const auto [thread, before] =
      std::exchange(known->second.attributes.emplace(attribute, now).first->second, now);
  if (thread == now.first || before == value || thread.ended()) return;
  observe(Topic::attribute, hooks::source_name(known->second.name), [other = thread](Observation& seen) {
    add_caller(seen);
    seen.threads.set(other.number());
  });
}

void forget_globals(CUcontext context) {
  const std::scoped_lock lock{program().mutex};
  std::erase_if(program().code, [&](auto& entry) {
    return !entry.second.is_library && entry.second.instances.contains(context);
  });
  std::erase_if(program().kernels,
                [](const auto& entry) { return !program().code.contains(entry.second.code); });
  for (Code& code : program().code | std::views::values) code.instances.erase(context);
}

}  // namespace isoctx::audit
