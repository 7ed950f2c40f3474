// From C: make a context, and solve a batch of dense systems in it. ISOCTX_MODEL chooses the model.

#include <isoctx/lu.h>
#include <stdio.h>
#include <stdlib.h>

enum { count = 100, n = 8 };

static void check(isoctx_status status) {
  if (status == ISOCTX_OK) return;
  puts(isoctx_last_error());
  exit(status == ISOCTX_UNAVAILABLE ? 77 : 1);
}

int main(void) {
  // Row-major matrices, and the right-hand sides that make unknown j equal to j.
  static double a[count][n][n], b[count][n], x[count][n];
  for (int system = 0; system < count; ++system) {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        a[system][i][j] = (double)rand() / RAND_MAX + (i + j == n - 1 ? n : 0);
        b[system][i] += a[system][i][j] * j;
      }
    }
  }

  isoctx_context* context = NULL;
  isoctx_workspace* gpu = NULL;
  check(isoctx_context_create(&(isoctx_options){.only_isoctx_launches = 1}, &context));
  check(isoctx_workspace_create(context, &gpu));
  const isoctx_lu_shape shape = {.scalar = ISOCTX_DOUBLE, .order = n, .right_hand_sides = 1};
  check(isoctx_lu_solve(gpu, &shape, count, a, b, x, NULL));
  isoctx_workspace_destroy(gpu);
  isoctx_context_destroy(context);

  int right = 0;
  for (int system = 0; system < count; ++system) {
    for (int j = 0; j < n; ++j) right += x[system][j] > j - 1e-10 && x[system][j] < j + 1e-10;
  }
  printf("%d of %d unknowns are right\n", right, count * n);
  return right == count * n ? 0 : 1;
}
