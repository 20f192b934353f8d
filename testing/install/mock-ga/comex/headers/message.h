#error "ComEx was used"
