! The calls that take arrays, as templates for instantiate.awk.
!
! An array whose address must be its own is a pointer with intent(in). That accepts any section of a
! pointer or a target, and has the compiler refuse whatever it would have to copy: an expression, a
! vector subscript, or a variable that it might keep in registers. gfortran notices a vector
! subscript only if the pointer is asynchronous too.

@each describe ranks 0-0
recursive subroutine @NAME@(x, array)
    @TYPE@, pointer, intent(in) :: x
    type(patch), intent(out) :: array

    array%element = @ELEMENT@
    array%rank = 0
    array%address = 0
    if (associated(x)) array%address = to_number(c_loc(x))
end subroutine

! The standard gives an empty array no address, but compilers keep the one that it was given.
@each describe ranks 1-7
recursive subroutine @NAME@(x, array)
    @TYPE@, pointer, intent(in) :: x@SHAPE@
    type(patch), target, intent(out) :: array
    integer(wide) :: lb(@RANK@), second(@RANK@)

    if (.not. associated(x)) then
        call place_nowhere(array, @ELEMENT@, @RANK@)
        return
    end if
    lb(@DIM@) = lbound(x, @DIM@, wide)
    array%extent(@DIM@) = size(x, @DIM@, wide)
    if (size(x, kind=wide) == 0) then
        call place(array, @ELEMENT@, @RANK@, c_loc(x), lb)
        return
    end if
    if (array%extent(@DIM@) > 1) second(@DIM@) = to_number(c_loc(x@SECOND@))
    call place(array, @ELEMENT@, @RANK@, c_loc(x@FIRST@), lb, second)
end subroutine

@each describe_target ranks 0-7
recursive subroutine @NAME@(x, array)
    @TYPE@, target :: x@SHAPE@
    type(patch), intent(out) :: array

    call describe(x, array)
end subroutine

! For a section such as records%mass, gfortran 12 gives a pointer the address of the first component
! instead. It also loses the distance between the elements on the way to a target, which shows it.
@each describe_checked ranks 0-7
recursive subroutine @NAME@(caller, x, array)
    character(*), intent(in) :: caller
    @TYPE@, pointer, intent(in) :: x@SHAPE@
    type(patch), intent(out) :: array
    type(patch) :: as_target

    call describe(x, array)
    call check_associated(caller, 'the local side', array)
    call describe_target(x, as_target)
    call check_agree(caller, array, as_target)
end subroutine

@each armci_malloc_fa ranks 1-7
recursive subroutine @NAME@(a, lb, ub, rc, group)
    @TYPE@, pointer, intent(out) :: a@SHAPE@
    integer, intent(in) :: lb(:), ub(:)
    integer, optional, intent(out) :: rc
    type(ARMCI_Group), optional, intent(in) :: group
    @TYPE@, pointer, contiguous :: flat(:)
    type(c_ptr) :: block
    integer(wide) :: elements

    call allocate_array(@ELEMENT@, @RANK@, lb, ub, rc, group, block, elements)
    nullify (a)
    if (elements == 0) return
    call c_f_pointer(block, flat, [elements])
    a@BOUNDS@ => flat
end subroutine

@each armci_free_fa ranks 1-7
recursive subroutine @NAME@(a, rc)
    @TYPE@, pointer, intent(inout) :: a@SHAPE@
    integer, optional, intent(out) :: rc
    type(patch), target :: whole

    call describe(a, whole)
    call free_array(whole, rc)
    nullify (a)
end subroutine

@each armci_address_fa ranks 0-0
recursive type(c_ptr) function @NAME@(element, proc) result(address)
    @TYPE@, pointer, intent(in) :: element
    integer, intent(in) :: proc
    type(patch), target :: own

    call describe(element, own)
    address = element_address('armci_address_fa', 'element', own, proc)
end function

@each armci_fetch_add_fa ranks 0-0 only INT LNG
recursive function @NAME@(counter, increment, proc) result(old)
    @TYPE@, pointer, intent(in) :: counter
    integer, intent(in) :: increment, proc
    @TYPE@ :: old
    type(patch), target :: own

    call describe(counter, own)
    old = int(fetch_add(own, increment, proc), kind(old))
