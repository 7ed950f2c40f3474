#include "bench/timing.hpp"

#include <cuda_runtime_api.h>

#include <isoctx/event.hpp>
#include <isoctx/handle.hpp>
#include <isoctx/runtime.hpp>
#include <memory>
#include <vector>

#include "system/stopwatch.hpp"

namespace isoctx::bench {
namespace {

/// `reading` makes one run and returns its seconds.
Measurement repeat(const Timed& timed, const std::function<double()>& reading) {
  const auto once = [&] {
    if (timed.restore) timed.restore();
    return reading();
  };
  once();
  const auto& [min_runs, max_runs, seconds] = timed.effort;
  const tools::Stopwatch watch;
  std::vector<double> readings;
  do {
    readings.push_back(once());
  } while (readings.size() < min_runs || (readings.size() < max_runs && watch.seconds() < seconds));
  return tools::summarize(std::move(readings));
}

}  // namespace

std::function<void()> as_graph(CUstream stream, const std::function<void()>& run) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "cudaStreamBeginCapture");
  UniqueHandle<cudaGraph_t, cudaGraphDestroy> graph;
  const auto end_capture = [&] {
    cudaGraph_t captured = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &captured);
    graph.reset(captured);
    return status;
  };
  try {
    run();
  } catch (...) {
    end_capture();  // Later rows need the stream.
    throw;
  }
  check(end_capture(), "cudaStreamEndCapture");
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph.get()), "cudaGraphInstantiate");
  return [stream, owned = std::shared_ptr<CUgraphExec_st>{executable, cudaGraphExecDestroy}] {
    check(cudaGraphLaunch(owned.get(), stream), "cudaGraphLaunch");
  };
}

Measurement time_on_device(Workspace& gpu, const Timed& timed) {
  const auto active = gpu.activate();
  Event start{gpu.domain(), Timing::on};
  Event stop{gpu.domain(), Timing::on};
  return repeat(timed, [&] {
    start.record(gpu.stream());
    timed.run();
    stop.record(gpu.stream());
    stop.synchronize();
    return stop.since(start).count();
  });
}

BestForm time_stream_or_graph(Workspace& gpu, const Timed& timed) {
  const auto active = gpu.activate();
  const Measurement queued = time_on_device(gpu, timed);
  Timed replay = timed;
  replay.run = as_graph(gpu.stream().get(), timed.run);
  const Measurement replayed = time_on_device(gpu, replay);
  return replayed.median < queued.median ? BestForm{replayed, "graph"} : BestForm{queued, "stream"};
}

Measurement time_on_host(const Timed& timed) {
  return repeat(timed, [&] {
    const tools::Stopwatch watch;
    timed.run();
    return watch.seconds();
  });
}

}  // namespace isoctx::bench
