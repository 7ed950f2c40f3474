#include <fmt/core.h>

#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/scheduler.hpp>
#include <isoctx/error.hpp>
#include <isoctx/limits.hpp>

namespace isoctx::detail {
namespace {

std::size_t free_mebibytes(const Context& context) {
  const Activation active{*context.domain()};
  return free_device_bytes() >> 20U;
}

/// Says how far a pool got, from the contexts that it made on the device that is now full.
std::string shortage(std::span<const Context> made, std::size_t wanted, std::size_t free_after_first) {
  std::string text = fmt::format("only {} of {} contexts fit", made.size(), wanted);
  if (made.empty()) return text;
  const std::size_t free = free_mebibytes(made.front());
  if (made.size() > 1 && free_after_first > free) {
    const std::size_t each = (free_after_first - free) / (made.size() - 1);
    text += fmt::format("; the rest need {} MiB", each * (wanted - made.size()));
  }
  return text + fmt::format("; {} MiB are free", free);
}

}  // namespace

std::vector<Context> make_contexts(std::size_t count, Model model, std::span<const int> devices,
                                   const Settings& settings) {
  if (count == 0 || count > max_threads) {
    throw InvalidArgument{fmt::format("a pool can have 1 to {} threads, not {}", max_threads, count)};
  }
  if (devices.empty()) throw InvalidArgument{"the list of devices is empty"};

  std::vector<Context> contexts;
  contexts.reserve(count);
  std::vector<std::size_t> free_after_first;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t turn = i % devices.size();
    try {
      contexts.emplace_back(ContextOptions{model, devices[turn], settings});
    } catch (const OutOfMemory& error) {
      std::vector<Context> here;
      for (std::size_t j = turn; j < i; j += devices.size()) here.push_back(contexts[j]);
      const std::size_t wanted = (count - turn + devices.size() - 1) / devices.size();
      throw OutOfMemory{
          fmt::format("device {}: {}; {}", devices[turn],
                      shortage(here, wanted, here.empty() ? 0 : free_after_first[turn]), error.what()),
          error.status()};
    }
    if (i < devices.size()) free_after_first.push_back(free_mebibytes(contexts.back()));
  }
  return contexts;
}

}  // namespace isoctx::detail
