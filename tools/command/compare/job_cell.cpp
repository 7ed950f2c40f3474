#include <fmt/format.h>
#include <unistd.h>

#include <barrier>
#include <ctime>
#include <isoctx/worker_pool.hpp>
#include <thread>

#include "command/compare/experiment.hpp"
#include "results/measurement.hpp"
#include "system/child.hpp"
#include "system/gpu.hpp"
#include "system/stopwatch.hpp"

namespace isoctx::tools {
namespace {

// Without --repeats, rounds go on for this long, within these bounds.
constexpr double steady_seconds = 0.2;
constexpr std::size_t min_rounds = 5;
constexpr std::size_t max_rounds = 100;

/// Does all of a job once.
using Round = std::function<void()>;

/// Threads that stay between rounds, as a pool's workers do. OpenMP is not used: merely loading it can pin
/// the process to one core, which the programs of `isoctx run` would inherit.
class CpuTeam {
 public:
  CpuTeam(std::size_t threads, const std::function<void(std::size_t)>& share)
      : gate_{static_cast<std::ptrdiff_t>(threads) + 1} {
    try {
      while (members_.size() < threads) {
        members_.emplace_back([this, share, member = members_.size()] {
          for (gate_.arrive_and_wait(); !done_; gate_.arrive_and_wait()) {
            share(member);
            gate_.arrive_and_wait();
          }
        });
      }
    } catch (const std::exception& error) {
      dismiss(threads - members_.size());
      throw Error{fmt::format("cannot start {} threads: {}", threads, error.what())};
    }
  }
  ~CpuTeam() { dismiss(0); }

  void round() {
    gate_.arrive_and_wait();
    gate_.arrive_and_wait();
  }

 private:
  void dismiss(std::size_t absent) {
    done_ = true;
    gate_.wait(gate_.arrive(static_cast<std::ptrdiff_t>(absent) + 1));
  }

  std::barrier<> gate_;
  bool done_ = false;
  std::vector<std::jthread> members_;
};

/// The first round counts as set-up. Its results are checked, as are those of the last.
void time_rounds(Cell& cell, Job& job, const Round& round, const Stopwatch& setup, const Method& method) {
  round();
  cell.setup_seconds = setup.seconds();
  const Job::Check first = job.check_results();

  std::vector<double> wall;
  std::clock_t cpu = 0;
  const Stopwatch steady;
  for (bool last = false; !last;) {
    const std::size_t rounds = wall.size() + 1;
    last = method.repeats
               ? rounds == *method.repeats
               : rounds == max_rounds || (rounds >= min_rounds && steady.seconds() > steady_seconds);
    if (last) job.clear_results();
    const std::clock_t cpu_start = std::clock();
    const Stopwatch watch;
    round();
    wall.push_back(watch.seconds());
    cpu += std::clock() - cpu_start;
  }
  cell.cpu_seconds = static_cast<double>(cpu) / CLOCKS_PER_SEC / static_cast<double>(wall.size());
  const Measurement time = summarize(wall);
  cell.seconds = time.median;
  if (wall.size() > 1) cell.spread = time.spread;

  const Job::Check final = job.check_results();
  cell.error = std::max(first.error, final.error);
  cell.correct = first.correct && final.correct;
  if (!*cell.correct) cell.note = fmt::format("the result has an error of {:.2g}", *cell.error);
}

void measure_here(Cell& cell, Job& job, Contender contender, const Method& method) {
  const auto threads = static_cast<std::size_t>(cell.threads);
  const auto for_share = [threads, pieces = job.describe().pieces](std::size_t thread, const auto& work) {
    for (std::size_t piece = thread; piece < pieces; piece += threads) work(piece);
  };
  job.clear_results();
  if (!contender) {
    const Stopwatch setup;
    CpuTeam team{threads,
                 [&](std::size_t thread) { for_share(thread, [&](std::size_t i) { job.on_cpu(i); }); }};
    time_rounds(cell, job, [&] { team.round(); }, setup, method);
    return;
  }

  MemoryWatch memory{method.device, Sampling::at_ends};  // A context keeps what it has allocated.
  const Stopwatch setup;
  WorkerPool pool{{.threads = threads,
                   .model = *contender,
                   .devices = {method.device},
                   .settings = {.wait = method.wait, .launches = Launches::isoctx_only}}};
  const auto round = [&] {
    std::vector<Future<void>> shares;
    shares.reserve(threads);
    for (std::size_t thread = 0; thread < threads; ++thread) {
      shares.push_back(pool.submit_to(thread, [&, thread](Workspace& gpu) {
        for_share(thread, [&](std::size_t i) { job.on_gpu(gpu, i); });
      }));
    }
    for (auto& share : shares) share.get();
  };
  time_rounds(cell, job, round, setup, method);
  cell.device_bytes = memory.stop();
}

}  // namespace

void require_host_memory(double bytes, const std::string& options) {
  const double allowed = 0.5 * static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (bytes <= allowed) return;
  throw InvalidArgument{
      fmt::format("the work needs {} of host memory, and the limit is {}, half of this machine's; lower {}",
                  quantity(bytes, "B"), quantity(allowed, "B"), options)};
}

Cell measure_job(const std::string& workload, Job& job, Contender contender, std::size_t threads,
                 const Method& method) {
  const Job::Description description = job.describe();
  Cell cell{.workload = workload,
            .model = name_of(contender),
            .threads = static_cast<std::int64_t>(threads),
            .items = static_cast<std::int64_t>(description.items),
            .item_name = description.item_name,
            .problem = description.problem};
  if (threads > description.pieces)
    cell.note = fmt::format("the work has {} pieces, so some threads are idle", description.pieces);
  const auto measure = [&] {
    try {
      measure_here(cell, job, contender, method);
    } catch (const Unavailable& reason) {
      cell.note = reason.what();
    } catch (const Error& error) {
      cell.correct = false;
      cell.note = error.what();
    }
    return to_json({.cells = {cell}});
  };
  const Exit exit = run_forked(measure, {.timeout_seconds = method.timeout_seconds});
  std::fputs(exit.errors.text().c_str(), stderr);  // What ISOCTX_LOG asked for.
  if (exit.succeeded()) return from_json(exit.output.text(), "a cell's output").cells.at(0);
  cell.correct = false;
  cell.note = exit.describe();
  return cell;
}

}  // namespace isoctx::tools
