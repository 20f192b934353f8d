! Makes the mistake that its argument names, which must end the job.
program misuse
    use checks
    implicit none

    type :: pair
        integer :: first, second
    end type

    character(32) :: mistake
    integer, pointer :: a(:, :), stale(:, :), other(:)
    integer, target :: x(3, 3) = 0
    type(c_ptr) :: table(0)
    type(armci_slice) :: whole
    type(pair), target :: pairs(3) = pair(0, 0)

    call get_command_argument(1, mistake)
    call ARMCI_Init()
    call find_place()
    call armci_malloc_fa(a, [1, 1], [3, 3 + me])
    whole = armci_slice([1, 1], [3, 3])
    select case (mistake)
    case ('error')
        call ARMCI_Error('on purpose   ', 7)
    case ('abort')
        call armci_msg_abort(8)
    case ('wide')
        call ARMCI_Put(c_loc(x), c_loc(a), 2_c_size_t**32 + 4, me)
    case ('wide-stride')
        call ARMCI_PutS(c_loc(x), [4], c_loc(a), [huge(0)], [4, 1], 1, me)
    case ('short-count')
        call ARMCI_PutS(c_loc(x), [4], c_loc(a), [4], [4], 1, me)
    case ('short-table')
        call ARMCI_Malloc(table, 8)
    case ('short-bounds')
        call armci_malloc_fa(stale, [1, 1], [2])
    case ('no-memory')
        call armci_malloc_fa(stale, [1, 1], [2**21, 2**21])
    case ('overflow')
        call armci_malloc_fa(stale, [1, 1], [huge(0), huge(0)])
    case ('shapes')
        call armci_put_fa(x(:, :2), a, me)
    case ('swapped')
        call armci_get_fa(x, a, me)
    case ('proc')
        call armci_put_fa(x, a, nproc)
    case ('slice')
        call armci_put_fa(x, whole, a, armci_slice([1, 2], [3, 4]), me)
    case ('step')
        call armci_put_fa(x, armci_slice([1, 1], [3, 3], [0, 1]), a, whole, me)
    case ('part')
        call armci_put_fa(x, whole, a(:2, :), whole, me)
    case ('null')
        call armci_free_fa(a)
        call armci_free_fa(a)
    case ('freed')
        stale => a
        call armci_free_fa(a)
        call armci_put_fa(x, stale, me)
    case ('component') ! a mistake only with some compilers
        a = 5
        call armci_nbget_fa(a(:, 1), pairs%second, me)
        call ARMCI_WaitAll()
        call expect(all(pairs%first == 0 .and. pairs%second == 5), 'the components')
    case ('other-bounds')
        call armci_put_fa(x, a(:, :3), right)
    case ('other-rank')
        if (me == 0) call armci_malloc_fa(other, [1], [4])
        if (me /= 0) call armci_malloc_fa(stale, [1, 1], [2, 2])
    end select
    call ARMCI_Finalize()
end program
