// The scenarios that need the runtime alone.

// clang-format off
#include "globals.cuh"
#include "streams.cuh"
#include "lifetimes.cuh"  // Last of the duets: run plainly, its reset would wreck the others.
#include "several_gpus.cuh"
#include "main.cuh"
// clang-format on
