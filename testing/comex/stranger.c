/* Stands for somebody else's ARMCI library, by the one name that gives away its ABI. */
#ifndef TELLTALE
#define TELLTALE ARMCI_Default_Proc_Group
#endif

int TELLTALE = 1;
