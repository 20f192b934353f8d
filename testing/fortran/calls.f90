! Calls every function that the module has from C, but for those in mpi.f90 and misuse.f90.
module call_cases
    use checks
    implicit none

    integer, parameter :: block_bytes = 256, stride(1) = 32, packed(1) = 16, counts(2) = [16, 2]
    real(c_double), target :: values(4) = [1, 2, 3, 4], two = 2
    type(c_ptr), allocatable :: table(:)
    type(c_ptr) :: there
    real(c_double), pointer :: own(:)

contains

    subroutine set_up()
        allocate (table(0:nproc - 1))
        call ARMCI_Malloc(table, block_bytes)
        there = table(right)
        call c_f_pointer(table(me), own, [block_bytes/8])
        own = 0
        call ARMCI_Barrier()
    end subroutine

    subroutine contiguous()
        real(c_double), target :: got(4)
        type(armci_hdl_t) :: handle
        integer :: rc

        rc = -1
        call ARMCI_Put(c_loc(values), there, 32, right, rc)
        call ARMCI_Acc(ARMCI_ACC_DBL, c_loc(two), c_loc(values), there, c_sizeof(values), right)
        got = 0
        call ARMCI_Get(there, c_loc(got), 32_c_int, right)
        call expect(all(got == 3*values) .and. rc == 0, 'blocking')
        call ARMCI_INIT_HANDLE(handle)
        call ARMCI_SET_AGGREGATE_HANDLE(handle)
        call ARMCI_NbAcc(ARMCI_ACC_DBL, c_loc(two), c_loc(values), there, 32, right, handle)
        call ARMCI_NbPut(c_loc(two), armci_offset(there, 24), 8, right)
        call ARMCI_NbGet(there, c_loc(got), 32, right, handle)
        call ARMCI_Wait(handle)
        call ARMCI_UNSET_AGGREGATE_HANDLE(handle)
        call expect(all(got == [5, 10, 15, 2]), 'non-blocking')
        call ARMCIX_Put(c_loc(values), there, 32, right)
        call ARMCIX_Acc(ARMCI_ACC_DBL, c_loc(two), c_loc(values), there, 32, right)
        call ARMCIX_Get(there, c_loc(got), c_sizeof(got), right)
        call expect(all(got == 3*values), 'blocking, of any length')
        call ARMCIX_NbPut(c_loc(values), there, 16, right, handle)
        call ARMCIX_NbAcc(ARMCI_ACC_DBL, c_loc(two), c_loc(values), there, 32, right, handle)
        call ARMCIX_NbGet(there, c_loc(got), 32, right, handle)
        do while (ARMCI_Test(handle) /= 0)
            call ARMCIX_Progress()
        end do
        call expect(all(got == [3, 6, 15, 20]), 'non-blocking, of any length')
    end subroutine

    subroutine strided()
        real(c_double), target :: got(4)

        call ARMCI_PutS(c_loc(values), packed, there, stride, counts, 1, right)
        call ARMCI_AccS(ARMCI_ACC_DBL, c_loc(two), c_loc(values), packed, there, stride, counts, &
                        1, right)
        call ARMCI_GetS(there, stride, c_loc(got), packed, counts, 1, right)
        call ARMCI_Barrier()
        call expect(all(got == 3*values .and. own([1, 2, 5, 6]) == got), 'blocking')
        call ARMCI_Barrier()
        call ARMCI_NbPutS(c_loc(values), [16], there, [32], [16, 1], 1, right)
        call ARMCI_NbAccS(ARMCI_ACC_DBL, c_loc(two), c_loc(values), [16], there, [32], [16, 2], 1, &
                          right)
        call ARMCI_NbGetS(there, [32], c_loc(got), [16], [16, 2], 1, right)
        call ARMCI_WaitProc(right)
        call expect(all(got == [3, 6, 15, 20]), 'non-blocking')
    end subroutine

    subroutine vector()
        real(c_double), target :: got(4)
        type(c_ptr), target :: sources(2), remote(2), destinations(2)
        type(armci_giov_t) :: out(1), back(1)

        sources = [c_loc(values(1)), c_loc(values(3))]
        remote = [armci_offset(there, 64_c_size_t), there]
        destinations = [c_loc(got(1)), c_loc(got(3))]
        out = armci_giov_t(c_loc(sources), c_loc(remote), 16, 2)
        back = armci_giov_t(c_loc(remote), c_loc(destinations), 16, 2)
        call ARMCI_PutV(out, 1, right)
        call ARMCI_AccV(ARMCI_ACC_DBL, c_loc(two), out, 1, right)
        got = 0
        call ARMCI_GetV(back, 1, right)
        call expect(all(got == 3*values), 'blocking')
        call ARMCI_NbPutV(out, 1, right)
        call ARMCI_NbAccV(ARMCI_ACC_DBL, c_loc(values), out, 1, right)
        call ARMCI_NbGetV(back, 1, right)
        call ARMCI_WaitAll()
        call expect(all(got == 2*values), 'non-blocking')
    end subroutine

    subroutine single_values()
        integer(c_long), parameter :: big = 2_c_long**40
        integer(c_int), target :: old
        integer, target :: one, addend

        call ARMCI_PutValueFloat(1.5_c_float, there, right)
        call expect(ARMCI_GetValueFloat(there, right) == 1.5, 'float')
        call ARMCI_NbPutValueFloat(2.5_c_float, there, right)
        call expect(ARMCI_GetValueFloat(there, right) == 2.5, 'float, non-blocking')
        call ARMCI_PutValueDouble(0.1_c_double, there, right)
        call expect(ARMCI_GetValueDouble(there, right) == 0.1_c_double, 'double')
        call ARMCI_NbPutValueDouble(two, there, right)
        call expect(ARMCI_GetValueDouble(there, right) == 2, 'double, non-blocking')
        call ARMCI_PutValueInt(-3, there, right)
        call expect(ARMCI_GetValueInt(there, right) == -3, 'int')
        call ARMCI_NbPutValueInt(4, there, right)
        call ARMCI_Rmw(ARMCI_FETCH_AND_ADD, c_loc(old), there, -9, right)
        call expect(old == 4, 'rmw')
        call expect(ARMCIX_Compare_swap32(there, -5, 6, right) == -5, 'compare and swap')
        call expect(ARMCI_GetValueInt(there, right) == 6, 'the swapped int')
        call ARMCI_PutValueLong(-7, there, right)
        call expect(ARMCIX_Fetch_add64(there, big, right) == -7, 'fetch and add')
        call expect(ARMCIX_Compare_swap64(there, big - 7, -big, right) == big - 7, 'wide swap')
        call expect(ARMCI_GetValueLong(there, right) == -big, 'long')
        call ARMCI_NbPutValueLong(0_c_long, there, right)
        one = 1
        addend = -1
        call ARMCI_Acc(ARMCI_ACC_INTEGER, c_loc(one), c_loc(addend), there, c_sizeof(one), right)
        call ARMCI_Acc(ARMCI_ACC_INTEGER, c_loc(one), c_loc(one), there, c_sizeof(one), right)
        call expect(ARMCI_GetValueLong(there, right) == 0, 'a carry in a default integer')
    end subroutine

    subroutine atomics()
        integer(c_int64_t), parameter :: big = 2_c_int64_t**40, none = 0
        integer(c_int64_t), target :: operands(2) = [3, 12], old(2)
        type(c_ptr) :: words(2)
        type(armci_hdl_t) :: handle

        words = [there, armci_offset(there, 16)]
        call ARMCIX_AtomicV(ARMCIX_OP_SET, ARMCI_ACC_LNG, words, c_loc(operands), c_null_ptr, &
                            c_null_ptr, 2, right)
        call expect(ARMCIX_Atomic(ARMCIX_OP_MAX, ARMCI_ACC_LNG, there, big, none, right) == 3, 'max')
        call ARMCIX_NbAtomic(ARMCIX_OP_COMPARE_SWAP, ARMCI_ACC_LNG, there, -big, big, c_null_ptr, right)
        old = 0
        call ARMCIX_NbAtomicV(ARMCIX_OP_XOR, ARMCI_ACC_LNG, words, c_loc(operands), c_null_ptr, &
                              c_loc(old), 2, right, handle)
        call ARMCI_Wait(handle)
        call expect(all(old == [-big, 12_c_int64_t]), 'old values')
        call ARMCI_Barrier()
        call ARMCIX_Put_signal(c_loc(two), there, 8, words(2), ARMCIX_OP_SET, big, right)
        call ARMCIX_NbPut_signal(c_loc(values), armci_offset(there, 8), c_sizeof(two), words(2), &
                                 ARMCIX_OP_ADD, big, right, handle)
        call expect(ARMCIX_Wait_until(ARMCI_ACC_LNG, c_loc(own(3)), ARMCIX_CMP_GT, big) == 2*big, 'wait')
        call expect(all(own(1:2) == [2, 1]), 'signalled data')
        call ARMCI_Wait(handle)
    end subroutine

    subroutine operations()
        real(c_double), target :: old(4), other(4) = [4, 3, 2, 1]
        type(c_ptr), target :: sources(1), remote(1)
        type(armci_giov_t) :: iov(1)

        sources = c_loc(values)
        remote = there
        iov = armci_giov_t(c_loc(sources), c_loc(remote), 32, 1)
        call ARMCIX_AccOp(ARMCIX_OP_SET, ARMCI_ACC_DBL, c_loc(values), there, 32, c_null_ptr, right)
        call ARMCIX_AccOpS(ARMCIX_OP_MAX, ARMCI_ACC_DBL, c_loc(other), packed, there, packed, counts, &
                           1, c_null_ptr, right)
        call ARMCIX_AccOpV(ARMCIX_OP_ADD, ARMCI_ACC_DBL, iov, 1, c_loc(old), right)
        call expect(all(old == [4, 3, 3, 4]), 'blocking')
        call ARMCIX_NbAccOpV(ARMCIX_OP_MIN, ARMCI_ACC_DBL, iov, 1, c_null_ptr, right)
        call ARMCIX_NbAccOpS(ARMCIX_OP_MIN, ARMCI_ACC_DBL, c_loc(other), packed, there, packed, &
                             counts, 1, c_null_ptr, right)
        call ARMCIX_NbAccOp(ARMCIX_OP_FETCH, ARMCI_ACC_DBL, c_null_ptr, there, 32, c_loc(old), right)
        call ARMCI_WaitAll()
        call expect(all(old == [1, 2, 2, 1]), 'non-blocking')
    end subroutine

    subroutine gathers()
        integer, target :: mine(nproc), theirs(nproc)
        type(ARMCI_Group) :: world
        integer :: i

        call ARMCI_Group_get_world(world)
        mine = [(100*me + i, i=1, nproc)]
        call ARMCIX_Allgather(c_loc(mine), c_loc(theirs), c_sizeof(i), world)
        call expect(all(theirs == [(100*i + 1, i=0, nproc - 1)]), 'all-gather')
        call ARMCIX_Alltoall(c_loc(mine), c_loc(theirs), c_sizeof(i), world)
        call expect(all(theirs == [(100*i + me + 1, i=0, nproc - 1)]), 'all-to-all')
    end subroutine

    subroutine signals()
        type(armcix_completion_t) :: done
        real(c_double), target :: got(4)
        type(c_ptr) :: flag
        integer :: sent, awaited, received

        flag = armci_offset(there, 128)
        call ARMCI_Put_flag(c_loc(values), there, 32, flag, 1, right)
        call expect(ARMCI_GetValueInt(flag, right) == 1, 'flag')
        call ARMCI_PutS_flag(c_loc(values), packed, there, stride, counts, 1, flag, 2, right)
        call expect(ARMCI_GetValueInt(flag, right) == 2, 'strided flag')
        call ARMCI_PutS_flag_dir(c_loc(values), packed, there, stride, counts, 1, flag, 3, right)
        call expect(ARMCI_GetValueInt(flag, right) == 3, 'strided flag, by its other name')
        call armci_notify(right, sent)
        call armci_notify_wait(left, awaited, received)
        call expect(all([sent, awaited, received] == 1) .and. own(6) == 4, 'notification')
        call ARMCI_Barrier()

        call expect(.not. ARMCIX_Probe_completion(ARMCIX_QUEUE_ORIGIN, done), 'an empty queue')
        call ARMCIX_Put_completion(c_loc(two), there, 8, right, ARMCIX_NO_ID, 2_c_int64_t**40)
        call ARMCIX_Wait_completion(ARMCIX_QUEUE_TARGET, done)
        call expect(done%id == 2_c_int64_t**40 .and. done%proc == left .and. own(1) == 2, 'target')
        call ARMCIX_Get_completion(there, c_loc(got), 32, right, 7_c_int64_t, ARMCIX_NO_ID)
        call ARMCI_Fence(right)
        call expect(ARMCIX_Probe_completion(ARMCIX_QUEUE_ORIGIN, done), 'a full queue')
        call expect(done%id == 7 .and. got(1) == 2, 'origin')
    end subroutine

    subroutine mutexes()
        type(ARMCI_Group) :: world
        type(armcix_mutex_hdl_t) :: set

        call ARMCI_PutValueInt(0, table(me), me)
        call ARMCI_AllFence()
        call ARMCI_Create_mutexes(2)
        call ARMCI_Lock(1, 0)
        call ARMCI_PutValueInt(ARMCI_GetValueInt(table(0), 0) + 1, table(0), 0)
        call ARMCI_Unlock(1, 0)
        call ARMCI_Destroy_mutexes()
        call expect(ARMCI_GetValueInt(table(0), 0) == nproc, 'the count under a mutex')
        call ARMCI_Group_get_world(world)
        set = ARMCIX_Create_mutexes_hdl(2, world)
        call ARMCIX_Lock_hdl(set, 0, me)
        call armci_msg_barrier()
        call expect(ARMCIX_Trylock_hdl(set, 0, right) /= 0, 'a held mutex')
        call expect(ARMCIX_Trylock_hdl(set, 1, right) == 0, 'a free mutex')
        call armci_msg_group_barrier(world)
        call ARMCIX_Unlock_hdl(set, 1, right)
        call ARMCIX_Unlock_hdl(set, 0, me)
        call ARMCIX_Destroy_mutexes_hdl(set)
    end subroutine

    subroutine groups()
        type(ARMCI_Group) :: reversed, child, copy, half
        integer :: i, rank, members

        call ARMCI_Group_create(nproc, [(i, i=nproc - 1, 0, -1)], reversed)
        call ARMCI_Group_rank(reversed, rank)
        call ARMCI_Group_size(reversed, members)
        call expect(rank == nproc - 1 - me .and. members == nproc, 'rank and size')
        call ARMCI_Group_create_child(1, [0], child, reversed)
        call ARMCI_Group_rank(child, rank)
        call expect(rank == merge(0, -1, me == nproc - 1), 'rank in a child, or outside it')
        call ARMCIX_Group_dup(reversed, copy)
        call ARMCIX_Group_split(copy, mod(me, 2), me, half)
        call expect(half%rank == me/2 .and. ARMCI_Absolute_id(half, 0) == mod(me, 2), 'split')
        call ARMCI_Group_set_default(half)
        call ARMCI_Group_get_default(child)
        call ARMCI_GroupFence(child)
        call expect(child%size == half%size .and. child%rank == half%rank, 'the default group')
        call expect(ARMCI_Uses_shm_grp(copy) .eqv. ARMCI_Uses_shm(), 'sharing')
        call ARMCI_Group_free(half)
    end subroutine

    subroutine memory()
        type(c_ptr) :: blocks(nproc), block
        type(ARMCI_Group) :: world
        type(armci_meminfo_t) :: info
        integer :: rc

        call ARMCI_Set_shm_limit(1000000)
        call ARMCI_Group_get_world(world)
        call ARMCI_Malloc_group(blocks, 8, world)
        call ARMCI_Access_begin(blocks(me + 1))
        call ARMCI_Access_end(blocks(me + 1))
        call ARMCI_Free_group(blocks(me + 1), world)
        call ARMCI_Malloc_group_memdev(blocks, 8, world, 'dram')
        call ARMCI_Free_group(blocks(me + 1), world)
        call ARMCI_Malloc_memdev(blocks, merge(8, 0, me == 0), 'dram')
        call expect(c_associated(blocks(1)) .and. .not. c_associated(blocks(2)), 'the table')
        call ARMCI_Free_memdev(blocks(me + 1))
        call ARMCI_Malloc(blocks, 2_armci_size_t**45, rc)
        call expect(rc /= 0, 'a size that needs 64 bits')
        block = ARMCI_Malloc_local(8)
        call expect(c_associated(block), 'private memory')
        call ARMCI_Free_local(block)
        call ARMCI_Memget(24, info, 0)
        call expect(info%size == 24 .and. info%cpid == me, 'meminfo')
        call expect(c_associated(ARMCI_Memat(info, 8), armci_offset(info%addr, 8)), 'attaching')
        call ARMCI_Memdt(info, 8)
        call ARMCI_Memctl(info)
    end subroutine

    subroutine inquiries()
        character(8) :: path
        integer(c_int64_t) :: bytes
        integer :: per_node, rc

        call get_environment_variable('TEST_PATH', path)
        call expect(ARMCIX_Path(modulo(me + 2, nproc)) == path, 'the path')
        call expect(verify(ARMCIX_Version(), '0123456789.') == 0 .and. len(ARMCIX_Version()) > 4, &
                    'the version')
        call ARMCIX_Counter('heap.bytes   ', bytes)
        call expect(bytes >= block_bytes, 'a counter')
        call ARMCIX_Counter('no such', bytes, rc)
        call expect(rc /= 0 .and. armci_timer() > 0, 'no such counter')
        per_node = armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1)
        call expect(armci_domain_count(ARMCI_DOMAIN_SMP)*per_node == nproc, 'domains')
        call expect(armci_domain_id(ARMCI_DOMAIN_SMP, right) == right/per_node, 'a domain')
        call expect(armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, &
                    armci_domain_my_id(ARMCI_DOMAIN_SMP), mod(me, per_node)) == me, 'our domain')
        call expect(all([armci_domain_same_id(ARMCI_DOMAIN_SMP, right), armci_sameclusnode(right), &
                         ARMCI_Same_node(right)] .eqv. right/per_node == me/per_node), 'nearness')
    end subroutine

    subroutine local_patches()
        real(c_double), target :: spaced(8), got(4)
        type(stride_info_t) :: walk
        type(c_ptr) :: row

        spaced = 0
        call armci_read_strided(c_loc(spaced), 1, stride, counts, c_loc(values))
        call armci_write_strided(c_loc(spaced), 1, stride, counts, c_loc(got))
        call ARMCI_Copy(c_loc(two), c_loc(got), 8)
        call expect(all(spaced == [1, 2, 0, 0, 3, 4, 0, 0]) .and. all(got == [2, 2, 3, 4]), 'copy')
        call armci_stride_info_init(walk, c_loc(spaced), 1, stride, counts)
        call armci_stride_info_next(walk)
        call expect(all([armci_stride_info_count(walk), armci_stride_info_size(walk), &
                         armci_stride_info_pos(walk), armci_stride_info_seg_size(walk), &
                         armci_stride_info_seg_off(walk)] == [2, 2, 1, 16, 32]), 'a walk')
        row = c_loc(spaced(5))
        call expect(c_associated(armci_stride_info_seg_ptr(walk), row), 'its row')
        call expect(armci_stride_info_has_more(walk), 'its end')
        call armci_stride_info_destroy(walk)
    end subroutine

    subroutine messages()
        integer, target :: word, words(6)
        type(c_ptr) :: addresses(nproc, 2)
        type(ARMCI_Group) :: world
        integer :: bytes, root, up, children(2), first

        word = me
        call armci_msg_snd(1, c_loc(word), c_sizeof(word), right)
        call armci_msg_snd(2, c_loc(word), c_sizeof(word), right)
        call armci_msg_rcv(1, c_loc(words), c_sizeof(words), bytes, left)
        call expect(words(1) == left .and. bytes == c_sizeof(word), 'a message')
        call expect(armci_msg_rcvany(2, c_loc(words), 48) == left, 'its source')

        call ARMCI_Group_get_world(world)
        words = me
        call armci_msg_bcast(c_loc(words(1)), bytes, 1)
        call armci_msg_brdcst(c_loc(words(2)), bytes, 2)
        call armci_msg_bcast_scope(SCOPE_ALL, c_loc(words(3)), bytes, 3)
        call armci_msg_group_bcast_scope(SCOPE_ALL, c_loc(words(4)), bytes, 1, world)
        call armci_grp_clus_brdcst(c_loc(words(5)), bytes, 0, nproc, world)
        call armci_msg_clus_brdcst(c_loc(words(6)), bytes)
        first = me - mod(me, armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1))
        call expect(all(words == [1, 2, 3, 1, 0, first]), 'broadcasts')
        addresses(me + 1, :) = table(me)
        call armci_exchange_address(addresses(:, 1), nproc)
        call armci_exchange_address_grp(addresses(:, 2), nproc, world)
        call expect(c_associated(addresses(right + 1, 1), there) .and. &
                    c_associated(addresses(right + 1, 2), there), 'addresses')
        call armci_msg_bintree(SCOPE_ALL, root, up, children(1), children(2))
        call expect(root == 0 .and. (up == -1 .eqv. me == 0) .and. all(children /= me), 'a tree')
    end subroutine

    subroutine reductions()
        integer, target :: i(2, 9)
        integer(c_long) :: l(1, 3)
        integer(c_long_long) :: ll(1, 3)
        real(c_float) :: f(1, 3)
        real(c_double) :: d(1, 3)
        type(ARMCI_Group) :: world
        integer :: sums(3), k

        call ARMCI_Group_get_world(world)
        sums = -[nproc, armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1), nproc]
        i = -1; l = -1; ll = -1; f = -1; d = -1
        call armci_msg_igop(i, 2, '+')
        call armci_msg_clus_igop(i(:, 2), 2, '+  ')
        call armci_msg_group_igop(i(:, 3), 2, '+', world)
        call armci_msg_lgop(l, 1, '+')
        call armci_msg_clus_lgop(l(:, 2), 1, '+')
        call armci_msg_group_lgop(l(:, 3), 1, '+', world)
        call armci_msg_llgop(ll, 1, '+')
        call armci_msg_clus_llgop(ll(:, 2), 1, '+')
        call armci_msg_group_llgop(ll(:, 3), 1, '+', world)
        call armci_msg_fgop(f, 1, '+')
        call armci_msg_clus_fgop(f(:, 2), 1, '+')
        call armci_msg_group_fgop(f(:, 3), 1, '+', world)
        call armci_msg_dgop(d, 1, '+')
        call armci_msg_clus_dgop(d(:, 2), 1, '+')
        call armci_msg_group_dgop(d(:, 3), 1, '+', world)
        call expect(all(i(1, :3) == sums .and. i(2, :3) == sums .and. l(1, :) == sums .and. &
                        ll(1, :) == sums .and. f(1, :) == sums .and. d(1, :) == sums), 'typed sums')

        i(:, 4:) = reshape([(me, 10*me, k=4, 9)], [2, 6])
        call armci_msg_gop_scope(SCOPE_ALL, c_loc(i(1, 4)), 2, 'max', ARMCI_INTEGER)
        call armci_msg_group_gop_scope(SCOPE_ALL, c_loc(i(1, 5)), 2, 'max', ARMCI_INTEGER, world)
        call armci_msg_sel(c_loc(i(1, 6)), 2*c_sizeof(k), 'max', ARMCI_INTEGER, 1)
        call armci_msg_sel_scope(SCOPE_ALL, c_loc(i(1, 7)), 2*c_sizeof(k), 'max', ARMCI_INTEGER, 1)
        call armci_msg_reduce(c_loc(i(1, 8)), 2, 'max', ARMCI_INTEGER)
        call armci_msg_reduce_scope(SCOPE_ALL, c_loc(i(1, 9)), 2, 'max', ARMCI_INTEGER)
        k = merge(9, 7, me == 0)
        call expect(all(i(1, 4:k) == nproc - 1 .and. i(2, 4:k) == 10*(nproc - 1)), 'maxima')
    end subroutine

end module

program calls
    use call_cases
    implicit none

    call ARMCI_Init()
    call ARMCI_Init_args()
    call ARMCI_Init_thread(0)
    call find_place()
    call expect(nproc == 4, 'the number of ranks')
    call set_up()
    call run('contiguous transfers', contiguous)
    call run('strided transfers', strided)
    call run('vector transfers', vector)
    call run('single values and atomics', single_values)
    call run('flags, notifications and identifiers', signals)
    call run('atomics with any operation, and signals', atomics)
    call run('accumulates with any operation', operations)
    call run('all-gather and all-to-all', gathers)
    call run('mutexes', mutexes)
    call run('groups', groups)
    call run('memory', memory)
    call run('inquiries', inquiries)
    call run('local patches', local_patches)
    call run('messages and broadcasts', messages)
    call run('reductions', reductions)
    call ARMCI_Free(table(me))
    call ARMCI_Finalize()
    call ARMCI_Finalize()
    call expect(ARMCI_Initialized(), 'the count of Inits')
    call ARMCI_Finalize()
    call expect(.not. ARMCI_Initialized(), 'the end')
    call ARMCI_Cleanup()
    call print_plan()
end program
