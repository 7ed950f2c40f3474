#include <isoctx/isoctx.h>
#include <stdio.h>

int main(void) {
  int devices = 0;
  if (isoctx_device_count(&devices) == ISOCTX_UNAVAILABLE) return 77;
  // Both refuse unless the hooks have taken hold.
  isoctx_context* context = NULL;
  const int failed = isoctx_isolate_this_thread(NULL) != ISOCTX_OK ||
                     isoctx_context_create(&(isoctx_options){.model = ISOCTX_LIGHT}, &context) != ISOCTX_OK;
  isoctx_context_destroy(context);
  fputs(isoctx_last_error(), stderr);
  return failed;
}
