#include <algorithm>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/native_context.hpp>
#include <isoctx/detail/nested_use.hpp>
#include <isoctx/detail/replicas.hpp>
#include <optional>
#include <vector>

namespace isoctx::detail {

/// One copy. Its memory is freed in the order of the stream that built it, so that stream is first made to
/// wait for every reader's.
class Replicas::Replica {
 public:
  Replica() = default;
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  ~Replica() {
    for (const Stream& reader : readers_) follow(reader);
  }

  const void* on(Workspace& gpu, const Build& build) {
    const std::scoped_lock lock{mutex_};
    if (!value_) {
      // On a stream of its own, so that no reader waits for unrelated work of the first.
      Workspace builder{gpu.domain()};
      const NestedUse nested{builder};
      const Activation active = builder.activate();
      auto built = build(builder);
      builder.synchronize();
      home_ = builder.stream();
      value_ = std::move(built);
    }
    if (std::ranges::find(readers_, gpu.stream()) == readers_.end()) {
      std::erase_if(readers_, [this](const Stream& reader) {
        const bool abandoned = reader.unique();
        if (abandoned) follow(reader);
        return abandoned;
      });
      readers_.push_back(gpu.stream());
    }
    return value_.get();
  }

  /// Whether nothing but this copy keeps its context alive. Each stream holds its domain once.
  [[nodiscard]] bool orphaned() {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    return lock && home_ && home_->domain()->native().created() &&
           std::ranges::all_of(readers_, &Stream::unique) &&
           std::ranges::count(readers_, home_->domain(), &Stream::domain) == std::ssize(readers_) &&
           home_->domain().use_count() == std::ssize(readers_) + 1;
  }

 private:
  void follow(const Stream& reader) const noexcept {
    clean_up("order a free after its readers", [&] { home_->wait(reader); });
  }

  std::mutex mutex_;
  std::optional<Stream> home_;
  std::vector<Stream> readers_;
  std::shared_ptr<const void> value_;
};

Replicas::Replicas(Build build) : build_{std::move(build)} {}

Replicas::~Replicas() = default;

const void* Replicas::on(Workspace& gpu) {
  std::unique_lock lock{mutex_};
  auto& replica = by_space_[gpu.domain()->origin().space];
  if (!replica) {
    replica = std::make_unique<Replica>();
    std::erase_if(by_space_, [](const auto& entry) { return entry.second && entry.second->orphaned(); });
  }
  lock.unlock();
  return replica->on(gpu, build_);
}

}  // namespace isoctx::detail
