/*
 * Keeps the library's descriptors off 0, 1 and 2, which a program may close at any time and still
 * print to. All of this is thread-safe, and leaves errno alone unless it fails.
 */
#ifndef LARM_BASE_STANDARD_FDS_H
#define LARM_BASE_STANDARD_FDS_H

/*
 * Between these, which nest, a standard descriptor that was closed holds a placeholder on which
 * reads and writes fail as before. That protects what other libraries open for us, too. Start-up
 * and shutdown run between them.
 */
void larm_standard_fds_hold(void);
void larm_standard_fds_release(void);

/* The value of call, which returns a new descriptor or -1. For use while the program runs. */
#define LARM_NEW_FD(call) (larm_standard_fds_hold(), larm_standard_fds_release_with(call))

/* For LARM_NEW_FD. Moves fd up, if another thread closed a standard descriptor just before. */
int larm_standard_fds_release_with(int fd);

#endif
