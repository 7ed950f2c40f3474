#pragma once

#include <isoctx/workspace.hpp>
#include <memory>

namespace isoctx::detail {

class HandleSet;

/// For code that runs in the middle of other code on one thread. Until the end of the scope the workspace's
/// handles are set aside, and it borrows others whatever the cap: the outer code cannot give any back.
class [[nodiscard]] NestedUse {
 public:
  explicit NestedUse(Workspace& gpu) noexcept;
  ~NestedUse();
  NestedUse(const NestedUse&) = delete;
  NestedUse& operator=(const NestedUse&) = delete;

 private:
  Workspace::State& state_;
  std::unique_ptr<HandleSet> outer_;
};

}  // namespace isoctx::detail
