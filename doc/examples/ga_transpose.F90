! Global Arrays from Fortran, as NWChem uses it: ranks draw tasks from a shared counter, and each
! task gets a patch of one matrix and accumulates its transpose into another.
!
!     mpirun -np 4 ga_transpose
!
! Nothing here names Longarm: it is the ARMCI that Global Arrays is linked with. Compile it with
! the size of integer that Global Arrays was built for, which on Debian is -fdefault-integer-8.
program ga_transpose
    implicit none
#include "mafdecls.fh"
#include "global.fh"

    integer, parameter :: width = 20, across = 30, order = width*across, tasks = across*across
    integer :: a, b, counter, task, wrong(1)

    ! This starts MPI. MPI_Init would do as well, but takes an integer of MPI's size.
    call pbeginf()
    call ga_initialize()
    if (.not. ma_init(MT_DBL, 100000, 100000)) call ga_error('ma_init failed', 1)
    a = new_array(MT_DBL, order, 'A')
    b = new_array(MT_DBL, order, 'B')
    counter = new_array(MT_INT, 1, 'counter')

    call fill_a()
    do
        task = ga_read_inc(counter, 1, 1, 1)
        if (task >= tasks) exit
        call do_task(mod(task, across)*width, task/across*width)
    end do
    call ga_sync()

    wrong = wrong_in_b()
    call ga_igop(1, wrong, 1, '+')
    if (ga_nodeid() == 0) print '(3(a,i0),a)', 'ga_transpose: ', tasks, ' tasks on ', &
        ga_nnodes(), ' ranks, ', wrong(1), ' wrong'
    call ga_terminate()
    call pend()
    if (wrong(1) /= 0) error stop 1

contains

    integer function new_array(element_type, extent, name) result(array)
        integer, intent(in) :: element_type, extent
        character(*), intent(in) :: name

        if (.not. ga_create(element_type, extent, extent, name, -1, -1, array)) &
            call ga_error('cannot create an array', 1)
        call ga_zero(array)
    end function

    integer function element_of_a(row, column)
        integer, intent(in) :: row, column

        element_of_a = row*order + column
    end function

    subroutine fill_a()
        double precision :: line(order)
        integer :: row, column

        do column = ga_nodeid() + 1, order, ga_nnodes()
            line = [(dble(element_of_a(row, column)), row=1, order)]
            call ga_put(a, 1, order, column, column, line, order)
        end do
        call ga_sync()
    end subroutine

    ! The patch of A begins after row i and column j.
    subroutine do_task(i, j)
        integer, intent(in) :: i, j
        double precision :: patch(width, width)

        call ga_get(a, i + 1, i + width, j + 1, j + width, patch, width)
        patch = transpose(patch)
        call ga_acc(b, j + 1, j + width, i + 1, i + width, patch, width, 1d0)
    end subroutine

    ! A task that was lost, done twice or added in the wrong place leaves a wrong element.
    integer function wrong_in_b() result(total)
        double precision :: line(order, 1)
        integer :: row, column

        total = 0
        do column = ga_nodeid() + 1, order, ga_nnodes()
            call ga_get(b, 1, order, column, column, line, order)
            total = total + count(nint(line(:, 1)) /= [(element_of_a(column, row), row=1, order)])
        end do
    end function

end program
