// What guards, pools and workspaces cost beside the plain calls that they replace.

#include <fmt/core.h>

#include <atomic>
#include <boost/thread/executors/basic_thread_pool.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/module.hpp>
#include <isoctx/worker_pool.hpp>
#include <string_view>
#include <thread>

#include "bench/harness.hpp"
#include "system/stopwatch.hpp"

namespace isoctx::bench {
namespace {

using detail::driver;

constexpr Effort steady{.min_runs = 9, .seconds = 0.3};

void on_threads(std::size_t threads, const std::function<void(std::size_t)>& work) {
  std::vector<std::jthread> team;
  team.reserve(threads);
  for (std::size_t i = 0; i < threads; ++i) team.emplace_back(work, i);
}

Outcome guard(Bench& /*bench*/) {
  constexpr int rounds = 100'000;
  const Context context{{.model = Model::shared}};
  const ContextGuard outer{context};
  const auto push = driver().CtxPushCurrent.unchecked;
  const auto pop = driver().CtxPopCurrent.unchecked;
  CUcontext native = context.get();
  CUcontext popped = nullptr;
  const auto time = [](const auto& round) {
    const tools::Stopwatch watch;
    for (int i = 0; i < rounds; ++i) round();
    return watch.seconds() / rounds;
  };
  // The host's speed drifts by more than the two differ, so they take turns.
  std::vector<double> ours;
  std::vector<double> plain;
  while (ours.size() < 101) {
    ours.push_back(time([&] { const ContextGuard inner{context}; }));
    plain.push_back(time([&] { push(native), pop(&popped); }));
  }
  CUcontext current = nullptr;
  driver().CtxGetCurrent(&current);
  return {.ours = tools::summarize(ours),
          .baseline = tools::summarize(plain),
          .correct = current == context.get() && popped == current,
          .baseline_label = "cuCtxPushCurrent + cuCtxPopCurrent"};
}

/// Tasks per second. `submit(i)` returns a future of i.
Measurement task_rate(const auto& submit, std::atomic<bool>& correct) {
  constexpr std::size_t submitters = 8;
  constexpr int tasks = 5000;
  const auto run = [&] {
    on_threads(submitters, [&](std::size_t /*thread*/) {
      std::vector<Future<int>> futures;
      futures.reserve(tasks);
      for (int i = 0; i < tasks; ++i) futures.push_back(submit(i));
      for (int i = 0; i < tasks; ++i) {
        if (futures[i].get() != i) correct = false;
      }
    });
  };
  return time_on_host({.run = run, .effort = steady}).rate(submitters * tasks);
}

Outcome tasks(Bench& bench) {
  std::atomic<bool> correct = true;
  WorkerPool pool{{.threads = 4, .model = Model::shared}};
  const auto submit = [&](int i) { return pool.submit([i](Workspace& /*gpu*/) { return i; }); };
  // From work on another stream until a wait for the whole context, each query of the driver costs more.
  bench.gpu().zero(bench.gpu().allocate<int>(1 << 20));
  const auto beside_work = task_rate(submit, correct);
  bench.gpu().domain()->synchronize();
  const auto ours = task_rate(submit, correct);
  boost::basic_thread_pool boosts{4};
  const auto plain = task_rate([&](int i) { return boost::async(boosts, [i] { return i; }); }, correct);
  return {ours, plain, correct, "boost::async on a boost::basic_thread_pool",
          fmt::format("between work on another stream and a wait for the whole context, the ratio is {:.2f}",
                      beside_work.median / plain.median)};
}

/// Spins for 20 us; one thread of each launch then adds 1 to a counter.
constexpr std::string_view spin_ptx = R"(
.version 8.0
.target sm_75
.address_size 64
.entry spin(.param .u64 counter) {
  .reg .u64 %end, %now, %address;
  .reg .u32 %block;
  .reg .pred %go;
  mov.u64 %end, %globaltimer;
  add.u64 %end, %end, 20000;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %go, %now, %end;
  @%go bra again;
  mov.u32 %block, %ctaid.x;
  setp.eq.u32 %go, %block, 0;
  ld.param.u64 %address, [counter];
  @%go red.add.u32 [%address], 1;
})";

Outcome launch(Bench& bench) {
  constexpr std::size_t threads = 8;
  constexpr int rounds = 1000;
  constexpr unsigned blocks = 8;
  Workspace& gpu = bench.gpu();
  auto counter = gpu.allocate<unsigned>(1);
  bool correct = true;
  const auto rate = [&](const std::function<void()>& run) {
    const auto clear = [&] { gpu.zero(counter), gpu.synchronize(); };
    const auto seconds = time_on_host({run, clear, steady});
    correct &= gpu.download(counter).front() == threads * rounds;
    return seconds.rate(threads * rounds);
  };

  const Module kernels{std::as_bytes(std::span{spin_ptx})};
  WorkerPool pool{{.threads = threads, .model = Model::shared}};
  const auto ours = rate([&] {
    on_threads(threads, [&](std::size_t worker) {
      const auto loop = [&](Workspace& own) {
        for (int i = 0; i < rounds; ++i) {
          kernels.launch(own, "spin", {.blocks = {blocks, 1, 1}}, counter.data());
          own.synchronize();
        }
      };
      pool.submit_to(worker, loop).get();
    });
  });

  const Activation active = gpu.activate();
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  driver().LibraryLoadData(&library, spin_ptx.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  driver().LibraryGetKernel(&kernel, library, "spin");
  driver().KernelGetFunction(&function, kernel);
  std::vector<Stream> streams;
  std::generate_n(std::back_inserter(streams), threads, [&] { return Stream{gpu.domain()}; });
  const auto plain = rate([&] {
    on_threads(threads, [&](std::size_t thread) {
      driver().CtxSetCurrent(gpu.domain()->get());
      unsigned* address = counter.data();
      void* argument = static_cast<void*>(&address);
      for (int i = 0; i < rounds; ++i) {
        driver().LaunchKernel(function, blocks, 1, 1, 1, 1, 1, 0, streams[thread].get(), &argument, nullptr);
        driver().StreamSynchronize(streams[thread].get());
      }
    });
  });
  driver().LibraryUnload(library);
  return {ours, plain, correct, "cuLaunchKernel + cuStreamSynchronize, a stream per thread"};
}

}  // namespace

Suite contexts_suite() {
  return {.name = "contexts",
          .rows = {{.id = "contexts.guard", .target = 1, .measure = guard},
                   {.id = "contexts.tasks", .target = 2, .unit = Unit::per_second, .measure = tasks},
                   {.id = "contexts.launch", .target = 0.95, .unit = Unit::per_second, .measure = launch}}};
}

}  // namespace isoctx::bench
