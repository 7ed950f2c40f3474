#include <fmt/core.h>

#include <algorithm>
#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/partition.hpp>
#include <isoctx/log.hpp>
#include <limits>
#include <map>
#include <utility>

namespace isoctx::detail {
namespace {

/// One of the smallest sets into which the driver splits a device, and who has it.
struct Group {
  CUdevResource resource;
  std::weak_ptr<Partition> holder{};
};

struct Ledger {
  std::vector<Group> groups;
  bool warned = false;
};

struct Ledgers {
  std::mutex mutex;
  std::map<int, Ledger> by_device;
};

/// Only groups from one split can be combined, so each device is split once.
std::vector<Group> split(const Device& device) {
  CUdevResource whole{};
  driver().DeviceGetDevResource(device.handle, &whole, CU_DEV_RESOURCE_TYPE_SM);
  std::vector<CUdevResource> parts(device.multiprocessors);
  auto count = static_cast<unsigned>(parts.size());
  driver().DevSmResourceSplitByCount(parts.data(), &count, &whole, nullptr, 0, 1);
  std::vector<Group> groups(count);
  for (unsigned i = 0; i < count; ++i) groups[i].resource = parts[i];
  return groups;
}

/// The next partition to double up in, or null if all have just ended.
std::shared_ptr<Partition> least_used(const std::vector<Group>& groups) {
  const auto users = [](const Group& group) {
    return group.holder.expired() ? std::numeric_limits<long>::max() : group.holder.use_count();
  };
  return std::ranges::min_element(groups, {}, users)->holder.lock();
}

}  // namespace

std::shared_ptr<Partition> Partition::reserve(const Device& device, unsigned multiprocessors) {
  auto& [mutex, ledgers] = immortal<Ledgers>();
  const std::scoped_lock lock{mutex};
  auto& [groups, warned] = ledgers[device.ordinal];
  if (groups.empty()) groups = split(device);
  const unsigned granule = groups.at(0).resource.sm.smCount;
  if (multiprocessors == 0 || multiprocessors > groups.size() * granule) {
    throw InvalidArgument{fmt::format("a partition of device {} can have 1 to {} multiprocessors, not {}",
                                      device.ordinal, groups.size() * granule, multiprocessors)};
  }

  const std::size_t wanted = (multiprocessors + granule - 1) / granule;
  for (;;) {
    std::vector<Group*> free;
    for (Group& group : groups) {
      if (group.holder.expired() && free.size() < wanted) free.push_back(&group);
    }
    if (free.size() == wanted) {
      std::vector<CUdevResource> resources(wanted);
      std::ranges::transform(free, resources.begin(), &Group::resource);
      auto partition = std::make_shared<Partition>(device, std::move(resources));
      for (Group* group : free) group->holder = partition;
      return partition;
    }
    if (auto partition = least_used(groups)) {
      if (!std::exchange(warned, true)) {
        log(LogLevel::warn,
            fmt::format("device {} has no {} multiprocessors left to reserve; later threads share "
                        "the partitions of earlier ones",
                        device.ordinal, wanted * granule));
      }
      return partition;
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

CUstream Partition::create_stream(unsigned flags, int priority) {
  // cuGreenCtxStreamCreate makes no blocking streams.
  const std::scoped_lock lock{current_};
  CUcontext context = nullptr;
  driver().CtxFromGreenCtx(&context, green_);
  const NativeScope current{context};
  CUstream stream = nullptr;
  driver().StreamCreateWithPriority(&stream, flags, priority);
  return stream;
}

}  // namespace isoctx::detail
