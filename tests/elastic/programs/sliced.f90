! Seven random walks, of which each rank has some, or none. The last rank has the first ones.
module walking
  use, intrinsic :: iso_c_binding, only: c_double
  use fanfold_ensemble
  use mpi
  implicit none

  type, extends(fanfold_model) :: walks
    integer :: first = 1
  contains
    procedure :: init => step
    procedure :: step, log_weight, summary
  end type

contains

  subroutine step(self, turn, state)
    class(walks), intent(inout) :: self
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(inout) :: state(:)
    integer :: i
    state = state + fanfold_uniform(turn, 0, [(self%first + i - 1, i=1, size(state))])
    if (turn%cycle > 3) call fanfold_fail("it has walked too far")
  end subroutine

  ! The greatest of them, which no order of reduction changes.
  subroutine summary(self, turn, state, values)
    class(walks), intent(inout) :: self
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(in) :: state(:)
    real(c_double), intent(inout) :: values(:)
    integer :: status
    call mpi_allreduce([maxval(state)], values, 1, mpi_double_precision, mpi_max, mpi_comm_world, status)
  end subroutine

  real(c_double) function log_weight(self, turn, state, observation)
    class(walks), intent(inout) :: self
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(in) :: state(:), observation(:)
    real(c_double) :: greatest(1)
    call self%summary(turn, state, greatest)
    log_weight = -(greatest(1) - observation(1))**2
  end function

end module

program sliced
  use fanfold_ensemble_mpi
  use walking
  implicit none
  integer, parameter :: firsts(3) = [3, 3, 1], lasts(3) = [7, 2, 2]
  type(walks) :: model
  integer :: rank, ranks, status, last, ignored

  call mpi_init(ignored)
  call mpi_comm_rank(mpi_comm_world, rank, ignored)
  call mpi_comm_size(mpi_comm_world, ranks, ignored)
  model = walks(7, 1, 1, merge(firsts(rank + 1), 1, ranks == 3))
  last = merge(lasts(rank + 1), 7, ranks == 3)
  status = fanfold_run_mpi("job", model, mpi_comm_world, model%first, last)
  call mpi_finalize(ignored)
  if (rank == 0) write (*, "(i0, 1x, a)") status, fanfold_error()
end program