end function

! ---- Transfers of sections ----

@each armci_put_fa ranks 0-7
recursive subroutine @NAME@(src, dst, proc)
    @TYPE@, target, intent(in) :: src@SHAPE@
    @TYPE@, pointer, asynchronous, intent(in) :: dst@SHAPE@
    integer, intent(in) :: proc
    type(patch), target :: from, to

    call describe(src, from)
    call describe(dst, to)
    call move_sections(put, from, to, proc, c_null_ptr)
end subroutine

@each armci_get_fa ranks 0-7
recursive subroutine @NAME@(src, dst, proc)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@
    @TYPE@, target, intent(inout) :: dst@SHAPE@
    integer, intent(in) :: proc
    type(patch), target :: from, to

    call describe(src, from)
    call describe(dst, to)
    call move_sections(get, from, to, proc, c_null_ptr)
end subroutine

@each armci_acc_fa ranks 0-7
recursive subroutine @NAME@(src, dst, proc, scale)
    @TYPE@, target, intent(in) :: src@SHAPE@
    @TYPE@, pointer, asynchronous, intent(in) :: dst@SHAPE@
    integer, intent(in) :: proc
    @TYPE@, target, optional, intent(in) :: scale
    type(patch), target :: from, to
    @TYPE@, target, save :: one = 1
    type(c_ptr) :: factor

    factor = c_loc(one)
    if (present(scale)) factor = c_loc(scale)
    call describe(src, from)
    call describe(dst, to)
    call move_sections(acc, from, to, proc, factor)
end subroutine

@each armci_nbput_fa ranks 0-7
recursive subroutine @NAME@(src, dst, proc, handle)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@, dst@SHAPE@
    integer, intent(in) :: proc
    type(armci_hdl_t), target, optional, intent(inout) :: handle
    type(patch), target :: from, to

    call describe_checked(name_of(nbput), src, from)
    call describe(dst, to)
    call move_sections(nbput, from, to, proc, c_null_ptr, handle)
end subroutine

@each armci_nbget_fa ranks 0-7
recursive subroutine @NAME@(src, dst, proc, handle)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@, dst@SHAPE@
    integer, intent(in) :: proc
    type(armci_hdl_t), target, optional, intent(inout) :: handle
    type(patch), target :: from, to

    call describe(src, from)
    call describe_checked(name_of(nbget), dst, to)
    call move_sections(nbget, from, to, proc, c_null_ptr, handle)
end subroutine

@each armci_nbacc_fa ranks 0-7
recursive subroutine @NAME@(src, dst, proc, handle, scale)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@, dst@SHAPE@
    integer, intent(in) :: proc
    type(armci_hdl_t), target, optional, intent(inout) :: handle
    @TYPE@, target, optional, intent(in) :: scale
    type(patch), target :: from, to
    @TYPE@, target, save :: one = 1
    type(c_ptr) :: factor

    factor = c_loc(one)
    if (present(scale)) factor = c_loc(scale)
    call describe_checked(name_of(nbacc), src, from)
    call describe(dst, to)
    call move_sections(nbacc, from, to, proc, factor, handle)
end subroutine

! ---- Transfers of slices ----

@each armci_put_fa ranks 1-7
recursive subroutine @NAME@(src, src_slice, dst, dst_slice, proc, rc)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@, dst@SHAPE@
    type(armci_slice), intent(in) :: src_slice, dst_slice
    integer, intent(in) :: proc
    integer, optional, intent(out) :: rc
    type(patch), target :: from, to

    call describe_checked(name_of(put), src, from)
    call describe(dst, to)
    call move_slices(put, from, src_slice, to, dst_slice, proc, c_null_ptr, rc)
end subroutine

@each armci_get_fa ranks 1-7
recursive subroutine @NAME@(src, src_slice, dst, dst_slice, proc, rc)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@, dst@SHAPE@
    type(armci_slice), intent(in) :: src_slice, dst_slice
    integer, intent(in) :: proc
    integer, optional, intent(out) :: rc
    type(patch), target :: from, to

    call describe(src, from)
    call describe_checked(name_of(get), dst, to)
    call move_slices(get, from, src_slice, to, dst_slice, proc, c_null_ptr, rc)
