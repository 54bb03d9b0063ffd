! A runner of the module fanfold_ensemble that spans the ranks of an MPI communicator. Compile it with your MPI.
module fanfold_ensemble_mpi
  use, intrinsic :: iso_c_binding
  use fanfold_ensemble
  use mpi
  implicit none
  private
  public :: fanfold_run_mpi

contains

  ! fanfold_run, for all ranks of `comm` to call. This one holds the state's values from `first` to `last`.
  ! With the module mpi_f08, pass comm%mpi_val.
  integer function fanfold_run_mpi(job_file, model, comm, first, last)
    character(*), intent(in) :: job_file
    class(fanfold_model), intent(inout), target :: model
    integer, intent(in) :: comm, first, last
    integer, target :: handle
    integer :: rank, ranks, status
    type(fanfold_team) :: team

    handle = comm
    call mpi_comm_rank(comm, rank, status)
    call mpi_comm_size(comm, ranks, status)
    team = fanfold_team(rank, ranks, first - 1, last - first + 1, c_loc(handle), &
                        c_funloc(broadcast), c_funloc(scatter), c_funloc(gather))
    fanfold_run_mpi = fanfold_run(job_file, model, team)
  end function

  ! As MPI counts them. Only rank 0 has any.
  function narrowed(comm, numbers)
    integer, intent(in) :: comm
    integer(c_int64_t), intent(in) :: numbers(*)
    integer, allocatable :: narrowed(:)
    integer :: rank, ranks, status
    call mpi_comm_rank(comm, rank, status)
    call mpi_comm_size(comm, ranks, status)
    narrowed = int(numbers(:merge(ranks, 0, rank == 0)))
  end function

  integer(c_int) function broadcast(context, words, count) bind(c, name="")
    type(c_ptr), value :: context
    integer(c_int64_t), intent(inout) :: words(*)
    integer(c_int64_t), value :: count
    integer, pointer :: comm
    integer :: status
    call c_f_pointer(context, comm)
    call mpi_bcast(words, int(count), mpi_integer8, 0, comm, status)
    broadcast = status
  end function

  integer(c_int) function scatter(context, whole, counts, starts, part, count) bind(c, name="")
    type(c_ptr), value :: context
    integer(c_int64_t), intent(in) :: whole(*), counts(*), starts(*)
    integer(c_int64_t), intent(inout) :: part(*)
    integer(c_int64_t), value :: count
    integer, pointer :: comm
    integer :: status
    call c_f_pointer(context, comm)
    call mpi_scatterv(whole, narrowed(comm, counts), narrowed(comm, starts), mpi_integer8, &
                      part, int(count), mpi_integer8, 0, comm, status)
    scatter = status
  end function

  integer(c_int) function gather(context, part, count, whole, counts, starts) bind(c, name="")
    type(c_ptr), value :: context
    integer(c_int64_t), intent(in) :: part(*), counts(*), starts(*)
    integer(c_int64_t), value :: count
    integer(c_int64_t), intent(inout) :: whole(*)
    integer, pointer :: comm
    integer :: status
    call c_f_pointer(context, comm)
    call mpi_gatherv(part, int(count), mpi_integer8, &
                     whole, narrowed(comm, counts), narrowed(comm, starts), mpi_integer8, 0, comm, status)
    gather = status
  end function

end module
