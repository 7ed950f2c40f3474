#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/error.hpp>
#include <isoctx/gridding_pipeline.hpp>
#include <list>
#include <mutex>
#include <ranges>

#include "arguments.hpp"
#include "fft.hpp"
#include "pipeline_slot.hpp"

namespace isoctx {
namespace {

using detail::PipelineSlot;

/// More frames under way than this keep the link no busier.
constexpr std::size_t max_depth = 32;

detail::FrameSizes frame_sizes(const GriddingShape& shape, const PipelineOptions& options) {
  const std::size_t grid = shape.cells() * shape.coils;
  if (!options.maps.empty()) detail::require_size(options.maps.size(), grid, "the array of maps");
  const detail::FrameSizes sizes{.entries = options.max_entries,
                                 .samples = detail::element_count({shape.samples, shape.coils}),
                                 .weights = options.weighted ? shape.samples : 0,
                                 .grid = grid,
                                 .image = options.maps.empty() ? grid : shape.cells()};
  // Below this, no count of bytes overflows.
  detail::require_at_most(std::max({sizes.entries, sizes.samples, sizes.grid}), std::size_t{1} << 48U,
                          "the size of a frame's largest array");
  return sizes;
}

std::size_t affordable_depth(const detail::FrameSizes& sizes, const PipelineOptions& options) {
  const std::size_t slot = PipelineSlot::bytes(sizes);
  const std::size_t maps = options.maps.size_bytes();
  if (options.memory_budget < maps + slot) {
    throw InvalidArgument{fmt::format("the memory budget is {} bytes, but a single frame needs {}",
                                      options.memory_budget, maps + slot)};
  }
  return std::min((options.memory_budget - maps) / slot, max_depth);
}

}  // namespace

/// Slots wait in the order of their last use, so the one that a submit takes is the nearest to done.
class GriddingPipeline::State {
 public:
  State(const std::shared_ptr<Domain>& domain, const Gridding& gridding, const PipelineOptions& options) {
    const detail::FrameSizes sizes = frame_sizes(gridding.shape(), options);
    depth_ = affordable_depth(sizes, options);
    Workspace gpu{domain};
    detail::require_fft_length(gpu.device(), std::max(gridding.shape().height, gridding.shape().width));
    maps_ = gpu.upload(options.maps);
    gpu.synchronize();
    while (waiting_.size() < depth_) waiting_.emplace_back(domain, gridding, sizes, maps_);
  }

  std::size_t submit(const auto& frame, const Image& image) {
    Loan loan{*this};
    const std::size_t number = submitted_++;
    loan.slot().empty();
    loan.slot().start(frame, image, number);
    return number;
  }

  void finish() {
    auto lock = enter();
    returned_.wait(lock, [this] { return waiting_.size() == depth_; });
    PipelineSlot::Faults faults;
    for (PipelineSlot& slot : waiting_) {
      slot.empty();
      faults.merge(slot.take_faults());
    }
    submitted_ = 0;
    if (faults.empty()) return;
    const auto& [first, reason] = *faults.begin();
    throw InvalidArgument{fmt::format("in frame {}, {}; all images are right but those of frames {}", first,
                                      reason, fmt::join(faults | std::views::keys, ", "))};
  }

  [[nodiscard]] std::size_t depth() const noexcept { return depth_; }

 private:
  [[nodiscard]] std::unique_lock<std::mutex> enter() {
    std::ignore = detail::driver();  // Throws in the child of a fork, where no slot would come back.
    return std::unique_lock{mutex_};
  }

  /// Holds a slot for one thread until the end of the scope.
  class Loan {
   public:
    explicit Loan(State& state) : state_{state} {
      auto lock = state_.enter();
      state_.returned_.wait(lock, [this] { return !state_.waiting_.empty(); });
      held_.splice(held_.end(), state_.waiting_, state_.waiting_.begin());
    }
    ~Loan() {
      const std::scoped_lock lock{state_.mutex_};
      state_.waiting_.splice(state_.waiting_.end(), held_);
      state_.returned_.notify_all();
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    [[nodiscard]] PipelineSlot& slot() { return held_.front(); }

   private:
    State& state_;
    std::list<PipelineSlot> held_;
  };

  std::size_t depth_;
  std::atomic<std::size_t> submitted_ = 0;
  Buffer<Gridding::Complex> maps_;  // Outlives the slots, whose streams wait for their work as they end.
  std::mutex mutex_;
  std::condition_variable returned_;
  std::list<PipelineSlot> waiting_;
};

GriddingPipeline::GriddingPipeline(const std::shared_ptr<Domain>& domain, const Gridding& gridding,
                                   const PipelineOptions& options)
    : state_{std::make_unique<State>(domain, gridding, options)} {}
GriddingPipeline::GriddingPipeline(GriddingPipeline&&) noexcept = default;
GriddingPipeline& GriddingPipeline::operator=(GriddingPipeline&&) noexcept = default;
GriddingPipeline::~GriddingPipeline() { detail::abandon_if_forked(state_); }

std::size_t GriddingPipeline::submit(const Builder& build, const Image& image) {
  return state_->submit(build, image);
}
std::size_t GriddingPipeline::submit(const GriddingFrame& frame, const Image& image) {
  return state_->submit(frame, image);
}
void GriddingPipeline::finish() { state_->finish(); }
std::size_t GriddingPipeline::depth() const noexcept { return state_->depth(); }

}  // namespace isoctx
