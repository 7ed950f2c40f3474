! From Fortran: each OpenMP thread makes a context, and solves a batch of dense systems in it.
program fortran_solve
  use isoctx_lu
  implicit none
  integer, parameter :: threads = 3, n = 12
  integer(c_size_t), parameter :: batch = 50
  integer :: thread, right

  right = 0
  !$omp parallel do num_threads(threads) reduction(+:right)
  do thread = 1, threads
    right = right + solve_batch()
  end do
  print '(i0, " of ", i0, " systems are right")', right, threads * batch
  if (right /= threads * batch) stop 1

contains

  ! Returns how many came out right.
  integer function solve_batch()
    real(c_double) :: a(n, n, batch), b(n, batch), x(n, batch), expected(n, batch)
    type(c_ptr) :: context, gpu
    integer :: system, i

    call random_number(a)
    call random_number(expected)
    do system = 1, batch
      do i = 1, n
        a(i, n + 1 - i, system) = a(i, n + 1 - i, system) + n
      end do
      b(:, system) = matmul(a(:, :, system), expected(:, system))
    end do

    call check(isoctx_context_create(isoctx_options(only_isoctx_launches=1), context))
    call check(isoctx_workspace_create(context, gpu))
    call check(isoctx_lu_solve(gpu, isoctx_lu_shape(scalar=isoctx_double, order=n), batch, a, b, x))
    call isoctx_workspace_destroy(gpu)
    call isoctx_context_destroy(context)
    solve_batch = count(all(abs(x - expected) < 1d-10, dim=1))
  end function

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status == isoctx_ok) return
    !$omp critical
    print '(a)', isoctx_last_error()
    if (status == isoctx_unavailable) stop 77
    stop 1
    !$omp end critical
  end subroutine
end program
