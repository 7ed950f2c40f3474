#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>

#include <isoctx/detail/timeline.hpp>

namespace isoctx::detail {
namespace {

/// NVTX would start itself, but writes its table while other threads read it.
void start() noexcept { [[maybe_unused]] static const bool started = (nvtxInitialize(nullptr), true); }

}  // namespace

TimelineRange::TimelineRange(const char* name) noexcept {
  start();
  nvtxRangePushA(name);
}

TimelineRange::~TimelineRange() { nvtxRangePop(); }

void name_on_timeline(CUcontext context, const std::string& name) noexcept {
  start();
  nvtxNameCuContextA(context, name.c_str());
}

void name_on_timeline(CUstream stream, const std::string& name) noexcept {
  start();
  nvtxNameCuStreamA(stream, name.c_str());
}

}  // namespace isoctx::detail