end subroutine

@each armci_acc_fa ranks 1-7
recursive subroutine @NAME@(src, src_slice, dst, dst_slice, proc, rc, scale)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@, dst@SHAPE@
    type(armci_slice), intent(in) :: src_slice, dst_slice
    integer, intent(in) :: proc
    integer, optional, intent(out) :: rc
    @TYPE@, target, optional, intent(in) :: scale
    type(patch), target :: from, to
    @TYPE@, target, save :: one = 1
    type(c_ptr) :: factor

    factor = c_loc(one)
    if (present(scale)) factor = c_loc(scale)
    call describe_checked(name_of(acc), src, from)
    call describe(dst, to)
    call move_slices(acc, from, src_slice, to, dst_slice, proc, factor, rc)
end subroutine

@each armci_nbput_fa ranks 1-7
recursive subroutine @NAME@(src, src_slice, dst, dst_slice, proc, rc, handle)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@, dst@SHAPE@
    type(armci_slice), intent(in) :: src_slice, dst_slice
    integer, intent(in) :: proc
    integer, optional, intent(out) :: rc
    type(armci_hdl_t), target, optional, intent(inout) :: handle
    type(patch), target :: from, to

    call describe_checked(name_of(nbput), src, from)
    call describe(dst, to)
    call move_slices(nbput, from, src_slice, to, dst_slice, proc, c_null_ptr, rc, handle)
end subroutine

@each armci_nbget_fa ranks 1-7
recursive subroutine @NAME@(src, src_slice, dst, dst_slice, proc, rc, handle)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@, dst@SHAPE@
    type(armci_slice), intent(in) :: src_slice, dst_slice
    integer, intent(in) :: proc
    integer, optional, intent(out) :: rc
    type(armci_hdl_t), target, optional, intent(inout) :: handle
    type(patch), target :: from, to

    call describe(src, from)
    call describe_checked(name_of(nbget), dst, to)
    call move_slices(nbget, from, src_slice, to, dst_slice, proc, c_null_ptr, rc, handle)
end subroutine

@each armci_nbacc_fa ranks 1-7
recursive subroutine @NAME@(src, src_slice, dst, dst_slice, proc, rc, handle, scale)
    @TYPE@, pointer, asynchronous, intent(in) :: src@SHAPE@, dst@SHAPE@
    type(armci_slice), intent(in) :: src_slice, dst_slice
    integer, intent(in) :: proc
    integer, optional, intent(out) :: rc
    type(armci_hdl_t), target, optional, intent(inout) :: handle
    @TYPE@, target, optional, intent(in) :: scale
    type(patch), target :: from, to
    @TYPE@, target, save :: one = 1
    type(c_ptr) :: factor

    factor = c_loc(one)
    if (present(scale)) factor = c_loc(scale)
    call describe_checked(name_of(nbacc), src, from)
    call describe(dst, to)
    call move_slices(nbacc, from, src_slice, to, dst_slice, proc, factor, rc, handle)
end subroutine

! ---- Collectives. The compiler packs a section that is not contiguous. ----

@each armci_msg_bcast_fa ranks 0-7
recursive subroutine @NAME@(x, root, group)
    @TYPE@, target, @CONTIGUOUS@intent(inout) :: x@SHAPE@
    integer, intent(in) :: root
    type(ARMCI_Group), optional, intent(in) :: group
    type(patch), target :: whole

    call describe(x, whole)
    call broadcast(whole, root, group)
end subroutine

@each armci_msg_gop_fa ranks 0-7 only INT LNG FLT DBL
recursive subroutine @NAME@(x, op, group)
    @TYPE@, target, @CONTIGUOUS@intent(inout) :: x@SHAPE@
    character(*), intent(in) :: op
    type(ARMCI_Group), optional, intent(in) :: group
    type(patch), target :: whole

    call describe(x, whole)
    call combine(whole, op, group)
end subroutine
