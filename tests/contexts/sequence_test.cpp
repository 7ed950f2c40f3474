// Random sequences of calls, checked against a model of what they should leave. RC_PARAMS can set the seed.

#include <rapidcheck.h>

#include <cstdlib>
#include <deque>
#include <isoctx/worker_pool.hpp>
#include <memory>
#include <vector>

#include "support/gpu_test.hpp"
#include "support/test_module.hpp"

namespace isoctx::test {
namespace {

/// A context as the model sees it: what its module's global should hold.
struct Modelled {
  Context context;
  std::shared_ptr<int> total;
};

class Sequence {
 public:
  static constexpr int kinds_of_step = 8;

  explicit Sequence(const ContextOptions& options) : options_{options} {}
  ~Sequence() {
    while (!guards_.empty()) guards_.pop_back();
  }
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;

  /// `choice` picks among whatever the step could apply to. A step with nothing to apply to does nothing.
  void step(int kind, std::size_t choice) {
    if (kind == 0 && contexts_.size() < 3) contexts_.push_back({Context{options_}, new_total()});
    if (kind == 1 && !guards_.empty()) guards_.pop_back(), guarded_.pop_back();
    if (kind == 2 && !buffers_.empty()) free_buffer(choice % buffers_.size());
    if (kind == 3) submit(static_cast<int>(choice));
    if (kind >= 4 && !contexts_.empty()) use_context(kind, choice);
    const bool right_context = current_context() == (guarded_.empty() ? outside_ : guarded_.back());
    RC_ASSERT(right_context);
  }

  void finish() {
    while (!buffers_.empty()) free_buffer(0);
    for (auto& [future, expected] : futures_) RC_ASSERT(future.get() == expected);
  }

 private:
  std::shared_ptr<int> new_total() {
    return options_.model == Model::shared ? common_total_ : std::make_shared<int>(initial_total);
  }

  void use_context(int kind, std::size_t choice) {
    const auto chosen = contexts_.begin() + static_cast<long>(choice % contexts_.size());
    if (kind == 4) {
      contexts_.erase(chosen);
    } else if (kind == 5) {
      guards_.emplace_back(chosen->context);
      guarded_.push_back(chosen->context.get());
    } else if (kind == 6) {
      const std::vector<int> values(1 + choice, static_cast<int>(choice));
      buffers_.emplace_back(Workspace{chosen->context}.upload(values), values);
    } else {
      Workspace gpu{chosen->context};
      module_.add(gpu, static_cast<int>(choice));
      RC_ASSERT(module_.total(gpu) == (*chosen->total += static_cast<int>(choice)));
    }
  }

  /// Its context's handle may be long gone.
  void free_buffer(std::size_t i) {
    auto freed = std::move(buffers_[i]);
    buffers_.erase(buffers_.begin() + static_cast<long>(i));
    const auto read = [&](Workspace& gpu) { return gpu.download(gpu.receive(std::move(freed.first))); };
    RC_ASSERT(pool_.submit(read).get() == freed.second);
  }

  void submit(int value) {
    const auto echo = [value](Workspace& gpu) { return gpu.download(gpu.upload(std::array{value})).front(); };
    futures_.emplace_back(pool_.submit(echo), value);
  }

  ContextOptions options_;
  CUcontext outside_ = current_context();
  WorkerPool pool_{{.threads = 1, .model = options_.model, .settings = options_.settings}};
  TestModule module_;
  std::shared_ptr<int> common_total_ = std::make_shared<int>(initial_total);
  std::vector<Modelled> contexts_;
  std::deque<ContextGuard> guards_;
  std::vector<CUcontext> guarded_;
  std::vector<std::pair<Buffer<int>, std::vector<int>>> buffers_;
  std::vector<std::pair<Future<int>, int>> futures_;
};

using SequenceTest = ModelTest;
ISOCTX_FOR_EACH_MODEL(SequenceTest);

TEST_P(SequenceTest, OfCreateGuardSubmitFreeAndDestroyKeepsDataGlobalsAndTheCurrentContext) {
  // The real driver takes a quarter of a second to make a context.
  const bool simulated = gpu().device().name.starts_with("Simulated");
  setenv("RC_PARAMS", simulated ? "seed=1 max_success=40" : "seed=1 max_success=3 max_size=60", 0);
  EXPECT_TRUE(rc::check([this] {
    Sequence sequence{{.model = model(), .settings = settings()}};
    for (const auto& [kind, choice] :
         *rc::gen::arbitrary<std::vector<std::pair<std::uint8_t, std::uint8_t>>>()) {
      sequence.step(kind % Sequence::kinds_of_step, choice);
    }
    sequence.finish();
  }));
}

}  // namespace
}  // namespace isoctx::test
