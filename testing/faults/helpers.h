/* Small things that the fault tests share. */
#ifndef TESTING_FAULTS_HELPERS_H
#define TESTING_FAULTS_HELPERS_H

/* The full time, whatever signals arrive. */
void sleep_ms(long milliseconds);
/* Runs a command with the shell, as system does, and returns its wait status. */
int run_shell(const char *command);
/* In net-lab: "cut" or "mend" node1's wire. */
void set_wire(const char *action);

#endif
