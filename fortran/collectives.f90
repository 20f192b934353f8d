! Broadcasts and reductions of contiguous patches.

contains

! C counts in 32 bits, so a longer array goes in parts. An empty one still meets the other ranks.
recursive subroutine broadcast(array, root, group)
    type(patch), target :: array
    integer, intent(in) :: root
    type(ARMCI_Group), optional, intent(in) :: group
    integer(wide), parameter :: part = 2_wide**30
    integer(wide) :: bytes, done

    bytes = count_elements(array)*element_bytes(array%element)
    do done = 0, max(bytes - 1, 0_wide), part
        associate (start => to_address(array%address + done), length => min(bytes - done, part))
            if (present(group)) then
                call armci_msg_group_bcast_scope(SCOPE_ALL, start, length, root, group)
            else
                call armci_msg_bcast(start, length, root)
            end if
        end associate
    end do
end subroutine

recursive subroutine combine(array, op, group)
    type(patch), target :: array
    character(*), intent(in) :: op
    type(ARMCI_Group), optional, intent(in) :: group
    integer, parameter :: type_of(ARMCI_ACC_INT:ARMCI_ACC_DBL) = &
        [ARMCI_INT, ARMCI_LONG, ARMCI_FLOAT, ARMCI_DOUBLE]
    integer(wide), parameter :: part = 2_wide**27
    integer(wide) :: elements, done

    elements = count_elements(array)
    do done = 0, max(elements - 1, 0_wide), part
        associate (start => to_address(array%address + done*element_bytes(array%element)), &
                   n => int(min(elements - done, part)), type => type_of(array%element))
            if (present(group)) then
                call armci_msg_group_gop_scope(SCOPE_ALL, start, n, op, type, group)
            else
                call armci_msg_gop_scope(SCOPE_ALL, start, n, op, type)
            end if
        end associate
    end do
end subroutine

