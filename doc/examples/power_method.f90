! Finds the largest eigenvalue of a matrix whose columns are spread over the ranks. In each step
! ranks draw columns from a shared counter, get them, and accumulate their share of the product.
!
!     gfortran power_method.f90 $(pkg-config --cflags --libs armci-fortran)
!     mpirun -n 4 ./a.out
program power_method
    use armci
    implicit none

    integer, parameter :: dp = kind(1d0), order = 120, steps = 10
    real(dp), pointer :: matrix(:, :), total(:)
    integer, pointer :: next_column(:)
    real(dp) :: vector(order), column(order), eigenvalue
    integer :: me, ranks, step, j

    call ARMCI_Init()
    me = armci_msg_me()
    ranks = armci_msg_nproc()

    ! Column j is column j/ranks of rank mod(j, ranks). The matrix is all ones, plus the identity.
    call armci_malloc_fa(matrix, [0, 0], [order - 1, (order - 1)/ranks])
    call armci_malloc_fa(total, [1], [order])
    call armci_malloc_fa(next_column, [1], [steps])
    matrix = 1
    do j = me, order - 1, ranks
        matrix(j, j/ranks) = 2
    end do
    next_column = 0
    vector = [(j, j=1, order)]

    do step = 1, steps
        total = 0
        call ARMCI_Barrier()
        do
            j = armci_fetch_add_fa(next_column(step), 1, proc=0)
            if (j >= order) exit
            ! A section of our own array names the same section on the other rank.
            call armci_get_fa(matrix(:, j/ranks), column, proc=mod(j, ranks))
            call armci_acc_fa(column, total, proc=0, scale=vector(j + 1))
        end do
        call ARMCI_Barrier()
        if (me == 0) then
            eigenvalue = dot_product(vector, total)/dot_product(vector, vector)
            vector = total/norm2(total)
        end if
        call armci_msg_bcast_fa(vector, root=0)
    end do

    if (me == 0) print '(a,f0.6)', 'power_method: the largest eigenvalue is ', eigenvalue
    call armci_free_fa(next_column)
    call armci_free_fa(total)
    call armci_free_fa(matrix)
    call ARMCI_Finalize()
end program
