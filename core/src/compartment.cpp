#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/compartment.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/neighbourhood.hpp>
#include <isoctx/domain.hpp>
#include <utility>

namespace isoctx::detail {
namespace {

Remains remains_of(CUlibrary copy) {
  return {copy, [](void* library) { driver().LibraryUnload(static_cast<CUlibrary>(library)); },
          nominal_module_bytes};
}

}  // namespace

Compartment::Compartment(Neighbourhood& neighbourhood, std::shared_ptr<Partition> partition)
    : neighbourhood_{neighbourhood}, streams_{std::move(partition)} {
  neighbourhood_.join(streams_);
}

Compartment::~Compartment() {
  neighbourhood_.leave(streams_);
  clean_up("unload a context's modules", [this] { drop_copies(); });
}

void Compartment::drop_copies() {
  for (const Remains& copy : take_copies()) neighbourhood_.defer(copy);
  neighbourhood_.release_if_quiet();
}

std::vector<Remains> Compartment::take_copies() {
  const std::scoped_lock lock{mutex_};
  std::vector<Remains> taken;
  for (const auto& [image, copy] : std::exchange(copies_, {})) taken.push_back(remains_of(copy));
  return taken;
}

CUlibrary Compartment::copy_of(const std::shared_ptr<const Image>& image) {
  const std::scoped_lock lock{mutex_};
  if (const auto known = copies_.find(image); known != copies_.end()) return known->second;
  std::erase_if(copies_, [this](const auto& entry) {
    const bool orphaned = entry.first.expired();
    if (orphaned) neighbourhood_.defer(remains_of(entry.second));
    return orphaned;
  });
  return copies_.emplace(image, image->load()).first->second;
}

CUlibrary library_in(const Domain& domain, const std::shared_ptr<const Image>& image) {
  return domain.compartment() != nullptr ? domain.compartment()->copy_of(image) : image->original;
}

StreamOrder* stream_order(const Domain& domain) noexcept {
  return domain.compartment() != nullptr ? &domain.compartment()->streams() : nullptr;
}

}  // namespace isoctx::detail
