! fanfold/ensemble.h for Fortran 2008. Compile this file with your program, and link libfanfold_ensemble.
! docs/ensemble-models.md is the manual. Positions in a state count from 1 here.
module fanfold_ensemble
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: fanfold_turn, fanfold_team, fanfold_model, fanfold_run, fanfold_error, fanfold_fail, fanfold_leave
  public :: fanfold_uniform, fanfold_normal

  integer, parameter, public :: fanfold_done = 0, fanfold_failed = 1, fanfold_bad_input = 2

  type, bind(c) :: fanfold_turn
    integer(c_int64_t) :: member, cycle, seed
  end type

  ! As in C, where slice_start counts from 0. The module fanfold_ensemble_mpi fills one in.
  type, bind(c) :: fanfold_team
    integer(c_int64_t) :: rank, ranks, slice_start, slice_size
    type(c_ptr) :: context
    type(c_funptr) :: broadcast, scatter, gather
  end type

  ! Extend it. A procedure fails the job by calling fanfold_fail before it returns.
  type, abstract :: fanfold_model
    integer :: state_size = 0, observation_size = 0
    integer :: summary_size = 0 ! above 0 if you override `summary`
  contains
    procedure(changes_state), deferred :: init
    procedure(changes_state), deferred :: step
    procedure(weighs_state), deferred :: log_weight
    procedure :: summary => no_summary
  end type

  abstract interface
    subroutine changes_state(self, turn, state)
      import :: fanfold_model, fanfold_turn, c_double
      class(fanfold_model), intent(inout) :: self
      type(fanfold_turn), intent(in) :: turn
      real(c_double), intent(inout) :: state(:)
    end subroutine
    real(c_double) function weighs_state(self, turn, state, observation)
      import :: fanfold_model, fanfold_turn, c_double
      class(fanfold_model), intent(inout) :: self
      type(fanfold_turn), intent(in) :: turn
      real(c_double), intent(in) :: state(:), observation(:)
    end function
  end interface

  type, bind(c) :: c_model
    integer(c_int64_t) :: state_size, observation_size, summary_size
    type(c_ptr) :: context
    type(c_funptr) :: init, step, log_weight, summary
  end type

  type :: run_context
    class(fanfold_model), pointer :: model
    integer(c_int64_t) :: slice_size
  end type

  interface
    integer(c_int) function c_run(job_file, model, team) bind(c, name="fanfold_ensemble_run")
      import
      character(kind=c_char), intent(in) :: job_file(*)
      type(c_model), intent(in) :: model
      type(c_ptr), value :: team
    end function
    type(c_ptr) function c_error() bind(c, name="fanfold_ensemble_error")
      import
    end function
    integer(c_int) function c_fail(reason) bind(c, name="fanfold_ensemble_fail")
      import
      character(kind=c_char), intent(in) :: reason(*)
    end function
    subroutine fanfold_leave() bind(c, name="fanfold_ensemble_leave")
    end subroutine
    pure real(c_double) function c_uniform(turn, draw, position) bind(c, name="fanfold_ensemble_uniform")
      import
      type(fanfold_turn), intent(in) :: turn
      integer(c_int64_t), value :: draw, position
    end function
    pure real(c_double) function c_normal(turn, draw, position) bind(c, name="fanfold_ensemble_normal")
      import
      type(fanfold_turn), intent(in) :: turn
      integer(c_int64_t), value :: draw, position
    end function
    integer(c_size_t) function c_length(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

  integer(c_int), save :: call_status = 0 ! of the procedure that is running

contains

  ! Gives fanfold_done, fanfold_failed or fanfold_bad_input.
  integer function fanfold_run(job_file, model, team)
    character(*), intent(in) :: job_file
    class(fanfold_model), intent(inout), target :: model
    type(fanfold_team), intent(in), target, optional :: team
    type(run_context), target :: context
    type(c_model) :: plain
    type(c_ptr) :: given

    context%model => model
    context%slice_size = model%state_size
    given = c_null_ptr
    if (present(team)) then
      context%slice_size = team%slice_size
      given = c_loc(team)
    end if
    plain = c_model(model%state_size, model%observation_size, model%summary_size, c_loc(context), &
                    c_funloc(call_init), c_funloc(call_step), c_funloc(call_log_weight), c_null_funptr)
    if (model%summary_size /= 0) plain%summary = c_funloc(call_summary)
    fanfold_run = c_run(trim(job_file)//c_null_char, plain, given)
  end function

  function fanfold_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_error(), letters, [c_length(c_error())])
    allocate (character(size(letters)) :: message)
    if (size(letters) > 0) message = transfer(letters, message)
  end function

  subroutine fanfold_fail(reason)
    character(*), intent(in) :: reason
    call_status = c_fail(trim(reason)//c_null_char)
  end subroutine

  elemental real(c_double) function fanfold_uniform(turn, draw, position)
    type(fanfold_turn), intent(in) :: turn
    integer, intent(in) :: draw, position
    fanfold_uniform = c_uniform(turn, int(draw, c_int64_t), int(position - 1, c_int64_t))
  end function

  elemental real(c_double) function fanfold_normal(turn, draw, position)
    type(fanfold_turn), intent(in) :: turn
    integer, intent(in) :: draw, position
    fanfold_normal = c_normal(turn, int(draw, c_int64_t), int(position - 1, c_int64_t))
  end function

  subroutine no_summary(self, turn, state, values)
    class(fanfold_model), intent(inout) :: self
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(in) :: state(:)
    real(c_double), intent(inout) :: values(:)
    call fanfold_fail("the model has a `summary_size`, but does not override `summary`")
  end subroutine

  function enter(context) result(run)
    type(c_ptr), intent(in) :: context
    type(run_context), pointer :: run
    call c_f_pointer(context, run)
    call_status = 0
  end function

  integer(c_int) function call_init(context, turn, state) bind(c, name="")
    type(c_ptr), value :: context
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(inout) :: state(*)
    type(run_context), pointer :: run
    run => enter(context)
    call run%model%init(turn, state(:run%slice_size))
    call_init = call_status
  end function

  integer(c_int) function call_step(context, turn, state) bind(c, name="")
    type(c_ptr), value :: context
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(inout) :: state(*)
    type(run_context), pointer :: run
    run => enter(context)
    call run%model%step(turn, state(:run%slice_size))
    call_step = call_status
  end function

  integer(c_int) function call_log_weight(context, turn, state, observation, weight) bind(c, name="")
    type(c_ptr), value :: context
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(in) :: state(*), observation(*)
    real(c_double), intent(out) :: weight
    type(run_context), pointer :: run
    run => enter(context)
    weight = run%model%log_weight(turn, state(:run%slice_size), observation(:run%model%observation_size))
    call_log_weight = call_status
  end function

  integer(c_int) function call_summary(context, turn, state, summary) bind(c, name="")
    type(c_ptr), value :: context
    type(fanfold_turn), intent(in) :: turn
    real(c_double), intent(in) :: state(*)
    real(c_double), intent(inout) :: summary(*)
    type(run_context), pointer :: run
    run => enter(context)
    call run%model%summary(turn, state(:run%slice_size), summary(:run%model%summary_size))
    call_summary = call_status
  end function

end module
