! isoctx.h for Fortran, which has the contracts. Compile this file with the program.
module isoctx
  use, intrinsic :: iso_c_binding
  implicit none

  enum, bind(c)
    enumerator :: isoctx_ok = 0, isoctx_invalid_argument, isoctx_wrong_context, isoctx_unavailable, &
      isoctx_context_lost, isoctx_out_of_memory, isoctx_device_fault, isoctx_cuda_error, isoctx_unsolved, &
      isoctx_failed
  end enum

  enum, bind(c)
    enumerator :: isoctx_default_model = 0, isoctx_shared, isoctx_isolated, isoctx_light, isoctx_partitioned
  end enum

  type, bind(c) :: isoctx_options
    integer(c_int) :: model = isoctx_default_model
    integer(c_int) :: device = 0
    integer(c_int) :: multiprocessors = 0
    integer(c_int) :: sleeping_waits = 0
    integer(c_int) :: only_isoctx_launches = 0
  end type

  interface
    integer(c_int) function isoctx_device_count(count) bind(c)
      import
      integer(c_int), intent(out) :: count
    end function

    integer(c_int) function isoctx_context_create(options, context) bind(c)
      import
      type(isoctx_options), intent(in) :: options
      type(c_ptr), intent(out) :: context
    end function

    subroutine isoctx_context_destroy(context) bind(c)
      import
      type(c_ptr), value :: context
    end subroutine

    integer(c_int) function isoctx_context_synchronize(context) bind(c)
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function isoctx_guard_begin(context) bind(c)
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function isoctx_guard_end() bind(c)
      import
    end function

    integer(c_int) function isoctx_workspace_create(context, workspace) bind(c)
      import
      type(c_ptr), value :: context
      type(c_ptr), intent(out) :: workspace
    end function

    integer(c_int) function isoctx_workspace_on_stream(context, stream, workspace) bind(c)
      import
      type(c_ptr), value :: context, stream
      type(c_ptr), intent(out) :: workspace
    end function

    subroutine isoctx_workspace_destroy(workspace) bind(c)
      import
      type(c_ptr), value :: workspace
    end subroutine

    integer(c_int) function isoctx_workspace_synchronize(workspace) bind(c)
      import
      type(c_ptr), value :: workspace
    end function

    integer(c_int) function isoctx_isolate_this_thread(options) bind(c)
      import
      type(isoctx_options), intent(in) :: options
    end function
  end interface

contains

  function isoctx_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    interface
      type(c_ptr) function text() bind(c, name="isoctx_last_error")
        import
      end function
      integer(c_size_t) function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
      end function
    end interface

    call c_f_pointer(text(), letters, [strlen(text())])
    message = transfer(letters, repeat(" ", size(letters)))
  end function
end module
