#include "inheritance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <isoctx/activation.hpp>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/compartment.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/raw_handles.hpp>
#include <isoctx/log.hpp>
#include <ranges>
#include <string_view>
#include <vector>

#include "interpose/device_code.hpp"
#include "run_options.hpp"
#include "tenant.hpp"

namespace isoctx::hooks {

/// The domains of all threads at one place.
struct Inheritance::Family {
  [[nodiscard]] std::shared_ptr<Domain> main() {
    const std::scoped_lock lock{mutex};
    return main_domain.lock();
  }

  void report() {
    std::unique_lock lock{mutex};
    const auto members = workers;
    lock.unlock();
    for (const auto& member : members) {
      if (const auto worker = member.lock()) Tenant::of(*worker).inheritance().report();
    }
  }

  std::atomic<std::uint64_t> edition = 0;  ///< Counts main's writes to inherited variables.
  std::mutex mutex;
  std::weak_ptr<Domain> main_domain;
  std::vector<std::weak_ptr<Domain>> workers;

  struct All {
    std::mutex mutex;
    std::map<Place, std::unique_ptr<Family>> by_place;
  };
};

namespace {

using detail::driver;

/// Names for which something has happened already.
class Names {
 public:
  bool add(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    return names_.insert(name).second;
  }

 private:
  std::mutex mutex_;
  std::set<std::string> names_;
};
struct ReportedNames : Names {};
struct MatchedNames : Names {};

bool is_inherited(const std::string& linker_name) {
  const std::string name = source_name(linker_name);
  bool inherited = false;
  for (const std::string& wanted : run_options().inherit) {
    if (wanted != linker_name && wanted != name && !name.ends_with("::" + wanted)) continue;
    detail::immortal<MatchedNames>().add(wanted);
    inherited = true;
  }
  return inherited;
}

/// Queues a copy on a stream that waits for none of the program's, and waits for it.
void copy_aside(const std::invocable<CUstream> auto& queue) {
  const detail::RawStream stream = detail::make_stream(CU_STREAM_NON_BLOCKING);
  queue(stream.get());
  driver().StreamSynchronize(stream.get());
}

/// Of the first mebibyte, which tells well enough whether a variable has been set.
std::size_t digest(Domain& owner, CUdeviceptr address, std::size_t bytes) {
  const Activation active{owner};
  std::string value(std::min(bytes, std::size_t{1} << 20U), '\0');
  copy_aside([&](CUstream stream) {
    driver().MemcpyAsync(detail::address(value.data()), address, value.size(), stream);
  });
  return std::hash<std::string>{}(value);
}

}  // namespace

void Inheritance::join(Place place, bool as_main) {
  auto& all = detail::immortal<Family::All>();
  const std::scoped_lock lock{all.mutex};
  auto& family = all.by_place[place];
  if (!family) family = std::make_unique<Family>();
  family_ = family.get();
  is_main_ = as_main;

  const std::scoped_lock family_lock{family->mutex};
  std::erase_if(family->workers, std::mem_fn(&std::weak_ptr<Domain>::expired));
  (as_main ? family->main_domain : family->workers.emplace_back()) = domain_.weak_from_this();
}

Inheritance::Variable* Inheritance::track(const std::shared_ptr<Library>& library, const std::string& name) {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  const CUresult status =
      driver().LibraryGetGlobal.unchecked(&address, &bytes, library_in(domain_, library), name.c_str());
  if (status != CUDA_SUCCESS) return nullptr;
  Variable& variable = variables_[address];
  if (variable.library.expired()) {
    variable = {.library = library,
                .name = name,
                .address = address,
                .bytes = bytes,
                .inherited = is_inherited(name)};
    if (is_main_) variable.baseline = digest(domain_, address, bytes);
  }
  return &variable;
}

void Inheritance::admit(const std::shared_ptr<Library>& library) {
  if (family_ == nullptr) return;
  {
    const std::scoped_lock lock{mutex_};
    if (!libraries_.insert(library).second) return;
    if (is_main_) {
      const auto names = globals_in(library->code);
      if (!names) unlisted_.push_back(library);
      for (const auto& name : names.value_or(run_options().inherit)) track(library, name);
    }
  }
  if (!is_main_ && !run_options().inherit.empty()) inherit();
}

void Inheritance::note_lookup(const std::shared_ptr<Library>& library, const char* name,
                              CUdeviceptr address) {
  if (family_ == nullptr) return;
  const std::scoped_lock lock{mutex_};
  const auto known = variables_.find(address);
  if (known == variables_.end() || known->second.library.expired()) track(library, name);
}

void Inheritance::note_write(CUdeviceptr address) {
  if (family_ == nullptr) return;
  const std::scoped_lock lock{mutex_};
  const auto after = variables_.upper_bound(address);
  if (after == variables_.begin()) return;
  Variable& variable = std::prev(after)->second;
  if (address - variable.address >= variable.bytes) return;
  variable.written = true;
  if (is_main_ && variable.inherited) variable.edition = ++family_->edition;
}

void Inheritance::catch_up() {
  if (family_ == nullptr || is_main_ || edition_seen_ == family_->edition) return;
  domain_.synchronize();
  inherit();
}

void Inheritance::compare_with(Domain& main, const auto& visit) {
  const Activation active{domain_};
  Inheritance& mains = Tenant::of(main).inheritance();
  const std::scoped_lock lock{mutex_, mains.mutex_};
  for (const Variable& theirs : mains.variables_ | std::views::values) {
    const auto library = theirs.library.lock();
    Variable* own = library && libraries_.contains(library) ? track(library, theirs.name) : nullptr;
    if (own != nullptr && !own->written) visit(theirs, *own);
  }
}

void Inheritance::inherit() {
  const std::uint64_t edition = edition_seen_ = family_->edition.load();
  const auto main = family_->main();
  if (!main) return;
  main->synchronize();
  compare_with(*main, [&](const Variable& mains, Variable& own) {
    if (!own.inherited || (own.baseline && own.edition >= mains.edition)) return;
    copy_aside([&](CUstream stream) {
      driver().MemcpyPeerAsync(own.address, domain_.get(), mains.address, main->get(), own.bytes, stream);
    });
    own.baseline = digest(domain_, own.address, own.bytes);
    own.edition = std::min(mains.edition, edition);  // A later write may not have landed yet.
  });
}

void Inheritance::report_unlisted(Inheritance& mains) {
  const std::scoped_lock lock{mutex_, mains.mutex_};
  static std::atomic_flag reported;
  const auto is_used_here = [&](const auto& library) { return libraries_.contains(library); };
  if (std::ranges::none_of(mains.unlisted_, is_used_here) || reported.test_and_set()) return;
  detail::log(
      LogLevel::warn,
      "the main thread and another used device code that is compressed or only PTX, where isoctx cannot see "
      "what kernels do to globals; if one of main fills a table for the others, name it with --inherit");
}

void Inheritance::report() {
  const auto main = family_->main();
  if (!main) return;
  if (run_options().inherit.empty()) report_unlisted(Tenant::of(*main).inheritance());
  compare_with(*main, [&](const Variable& mains, const Variable& own) {
    const auto start = own.baseline ? own.baseline : mains.baseline;
    if (digest(*main, mains.address, mains.bytes) == start ||
        digest(domain_, own.address, own.bytes) != start)
      return;
    const std::string name = source_name(own.name);
    if (!detail::immortal<ReportedNames>().add(name)) return;
    detail::log(
        LogLevel::warn,
        own.inherited
            ? fmt::format("the main thread changed '{}' after another thread had inherited it", name)
            : fmt::format("the main thread set '{0}', but another thread used that module and never received "
                          "the value; if it needs it, add --inherit '{0}'",
                          name));
  });
}

void Inheritance::settle() {
  if (family_ == nullptr) return;
  is_main_ ? family_->report() : report();
  const std::scoped_lock lock{mutex_};
  libraries_.clear();
  unlisted_.clear();
  variables_.clear();
}

void Inheritance::settle_all() {
  auto& all = detail::immortal<Family::All>();
  const std::scoped_lock lock{all.mutex};
  for (const auto& family : all.by_place | std::views::values) {
    detail::clean_up("compare the threads' globals", [&] { family->report(); });
  }
  for (const std::string& name : run_options().inherit) {
    if (detail::immortal<MatchedNames>().add(name)) {
      detail::log(LogLevel::warn,
                  fmt::format("--inherit '{}' names no variable that the program used", name));
    }
  }
}

}  // namespace isoctx::hooks
