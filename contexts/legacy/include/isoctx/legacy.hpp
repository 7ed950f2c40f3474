#pragma once

// Linking isoctx::legacy directly into an executable applies a guard's model to all CUDA code inside it.

#include <isoctx/model.hpp>
#include <isoctx/settings.hpp>

namespace isoctx {

/// Gives the calling thread what a thread had under CUDA 3.2, on every device that it goes on to use, until
/// it ends; its memory then goes with it. Only the first call on a thread has an effect, and none has under
/// `isoctx run`. Throws Unavailable if the hooks are not active.
void isolate_this_thread(Model model = Model::light, const Settings& settings = {});

}  // namespace isoctx
