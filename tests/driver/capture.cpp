// What a graph capture in the global mode forbids other threads. The captured work itself simply runs.

#include <algorithm>
#include <array>
#include <utility>

#include "calls.hpp"
#include "machine.hpp"

namespace simulated {
namespace {

thread_local CUstreamCaptureMode own_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

}  // namespace

void disturb_capture(bool of_other_contexts_too) {
  auto& capture = machine().capture;
  if (!capture || (!of_other_contexts_too && capture->stream->context != &current())) return;
  capture->broken = true;
  throw Status{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED};
}

void admit_during_capture(std::string_view name) {
  constexpr std::array unsafe{"cuEventQuery",  "cuEventSynchronize", "cuMemAlloc",    "cuMemFree",
                              "cuMemFreeHost", "cuMemHostAlloc",     "cuStreamQuery", "cuStreamSynchronize"};
  if (own_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && std::ranges::count(unsafe, name) != 0)
    disturb_capture(true);
  if (name == "cuCtxSynchronize") disturb_capture(false);
}

void ThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) { std::swap(own_mode, *mode); }

void StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  require(mode == CU_STREAM_CAPTURE_MODE_GLOBAL && !machine().capture, CUDA_ERROR_NOT_SUPPORTED);
  machine().capture = {&stream_of(stream)};
}

void StreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  const CUstream_st* asked = &stream_of(stream);
  const bool capturing = machine().capture && machine().capture->stream == asked;
  *status = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
}

void StreamEndCapture(CUstream stream, CUgraph* graph) {
  const auto capture = std::exchange(machine().capture, std::nullopt);
  require(capture && capture->stream == &stream_of(stream), CUDA_ERROR_ILLEGAL_STATE);
  require(!capture->broken, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  *graph = nullptr;
}

void GraphDestroy(CUgraph /*graph*/) {}

}  // namespace simulated
