! The body of a case for one type, which declares a(:, :) as a pointer, and x(2, 3), got(2, 3) and
! scale as targets. scale has its value.
type(armci_slice) :: all_of_x, corners
type(armci_hdl_t) :: handle

all_of_x = armci_slice([1, 1], [2, 3])
corners = armci_slice([0, 1], [3, 5], [3, 2])
x = reshape([1, 2, 3, 4, 5, 6], [2, 3])*scale
call armci_malloc_fa(a, [0, 1], [3, 5])
a = 0
call ARMCI_Barrier()

call armci_put_fa(x, a(::3, ::2), right)
call armci_acc_fa(x, a(::3, ::2), right, scale)
call armci_nbacc_fa(x, a(::3, ::2), right, handle)
call armci_acc_fa(x, all_of_x, a, corners, right)
call armci_nbacc_fa(x, all_of_x, a, corners, right, handle=handle, scale=scale)
call armci_nbget_fa(a, corners, got, all_of_x, right, handle=handle)
call ARMCI_Wait(handle)
call expect(all(got == 3*x + 2*scale*x), 'accumulates')

call armci_nbput_fa(x, all_of_x, a, corners, right)
call armci_put_fa(scale, a(3, 5), right)
call armci_get_fa(a(::3, ::2), got, right)
x(2, 3) = scale
call ARMCI_Barrier()
call expect(all(got == x .and. a(::3, ::2) == x) .and. count(a /= 0) == 6, 'puts')

if (me /= 1) got = 0
call armci_msg_bcast_fa(got, 1)
call expect(all(got == x), 'a broadcast')
call armci_free_fa(a)
call expect(.not. associated(a), 'a freed array')
