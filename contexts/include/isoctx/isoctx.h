// The C interface to contexts, guards and workspaces, for C99 and for whatever can call C. lu.h adds the
// batched solve, and isoctx.f90 is the same for Fortran.
//
// No call lets an exception out. One that fails returns its status, leaves its results null, and keeps a
// message for isoctx_last_error(). Each `destroy` call takes null, and may come on any thread and in any
/// order.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, performance-enum-size)

/// Each failure but the last two is that of the exception of like name in error.hpp.
typedef enum isoctx_status {
  ISOCTX_OK = 0,
  ISOCTX_INVALID_ARGUMENT = 1,
  ISOCTX_WRONG_CONTEXT = 2,
  ISOCTX_UNAVAILABLE = 3,
  ISOCTX_CONTEXT_LOST = 4,
  ISOCTX_OUT_OF_MEMORY = 5,
  ISOCTX_DEVICE_FAULT = 6,
  ISOCTX_CUDA_ERROR = 7,
  ISOCTX_UNSOLVED = 8,  ///< A linear system was singular or not finite.
  ISOCTX_FAILED = 9     ///< Anything else.
} isoctx_status;

/// The message of this thread's last failed call, or "". It is valid until the thread's next failure.
const char* isoctx_last_error(void);

/// The values of isoctx_options::model. See isoctx::Model.
enum isoctx_model {
  ISOCTX_DEFAULT_MODEL = 0,  ///< What the variable `ISOCTX_MODEL` names, or else `shared`.
  ISOCTX_SHARED = 1,
  ISOCTX_ISOLATED = 2,
  ISOCTX_LIGHT = 3,
  ISOCTX_PARTITIONED = 4
};

/// All zero, or a null pointer in its place, gives the defaults. See isoctx::Settings.
typedef struct isoctx_options {
  int model;
  int device;
  int multiprocessors;       ///< What a `partitioned` context reserves.
  int sleeping_waits;        ///< Unless zero, a thread that waits for the GPU sleeps.
  int only_isoctx_launches;  ///< Unless zero, `light` and `partitioned` do without the hooks.
} isoctx_options;

/// Thread-safe. The context lasts until this handle, its workspaces and its guards have all gone.
typedef struct isoctx_context isoctx_context;

/// A stream and a device allocator in a context. One thread uses it at a time.
typedef struct isoctx_workspace isoctx_workspace;

/// What `CUstream` and `cudaStream_t` point to.
struct CUstream_st;

isoctx_status isoctx_device_count(int* count);

/// Leaves the current context as it was.
isoctx_status isoctx_context_create(const isoctx_options* options, isoctx_context** context);
void isoctx_context_destroy(isoctx_context* context);
/// Waits for all work of the context, which under `shared` is that of every thread.
isoctx_status isoctx_context_synchronize(isoctx_context* context);

/// Makes `context` current on this thread, for plain CUDA calls. Guards nest, and end with their thread.
isoctx_status isoctx_guard_begin(isoctx_context* context);
/// Ends this thread's innermost guard, and restores what was current before it. Refuses if there is none.
isoctx_status isoctx_guard_end(void);

/// Works on a new stream.
isoctx_status isoctx_workspace_create(isoctx_context* context, isoctx_workspace** workspace);
/// Works on a stream of that context, which must outlive the workspace. Null means its default stream.
isoctx_status isoctx_workspace_on_stream(isoctx_context* context, struct CUstream_st* stream,
                                         isoctx_workspace** workspace);
void isoctx_workspace_destroy(isoctx_workspace* workspace);
/// Waits for the work queued on the workspace, and returns its errors.
isoctx_status isoctx_workspace_synchronize(isoctx_workspace* workspace);

/// Gives the calling thread a context of its own until it ends, on each device that it uses: see
/// isoctx::isolate_this_thread(). Here the default model is `light`, and `device` plays no part. This one
/// call is in the hook library, isoctx::legacy.
isoctx_status isoctx_isolate_this_thread(const isoctx_options* options);

// NOLINTEND(modernize-use-using, performance-enum-size)
#ifdef __cplusplus
}
#endif
