! Global Arrays' Fortran interface, used as NWChem uses it: TCGMSG starts and ends the job, NXTVAL
! hands out the tasks, and each task gets a block of one matrix and accumulates it into another.
! Prints TAP.
program fock
    use, intrinsic :: iso_c_binding, only: c_char, c_int, c_int64_t, c_null_char
    implicit none
#include "mafdecls.fh"
#include "global.fh"
#include "tcgmsg.fh"

    interface
        integer(c_int) function armcix_counter(name, count) bind(c, name='ARMCIX_Counter')
            import :: c_char, c_int, c_int64_t
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), intent(out) :: count
        end function
    end interface

    integer, parameter :: shell = 6, shells = 7, order = shell*shells, iterations = 3
    integer :: density, built, iteration, results = 0, failures = 0

    call pbeginf()
    call ga_initialize()
    if (.not. ma_init(MT_DBL, 100000, 100000)) call ga_error('ma_init failed', 1)
    density = new_matrix('density')
    built = new_matrix('built')
    call report(heap_bytes() >= 8*order*order/nnodes()/2, 'the arrays lie in this library''s heap')

    call fill_density()
    do iteration = 1, iterations
        call add_density_by_tasks()
    end do
    call report(built_is(iterations), 'tasks drawn from NXTVAL build the matrix')
    call ga_symmetrize(built)
    call report(built_is_symmetric(), 'ga_symmetrize gives the mean of the two triangles')
    call report(reductions_agree(), 'reductions and broadcasts agree')

    if (.not. ga_destroy(built)) call ga_error('ga_destroy failed', 1)
    if (.not. ga_destroy(density)) call ga_error('ga_destroy failed', 1)
    if (nodeid() == 0) write (*, '(a,i0)') '1..', results
    call ga_terminate()
    call pend()
    if (failures > 0) error stop 1

contains

    subroutine report(passed, name)
        logical, intent(in) :: passed
        character(*), intent(in) :: name
        integer :: failed(1)

        failed = merge(0, 1, passed)
        call ga_igop(1, failed, 1, '+')
        results = results + 1
        if (failed(1) > 0) failures = failures + 1
        if (nodeid() /= 0) return
        if (failed(1) > 0) write (*, '(a)', advance='no') 'not '
        write (*, '(a,i0,2a)') 'ok ', results, ' - ', name
    end subroutine

    integer function heap_bytes()
        integer(c_int64_t) :: count

        heap_bytes = 0
        if (armcix_counter('heap.bytes'//c_null_char, count) == 0) heap_bytes = int(count)
    end function

    integer function new_matrix(name)
        character(*), intent(in) :: name
        integer :: handle

        if (.not. ga_create(MT_DBL, order, order, name, -1, -1, handle)) &
            call ga_error('ga_create failed', 1)
        call ga_zero(handle)
        new_matrix = handle
    end function

    function density_values() result(values)
        double precision :: values(order, order)
        integer :: i

        values = reshape([(dble(i), i=1, order*order)], [order, order])
    end function

    subroutine fill_density()
        if (nodeid() == 0) call ga_put(density, 1, order, 1, order, density_values(), order)
        call ga_sync()
    end subroutine

    subroutine add_density_by_tasks()
        double precision :: patch(shell, shell)
        integer :: task, i, j

        do
            task = nxtval(nnodes())
            if (task >= shells*shells) exit
            i = mod(task, shells)*shell
            j = task/shells*shell
            call ga_get(density, i + 1, i + shell, j + 1, j + shell, patch, shell)
            call ga_acc(built, i + 1, i + shell, j + 1, j + shell, patch, shell, 1d0)
        end do
        task = nxtval(-nnodes()) ! resets the counter
        call ga_sync()
    end subroutine

    logical function built_equals(expected)
        double precision, intent(in) :: expected(order, order)
        double precision :: found(order, order)

        call ga_get(built, 1, order, 1, order, found, order)
        built_equals = maxval(abs(found - expected)) <= 0
    end function

    logical function built_is(multiple)
        integer, intent(in) :: multiple

        built_is = built_equals(multiple*density_values())
    end function

    logical function built_is_symmetric()
        double precision :: values(order, order)

        values = iterations*density_values()
        built_is_symmetric = built_equals((values + transpose(values))/2)
    end function

    logical function reductions_agree()
        double precision :: total(1), magnitude(1)
        integer :: last(1)

        total = nodeid() + 1
        magnitude = -(nodeid() + 1)
        last = nodeid()
        call ga_dgop(2, total, 1, '+')
        call ga_dgop(3, magnitude, 1, 'absmax')
        call ga_brdcst(4, last, mitob(1), nnodes() - 1)
        reductions_agree = nint(total(1)) == nnodes()*(nnodes() + 1)/2 .and. &
                           nint(magnitude(1)) == nnodes() .and. last(1) == nnodes() - 1
    end function

end program
