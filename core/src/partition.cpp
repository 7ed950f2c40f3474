#include <fmt/core.h>

#include <algorithm>
#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/partition.hpp>
#include <isoctx/log.hpp>
#include <limits>
#include <utility>

namespace isoctx::detail {

/// Only groups from one split can be combined, so the device is split once.
void Partitions::split() {
  CUdevResource whole{};
  driver().DeviceGetDevResource(device_.handle, &whole, CU_DEV_RESOURCE_TYPE_SM);
  std::vector<CUdevResource> parts(device_.multiprocessors);
  auto count = static_cast<unsigned>(parts.size());
  driver().DevSmResourceSplitByCount(parts.data(), &count, &whole, nullptr, 0, 1);
  for (unsigned i = 0; i < count; ++i) groups_.push_back({parts[i]});
}

std::shared_ptr<Partition> Partitions::lend(const std::vector<std::size_t>& groups) {
  std::vector<CUdevResource> resources(groups.size());
  std::ranges::transform(groups, resources.begin(), [this](std::size_t i) { return groups_[i].resource; });
  Partition& partition = by_groups_.try_emplace(groups, device_, std::move(resources)).first->second;
  std::shared_ptr<Partition> loan{&partition, [](Partition* /*kept*/) {}};
  for (const std::size_t i : groups) groups_[i].loan = loan;
  return loan;
}

/// Null if all loans have just ended.
std::shared_ptr<Partition> Partitions::least_used() const {
  const auto users = [](const Group& group) {
    return group.loan.expired() ? std::numeric_limits<long>::max() : group.loan.use_count();
  };
  return std::ranges::min_element(groups_, {}, users)->loan.lock();
}

std::shared_ptr<Partition> Partitions::reserve(unsigned multiprocessors) {
  const std::scoped_lock lock{mutex_};
  if (groups_.empty()) split();
  const unsigned granule = groups_.at(0).resource.sm.smCount;
  if (multiprocessors == 0 || multiprocessors > groups_.size() * granule) {
    throw InvalidArgument{fmt::format("a partition of device {} can have 1 to {} multiprocessors, not {}",
                                      device_.ordinal, groups_.size() * granule, multiprocessors)};
  }

  const std::size_t wanted = (multiprocessors + granule - 1) / granule;
  for (;;) {
    std::vector<std::size_t> free;
    for (std::size_t i = 0; i < groups_.size() && free.size() < wanted; ++i) {
      if (groups_[i].loan.expired()) free.push_back(i);
    }
    if (free.size() == wanted) return lend(free);
    if (auto loan = least_used()) {
      if (!std::exchange(warned_, true)) {
        log(LogLevel::warn,
            fmt::format("device {} has no {} multiprocessors left to reserve; later threads share "
                        "the partitions of earlier ones",
                        device_.ordinal, wanted * granule));
      }
      return loan;
    }
  }
}

Partition::Partition(const Device& device, std::vector<CUdevResource> groups) {
  CUdevResourceDesc description = nullptr;
  driver().DevResourceGenerateDesc(&description, groups.data(), static_cast<unsigned>(groups.size()));
  driver().GreenCtxCreate(&green_, description, device.handle, CU_GREEN_CTX_DEFAULT_STREAM);
}

Partition::~Partition() {
  clean_up("destroy a green context", [this] { driver().GreenCtxDestroy(green_); });
}

RawStream Partition::create_stream(unsigned flags, int priority) {
  // cuGreenCtxStreamCreate makes no blocking streams.
  const std::scoped_lock lock{current_};
  CUcontext context = nullptr;
  driver().CtxFromGreenCtx(&context, green_);
  const NativeScope current{context};
  return make_stream(flags, priority);
}

}  // namespace isoctx::detail
