! lu.h for Fortran, which has the contracts. Compile this file, and isoctx.f90, with the program.
module isoctx_lu
  use isoctx
  implicit none

  enum, bind(c)
    enumerator :: isoctx_float = 1, isoctx_double, isoctx_complex_float, isoctx_complex_double
    enumerator :: isoctx_row_major = 0, isoctx_column_major
    enumerator :: isoctx_lu_solved = 0, isoctx_lu_singular, isoctx_lu_not_finite
  end enum

  ! Unlike C's, this is column-major and has one right-hand side by default.
  type, bind(c) :: isoctx_lu_shape
    integer(c_int) :: scalar
    integer(c_int) :: layout = isoctx_column_major
    integer(c_size_t) :: order
    integer(c_size_t) :: right_hand_sides = 1
    integer(c_size_t) :: lda = 0
    integer(c_size_t) :: ldb = 0
  end type

  type, bind(c) :: isoctx_lu_status
    integer(c_int) :: fault
    integer(c_int) :: pivot
  end type

  interface
    integer(c_int) function isoctx_lu_solve(workspace, shape, count, a, b, x, status) bind(c)
      import
      type(c_ptr), value :: workspace
      type(isoctx_lu_shape), intent(in) :: shape
      integer(c_size_t), value :: count
      type(*), intent(in) :: a(*), b(*)
      type(*) :: x(*)
      type(isoctx_lu_status), intent(out), optional :: status(*)
    end function

    integer(c_int) function isoctx_lu_solve_device(workspace, shape, count, a, b, x, status) bind(c)
      import
      type(c_ptr), value :: workspace, a, b, x, status
      type(isoctx_lu_shape), intent(in) :: shape
      integer(c_size_t), value :: count
    end function
  end interface
end module
