#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>

#include <isoctx/detail/timeline.hpp>

namespace isoctx::detail {

TimelineRange::TimelineRange(const char* name) noexcept { nvtxRangePushA(name); }

TimelineRange::~TimelineRange() { nvtxRangePop(); }

void name_on_timeline(CUcontext context, const std::string& name) noexcept {
  nvtxNameCuContextA(context, name.c_str());
}

void name_on_timeline(CUstream stream, const std::string& name) noexcept {
  nvtxNameCuStreamA(stream, name.c_str());
}

}  // namespace isoctx::detail
