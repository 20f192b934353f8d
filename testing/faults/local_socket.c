/* Anyone can send to the socket on which a rank is handed its heap. Here a stranger does. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "node/local_socket.h"
#include "tap.h"

#define TOKEN UINT64_C(0x1122334455667788)
#define WHOLE sizeof(uint64_t)

static struct larm_local_socket_name own_name;
static struct larm_local_socket_name handover;
static int stranger;

/* Offers the writing end of a pipe, and returns the reading end, which shows when that is closed.
 */
static int offer(const struct larm_local_socket_name *to, uint64_t token, size_t token_bytes)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    const struct msghdr message = {
        .msg_name = &address,
        .msg_namelen = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + to->length),
        .msg_iov = &(struct iovec){&token, token_bytes},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control};
    int ends[2];

    REQUIRE(pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0);
    memcpy(address.sun_path, to->path, to->length);
    memcpy(CMSG_DATA(&control.header), &ends[1], sizeof ends[1]);
    REQUIRE(sendmsg(stranger, &message, 0) >= 0);
    close(ends[1]);
    return ends[0];
}

static bool was_discarded(int offered)
{
    char byte;

    return read(offered, &byte, 1) == 0;
}

static void a_heap_without_the_token_is_refused(void)
{
    const int wrong = offer(&handover, TOKEN ^ 1, WHOLE);
    const int partial = offer(&handover, TOKEN, 4);
    const int empty = offer(&handover, TOKEN, 0);
    const int genuine = offer(&handover, TOKEN, WHOLE);

    CHECK(larm_handover_receive(&own_name, TOKEN) >= 0);
    CHECK(was_discarded(wrong) && was_discarded(partial) && was_discarded(empty));
    CHECK(!was_discarded(genuine));
}

static void later_offers_are_discarded_and_nothing_is_sent_back(void)
{
    const int late = offer(&own_name, TOKEN, WHOLE);
    char byte;

    larm_local_socket_drain();
    CHECK(was_discarded(late));
    CHECK(recv(stranger, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN);
}

static void the_wait_for_a_heap_ends_with_the_senders_socket(void)
{
    CHECK_EQ(larm_local_socket_probe(&own_name), LARM_SOCKET_OPEN);
    larm_local_socket_close();
    CHECK_EQ(larm_local_socket_probe(&own_name), LARM_SOCKET_CLOSED);
    CHECK_EQ(larm_handover_receive(&own_name, TOKEN), -1);
    offer(&handover, TOKEN, WHOLE);
    CHECK(larm_handover_receive(&own_name, TOKEN) >= 0);
}

int main(void)
{
    const struct sockaddr any_name = {.sa_family = AF_UNIX};

    own_name = larm_local_socket_open();
    handover = larm_handover_open();
    stranger = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    REQUIRE(own_name.length > 0 && handover.length > 0 && stranger >= 0);
    REQUIRE(bind(stranger, &any_name, sizeof any_name.sa_family) == 0);
    TAP_RUN(a_heap_without_the_token_is_refused);
    TAP_RUN(later_offers_are_discarded_and_nothing_is_sent_back);
    TAP_RUN(the_wait_for_a_heap_ends_with_the_senders_socket);
    larm_handover_close();
    return tap_done();
}
