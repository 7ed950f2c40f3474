#include "audit/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "results/measurement.hpp"

namespace isoctx::audit {
namespace {

/// What a finding means for the choice of a model.
struct Bearing {
  bool needs_isolation = false;
  bool gains_by_isolation = false;
  bool needs_sharing = false;          ///< No option of `isoctx run` makes up for isolation.
  std::vector<std::string> options{};  ///< Needed if the program is isolated.
};

struct Judgement {
  std::string kind;
  Threads threads;
  std::string detail;
  std::string advice;
  Bearing bearing{};
};

std::optional<Judgement> judge_global(const Observation& seen) {
  const std::string name{seen.symbol.view()};
  // A thread that sets a default and never uses it again loses nothing.
  const Threads users = seen.launchers | seen.readers;
  const Threads by_copy = seen.clashed_by_copy & users;
  const Threads by_kernel = seen.clashed_by_kernel & users;
  if (by_copy.count() < 2 && by_kernel.count() > 1 && seen.readers.count() == 1) {
    return Judgement{
        "global_accumulator",
        by_kernel | seen.readers,
        "Kernels of several threads write it, and one thread reads the outcome.",
        "That is right when shared. Before you isolate the program, move it to cudaMalloc memory.",
        {.needs_sharing = true}};
  }
  if (by_copy.count() > 1 || by_kernel.count() > 1) {
    return Judgement{
        "global_conflict",
        by_copy | by_kernel,
        by_copy.count() > 1 ? "Threads set it to different values, and each overwrites the others'."
                            : "Kernels of several threads write the same words of it.",
        "Give each thread its own copy with the light model, or pass the data as kernel arguments.",
        {.needs_isolation = true}};
  }
  const bool by_main = seen.threads.test(0);
  const Threads others = (seen.set_by_copy || by_main ? users : seen.readers) & ~seen.threads;
  if (seen.threads.count() != 1 || others.none()) return std::nullopt;
  const std::string detail = "One thread fills it, and others only read it or launch kernels that can.";
  if (by_main) {
    return Judgement{
        "global_filled_once",
        seen.threads | others,
        detail,
        fmt::format("That is right when shared. If the program is isolated, add --inherit '{}'.", name),
        {.options = {"--inherit", name}}};
  }
  return Judgement{
      "global_filled_once",
      seen.threads | others,
      detail,
      "That is right when shared. Before you isolate the program, fill it in every thread, or in the "
      "main one and add --inherit.",
      {.needs_sharing = true}};
}

Judgement judge_handed(const Observation& seen) {
  Judgement judgement{
      "passed_between_threads",
      seen.threads,
      "One thread makes it and another uses it.",
      "That is right when shared. If the program is isolated, the threads' default streams and "
      "device-wide waits no longer order these uses: wait before handing it on.",
      {.needs_sharing = true}};
  if (seen.symbol.view() == "graph") {
    judgement.advice =
        "That is right when shared. Before you isolate the program, build it in the thread that launches it.";
  } else if (seen.count > 0) {
    judgement.detail = "A thread uses it after the thread that made it has ended.";
    judgement.advice += " It then needs --keep-memory too.";
    judgement.bearing.options = {"--keep-memory"};
  }
  return judgement;
}

std::optional<Judgement> judge_stall(const Observation& seen, double seconds) {
  const double lost = static_cast<double>(seen.nanoseconds) * 1e-9;
  if (lost < std::max(0.005, 0.01 * seconds)) return std::nullopt;
  const std::string_view edit = seen.symbol.view().starts_with("cudaFree")
                                    ? "allocate once, or use cudaMallocAsync and cudaFreeAsync"
                                    : "give each thread a non-blocking stream and wait for that alone";
  return Judgement{
      "stall",
      seen.threads,
      fmt::format("Threads lost at least {} here, in {} waits for other threads' work.",
                  tools::quantity(lost, "s"), seen.count),
      fmt::format("Under the light model a thread waits for its own work alone. Otherwise {}.", edit),
      {.gains_by_isolation = true}};
}

std::optional<Judgement> judge_one(const Observation& seen, double seconds, bool any_work) {
  switch (seen.topic) {
    case Topic::global:
      return judge_global(seen);
    case Topic::handed:
      return judge_handed(seen);
    case Topic::stall:
      return judge_stall(seen, seconds);
    case Topic::attribute:
      return Judgement{
          "attribute_conflict",
          seen.threads,
          "Threads set an attribute of this kernel to different values.",
          "Give each thread its own attributes with the light model, or set the largest value once.",
          {.needs_isolation = true}};
    case Topic::reset:
      if (seen.threads.count() < 2) return std::nullopt;
      return Judgement{
          "reset",
          seen.threads,
          "A thread resets the device while others have work or memory on it.",
          "Under the light model a reset clears its own thread alone. Otherwise remove the call.",
          {.needs_isolation = true}};
    case Topic::handle:
      return Judgement{
          "shared_handle", seen.threads,
          "Threads set different streams on one handle, so work can go to another thread's stream.",
          "No model cures this. Create a handle in each thread, or borrow one from an isoctx::Workspace."};
    case Topic::churn:
      return Judgement{
          "made_in_a_loop", seen.threads, fmt::format("{} were made, few at a time.", seen.count),
          "Make one for each thread and keep it, as isoctx::WorkerPool and isoctx::ThreadContexts do."};
    case Topic::idle:
      if (seen.count == 0 || !any_work) return std::nullopt;
      return Judgement{
          "stray_context", seen.threads,
          fmt::format("Contexts that take memory here and do no work: {}.", seen.count),
          "Choose the device or context first in every thread: any earlier CUDA call makes one on device 0."};
    default:
      return std::nullopt;
  }
}

tools::Finding to_finding(const Observation& seen, const Judgement& judgement, const DescribeSite& describe) {
  tools::Finding finding{.kind = judgement.kind,
                         .symbol = std::string{seen.symbol.view()},
                         .detail = judgement.detail,
                         .advice = judgement.advice};
  for (std::size_t i = 0; i < most_threads; ++i) {
    if (judgement.threads.test(i)) finding.threads.push_back(static_cast<std::int64_t>(i));
  }
  std::set<std::string> sites;
  for (const Site& site : seen.sites) {
    if (site.offsets.front() != 0) sites.insert(describe(site));
  }
  finding.call_sites.assign(sites.begin(), sites.end());
  return finding;
}

}  // namespace

Verdict judge(std::span<const Observation> observations, double seconds, const DescribeSite& describe) {
  const auto any = [&](Topic topic) {
    return std::ranges::count(observations, topic, &Observation::topic) != 0;
  };
  const bool any_work = any(Topic::work);
  Verdict verdict;
  bool needs_isolation = false;
  bool gains_by_isolation = false;
  bool needs_sharing = false;
  std::set<std::vector<std::string>> options;
  for (const Observation& seen : observations) {
    if (seen.topic == Topic::unseen) verdict.unseen.emplace_back(seen.symbol.view());
    const auto judgement = judge_one(seen, seconds, any_work);
    if (!judgement) continue;
    verdict.findings.push_back(to_finding(seen, *judgement, describe));
    needs_isolation |= judgement->bearing.needs_isolation;
    gains_by_isolation |= judgement->bearing.gains_by_isolation;
    needs_sharing |= judgement->bearing.needs_sharing;
    options.insert(judgement->bearing.options);
  }

  // Speed alone is no reason to isolate a program whose threads work together.
  const bool isolate = needs_isolation || (gains_by_isolation && !needs_sharing && !any(Topic::managed));
  verdict.model = isolate ? "light" : "shared";
  for (const auto& option : isolate ? options : decltype(options){}) {
    verdict.options.insert(verdict.options.end(), option.begin(), option.end());
  }
  for (const Observation& seen : observations) {
    if (!isolate || seen.topic != Topic::managed) continue;
    verdict.findings.push_back(
        {.kind = "managed_variable",
         .symbol = std::string{seen.symbol.view()},
         .detail = "Threads cannot have a copy each of a __managed__ variable.",
         .advice = "First make it a __device__ variable or cudaMallocManaged memory."});
  }
  verdict.unseen.emplace_back(
      any_work ? "Paths that this run did not take; the program's own locks; pointers inside "
                 "structures; handles of statically linked libraries."
               : "Any work on a GPU: the program did none that reached the hooks.");
  return verdict;
}

}  // namespace isoctx::audit
