#pragma once

// Contexts, memory and threads. It needs no nvcc and no math library: each library's handle, and each
// workload, has a header of its own.

#include <isoctx/allocator.hpp>
#include <isoctx/batcher.hpp>
#include <isoctx/context.hpp>
#include <isoctx/error.hpp>
#include <isoctx/event.hpp>
#include <isoctx/log.hpp>
#include <isoctx/module.hpp>
#include <isoctx/read_only.hpp>
#include <isoctx/thread_contexts.hpp>
#include <isoctx/worker_pool.hpp>
#include <isoctx/workspace.hpp>
