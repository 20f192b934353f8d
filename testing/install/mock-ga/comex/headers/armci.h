#error "ComEx was used"

/* A constant that looks like a call, a function that Longarm has, and one that it lacks. */
#define ARMCI_ACC_LNG (42)
int ARMCI_Init(void);
int ARMCI_Only_in_comex(int value);
