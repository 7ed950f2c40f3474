// Launches and kernel attributes, which go to the domain's own instance of the kernel.

#include "hooks/dispatch.hpp"

namespace isoctx::hooks {
inline namespace handlers {

template <OneOf<cu::LaunchKernel, cu::LaunchCooperativeKernel> Id>
CUresult on(const Hosted<Id>& call, CUfunction kernel, auto... rest) {
  constexpr std::size_t arguments_at = 8;  // After the shape, the shared memory and the stream.
  return call(call.tenant.instances().function(kernel, std::get<arguments_at>(std::tie(rest...))), rest...);
}

CUresult on(const Hosted<cu::LaunchKernelEx>& call, const CUlaunchConfig* given, CUfunction kernel,
            void** arguments, void** extra) {
  if (given == nullptr) return call(given, kernel, arguments, extra);
  require_live(given->hStream);
  const Turn turn{call.tenant, call.spelt_out(given->hStream)};
  CUlaunchConfig config = *given;
  config.hStream = turn.stream();
  return call(&config, call.tenant.instances().function(kernel, arguments), arguments, extra);
}

template <ISOCTX_AMONG(ISOCTX_FUNCTION_CALLS) Id>
CUresult on(const Hosted<Id>& call, auto... args) {
  const auto own = [&]<class T>(T argument) {
    if constexpr (std::same_as<T, CUfunction>) {
      return call.tenant.instances().function(argument);
    } else {
      return argument;
    }
  };
  return call(own(args)...);
}

/// A kernel's attributes are device-wide, even across contexts; a function's are its own. Null for a kernel
/// that is not the program's.
template <class Id>
CUfunction own_function(const Hosted<Id>& call, CUkernel kernel, CUdevice device) {
  if (device != call.domain().device().handle || !libraries().find(kernel)) return nullptr;
  return call.tenant.instances().function(reinterpret_cast<CUfunction>(kernel));
}

CUresult on(const Hosted<cu::KernelGetAttribute>& call, int* value, CUfunction_attribute which,
            CUkernel kernel, CUdevice device) {
  CUfunction own = own_function(call, kernel, device);
  return own != nullptr ? direct<cu::FuncGetAttribute>(value, which, own)
                        : call(value, which, kernel, device);
}

CUresult on(const Hosted<cu::KernelSetAttribute>& call, CUfunction_attribute which, int value,
            CUkernel kernel, CUdevice device) {
  CUfunction own = own_function(call, kernel, device);
  return own != nullptr ? direct<cu::FuncSetAttribute>(own, which, value)
                        : call(which, value, kernel, device);
}

CUresult on(const Hosted<cu::KernelSetCacheConfig>& call, CUkernel kernel, CUfunc_cache cache,
            CUdevice device) {
  CUfunction own = own_function(call, kernel, device);
  return own != nullptr ? direct<cu::FuncSetCacheConfig>(own, cache) : call(kernel, cache, device);
}

}  // namespace handlers
}  // namespace isoctx::hooks

ISOCTX_LAUNCH_CALLS(ISOCTX_HOOK)
ISOCTX_FUNCTION_CALLS(ISOCTX_HOOK)
ISOCTX_KERNEL_ATTRIBUTE_CALLS(ISOCTX_HOOK)
