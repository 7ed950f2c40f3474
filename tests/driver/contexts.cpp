#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ranges>
#include <span>
#include <string_view>

#include "calls.hpp"
#include "machine.hpp"

namespace simulated {
namespace {

/// Trivially destructible, since the real one works during thread exit.
thread_local struct {
  std::array<CUcontext, 64> entries;
  std::size_t depth;
} stack;

CUcontext top() { return stack.depth != 0 ? stack.entries.at(stack.depth - 1) : nullptr; }

CUctx_st& primary(CUdevice device) {
  require(device >= 0 && device < device_count, CUDA_ERROR_INVALID_DEVICE);
  return *machine().primaries[device];
}

/// Ends everything that lives in a context.
void clear(CUctx_st& context) {
  wait(end_of(&context));
  const auto inside = [&](const auto& object) { return object.context == &context; };
  machine().streams.remove_if(inside);
  machine().events.remove_if(inside);
  std::vector<CUdeviceptr> doomed;
  for (const auto& [address, allocation] : machine().allocations) {
    if (inside(allocation)) doomed.push_back(address);
  }
  std::ranges::for_each(doomed, release);
  context.id = 0;
}

}  // namespace

CUgreenCtx current_green() {
  const auto& greens = machine().greens.all();
  const auto found = std::ranges::find(greens, top(), [](auto& green) { return &green.first->as_context; });
  return found != greens.end() ? found->first : nullptr;
}

CUctx_st& current() {
  require(top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  CUctx_st& context = current_green() != nullptr ? primary(top()->device) : machine().contexts[top()];
  require(context.id != 0, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return context;
}

void Init(unsigned /*flags*/) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  require(visible == nullptr || *visible != '\0', CUDA_ERROR_NO_DEVICE);
}

void DriverGetVersion(int* version) { *version = CUDA_VERSION; }

void GetErrorName(CUresult status, const char** name) {
#define SIMULATED_STATUS(code) \
  std::pair { code, #code }
  constexpr std::array names{
      SIMULATED_STATUS(CUDA_ERROR_OUT_OF_MEMORY),   SIMULATED_STATUS(CUDA_ERROR_NO_DEVICE),
      SIMULATED_STATUS(CUDA_ERROR_INVALID_CONTEXT), SIMULATED_STATUS(CUDA_ERROR_NOT_FOUND),
      SIMULATED_STATUS(CUDA_ERROR_ASSERT),          SIMULATED_STATUS(CUDA_ERROR_INVALID_VALUE)};
  const auto* found = std::ranges::find(names, status, [](const auto& entry) { return entry.first; });
  *name = found != names.end() ? found->second : nullptr;
  require(*name != nullptr, CUDA_ERROR_INVALID_VALUE);
}

void DeviceGet(CUdevice* device, int ordinal) { *device = primary(ordinal).device; }
void DeviceGetCount(int* count) { *count = device_count; }
void DeviceGetName(char* name, int size, CUdevice /*device*/) { std::snprintf(name, size, "Simulated GPU"); }
void DeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) { *bytes = device_bytes; }

void DeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR            ? 9
           : which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT              ? int{multiprocessors}
           : which == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE                     ? 1 << 20
           : which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN ? 227 << 10
                                                                            : 0;
}

void DevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  *flags = 0;
  *active = primary(device).id != 0 ? 1 : 0;
}

void DevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = &primary(device);
  ++(*context)->retains;
  if ((*context)->id == 0) (*context)->id = ++machine().last_id;
}

void DevicePrimaryCtxRelease(CUdevice device) {
  CUctx_st& context = primary(device);
  require(context.retains != 0, CUDA_ERROR_INVALID_CONTEXT);
  if (context.retains == 1) wait(end_of(&context));
  if (--context.retains == 0) clear(context);
}

void DevicePrimaryCtxReset(CUdevice device) {
  require(machine().greens.all().empty(), CUDA_ERROR_NOT_PERMITTED);
  clear(primary(device));
}

void CtxCreate(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned /*flags*/, CUdevice device) {
  *context = machine().contexts.add(primary(device).device, ++machine().last_id);
  CtxPushCurrent(*context);
}

void CtxDestroy(CUcontext context) {
  clear(machine().contexts[context]);
  machine().contexts.remove(context);
  if (top() == context) --stack.depth;
}

void CtxGetCurrent(CUcontext* context) { *context = top(); }
void CtxGetDevice(CUdevice* device) { *device = current().device; }

void CtxGetId(CUcontext context, unsigned long long* id) {
  *id = (context != nullptr ? machine().contexts[context] : current()).id;
  require(*id != 0, CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

void CtxPushCurrent(CUcontext context) {
  require(context != nullptr, CUDA_ERROR_INVALID_VALUE);
  stack.entries.at(stack.depth++) = context;
}

void CtxPopCurrent(CUcontext* context) {
  require(top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  if (context != nullptr) *context = top();
  --stack.depth;
}

void CtxSetCurrent(CUcontext context) {
  if (top() != nullptr) --stack.depth;
  if (context != nullptr) CtxPushCurrent(context);
}

void CtxSynchronize() { wait(end_of(&current())); }
void CtxRecordEvent(CUcontext context, CUevent event) { machine().events[event].points = end_of(context); }

void DeviceGetDevResource(CUdevice /*device*/, CUdevResource* resource, CUdevResourceType type) {
  resource->type = type;
  resource->sm.smCount = multiprocessors;
}

void DevSmResourceSplitByCount(CUdevResource* parts, unsigned* count, const CUdevResource* whole,
                               CUdevResource* /*rest*/, unsigned /*flags*/, unsigned least) {
  const unsigned each = (least + granule - 1) / granule * granule;
  *count = std::min(*count, whole->sm.smCount / each);
  for (CUdevResource& part : std::span{parts, *count}) part.sm.smCount = each;
}

void DevResourceGenerateDesc(CUdevResourceDesc* description, CUdevResource* resources, unsigned /*count*/) {
  *description = reinterpret_cast<CUdevResourceDesc>(resources);
}

void GreenCtxCreate(CUgreenCtx* green, CUdevResourceDesc /*description*/, CUdevice device,
                    unsigned /*flags*/) {
  *green = machine().greens.add(device);
}

void GreenCtxDestroy(CUgreenCtx green) { machine().greens.remove(green); }
void CtxFromGreenCtx(CUcontext* context, CUgreenCtx green) { *context = &machine().greens[green].as_context; }

}  // namespace simulated
