! Tracks a body on a line from noisy fixes of its position. The state is its position and its velocity.
module tracking
  use, intrinsic :: iso_c_binding, only: c_double
  use fanfold_ensemble
  implicit none

  type, extends(fanfold_model) :: body
    real(c_double) :: jolt = 0.3_c_double, fix_error = 1.0_c_double
  contains
    procedure :: init, step, log_weight
  end type

contains

  subroutine init(self, turn, state)
    class(body), intent(inout) :: self
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(inout) :: state(:)
    state = fanfold_normal(turn, 0, [1, 2])
  end subroutine

  subroutine step(self, turn, state)
    class(body), intent(inout) :: self
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(inout) :: state(:)
    state = [state(1) + state(2), state(2)] + self%jolt*fanfold_normal(turn, 0, [1, 2])
  end subroutine

  real(c_double) function log_weight(self, turn, state, observation)
    class(body), intent(inout) :: self
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(in) :: state(:), observation(:)
    real(c_double), parameter :: pi = acos(-1.0_c_double)
    log_weight = -(((observation(1) - state(1))/self%fix_error)**2 + log(2*pi*self%fix_error**2))/2
  end function

end module

program tracker
  use, intrinsic :: iso_fortran_env, only: error_unit
  use tracking
  implicit none
  type(body) :: model
  character(4096) :: job_file
  integer :: status

  if (command_argument_count() /= 1) then
    write (error_unit, "(a)") "usage: ensemble_fortran JOBFILE"
    stop fanfold_bad_input, quiet=.true.
  end if
  call get_command_argument(1, job_file)
  model%state_size = 2
  model%observation_size = 1
  status = fanfold_run(job_file, model)
  if (status /= fanfold_done) write (error_unit, "(2a)") "ensemble_fortran: ", fanfold_error()
  stop status, quiet=.true.
end program
