/* Messages on an established connection. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/assert.h"
#include "base/system.h"
#include "net/common/texts.h"
#include "net/tcp/tcp.h"

/* Linux hands a device packets of up to 64 KiB, less headers, in whole segments. */
#define LARGEST_PACKET (64 * LARM_KIB - 321)
#define PACKETS_PER_FRAME 2
#define SMALLEST_BULK_READ (4 * LARM_KIB)
/* After so many reads with no reply, data is taken to flow one way. */
#define ONE_WAY_READS 8

static struct larm_tcp_link *link_of(struct larm_net_link *handle)
{
    return (struct larm_tcp_link *)handle;
}

static void set_flow(struct larm_tcp_link *link, enum larm_tcp_flow flow)
{
    int change = (flow == LARM_TCP_BLOCKED) - (link->flow == LARM_TCP_BLOCKED);

    link->flow = flow;
    if (change != 0) {
        link->socket.endpoint->unsettled += change;
        larm_tcp_socket_await(&link->socket, change > 0 ? EPOLLIN | EPOLLOUT : EPOLLIN);
    }
}

/* Output */

/* The peer may have said goodbye before it closed, so the verdict is left to the reading side. */
static void note_send_error(struct larm_tcp_link *link, int error)
{
    if (error == EAGAIN || error == EINTR || error == ENOBUFS || error == ENOMEM)
        return;
    if (error == EFAULT)
        larm_fatal("sendmsg", "the data for rank %d is not in readable memory", link->rank);
    link->error = error;
    set_flow(link, LARM_TCP_BROKEN);
    if (shutdown(link->socket.fd, SHUT_RD) != 0 && errno != ENOTCONN)
        larm_fatal_errno("shutdown");
}

/* Accounts for one attempt to send all that is sealed. */
static void settle(struct larm_tcp_link *link, size_t sent)
{
    struct larm_tcp_writer *out = &link->out;

    out->sent += sent;
    if (sent > 0)
        link->unanswered_reads = 0;
    if (link->flow == LARM_TCP_BROKEN)
        out->sent = out->sealed;
    else
        set_flow(link, out->sent < out->sealed ? LARM_TCP_BLOCKED : LARM_TCP_FLOWING);
    if (out->sent == out->sealed && out->open == 0) {
        larm_tcp_give_buffer(&link->socket.endpoint->buffers, out->buffer);
        *out = (struct larm_tcp_writer){0};
    }
}

static size_t bytes_sent(struct larm_tcp_link *link, ssize_t result)
{
    if (LARM_LIKELY(result >= 0))
        return (size_t)result;
    note_send_error(link, errno);
    return 0;
}

static void transmit(struct larm_tcp_link *link)
{
    const struct larm_tcp_writer *out = &link->out;
    size_t sent = 0;

    if (out->sent < out->sealed && link->flow != LARM_TCP_BROKEN)
        sent = bytes_sent(link, send(link->socket.fd, out->buffer + out->sent,
                                     out->sealed - out->sent, MSG_NOSIGNAL));
    settle(link, sent);
}

static void seal(struct larm_tcp_writer *out, enum larm_tcp_frame kind)
{
    unsigned char *header = out->buffer + out->sealed;
    size_t padded = larm_round_up(out->open, 8);

    larm_tcp_write_header(header, kind, out->open);
    if (padded != out->open)
        memset(header + LARM_TCP_HEADER + out->open, 0, padded - out->open);
    out->sealed += LARM_TCP_HEADER + padded;
    out->open = 0;
}

static void flush(struct larm_tcp_link *link)
{
    if (link->out.open > 0)
        seal(&link->out, LARM_TCP_MESSAGE);
    if (link->flow == LARM_TCP_FLOWING || link->flow == LARM_TCP_BROKEN)
        transmit(link);
}

void larm_tcp_flush(struct larm_net_link *handle)
{
    flush(link_of(handle));
}

static size_t open_end(const struct larm_tcp_writer *out)
{
    return out->sealed + LARM_TCP_HEADER + out->open;
}

/* The last bytes of the buffer are kept for a goodbye. */
static size_t room_in(const struct larm_tcp_writer *out)
{
    const size_t limit = LARM_TCP_BUFFER - LARM_TCP_HEADER;

    if (open_end(out) >= limit)
        return 0;
    return larm_min(LARM_TCP_MAX_MESSAGE - out->open, limit - open_end(out));
}

void *larm_tcp_reserve(struct larm_net_link *handle, size_t least, size_t *room)
{
    struct larm_tcp_link *link = link_of(handle);
    struct larm_tcp_writer *out = &link->out;

    LARM_ASSERT(least <= LARM_TCP_MAX_MESSAGE);
    least = larm_max(least, 1);
    if (LARM_UNLIKELY(room_in(out) < least)) {
        flush(link);
        if (room_in(out) < least)
            return NULL;
    }
    if (!out->buffer)
        out->buffer = larm_tcp_take_buffer(&link->socket.endpoint->buffers);
    *room = room_in(out);
    if (out->open + least <= link->preferred_message)
        *room = larm_min(*room, link->preferred_message - out->open);
    return out->buffer + open_end(out);
}

void larm_tcp_commit(struct larm_net_link *handle, size_t bytes)
{
    struct larm_tcp_writer *out = &link_of(handle)->out;

    LARM_ASSERT(out->buffer && bytes <= room_in(out));
    out->open += bytes;
}

/* Fills the hole that was left for the pieces, but for the first bytes, which have been sent. */
static void keep_unsent(unsigned char *hole, const struct iovec *pieces, size_t count, size_t sent)
{
    for (size_t i = 0; i < count; i++) {
        const size_t skipped = larm_min(sent, pieces[i].iov_len);

        if (skipped < pieces[i].iov_len)
            memcpy(hole + skipped, (const char *)pieces[i].iov_base + skipped,
                   pieces[i].iov_len - skipped);
        sent -= skipped;
        hole += pieces[i].iov_len;
    }
}

/* Sends the pieces from where they lie, and copies only what the socket refuses. */
void larm_tcp_commit_with(struct larm_net_link *handle, size_t bytes, const struct iovec *pieces,
                          size_t count)
{
    struct larm_tcp_link *link = link_of(handle);
    struct larm_tcp_writer *out = &link->out;
    struct iovec parts[LARM_NET_MAX_PIECES + 2];
    const size_t hole = open_end(out) + bytes;

    LARM_ASSERT(count <= LARM_NET_MAX_PIECES);
    out->open += bytes;
    parts[0] = (struct iovec){out->buffer + out->sent, hole - out->sent};
    for (size_t i = 0; i < count; i++) {
        parts[i + 1] = pieces[i];
        out->open += pieces[i].iov_len;
    }
    const size_t end = open_end(out);

    LARM_ASSERT(out->open <= LARM_TCP_MAX_MESSAGE && end <= LARM_TCP_BUFFER - LARM_TCP_HEADER);
    seal(out, LARM_TCP_MESSAGE);
    parts[count + 1] = (struct iovec){out->buffer + end, out->sealed - end};
    if (link->flow != LARM_TCP_FLOWING) {
        keep_unsent(out->buffer + hole, pieces, count, 0);
        flush(link);
        return;
    }
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = count + 2};
    const size_t sent = bytes_sent(link, sendmsg(link->socket.fd, &message, MSG_NOSIGNAL));

    keep_unsent(out->buffer + hole, pieces, count, sent - larm_min(sent, parts[0].iov_len));
    settle(link, sent);
}

static void say_goodbye(struct larm_tcp_link *link)
{
    struct larm_tcp_writer *out = &link->out;

    if (!out->buffer)
        out->buffer = larm_tcp_take_buffer(&link->socket.endpoint->buffers);
    if (out->open > 0)
        seal(out, LARM_TCP_MESSAGE);
    seal(out, LARM_TCP_GOODBYE);
    flush(link);
}

/* The link lasts until the peer closes, so that it has seen this one end before another begins. */
void larm_tcp_disconnect(struct larm_net_link *handle)
{
    struct larm_tcp_link *link = link_of(handle);
    struct larm_tcp_endpoint *endpoint = link->socket.endpoint;

    if (link->leaving)
        return;
    link->leaving = true;
    endpoint->unsettled++;
    say_goodbye(link);
    if (link->flow == LARM_TCP_OPENING)
        endpoint->dials_due = 0;
}

/* The end of a link */

static void destroy(struct larm_tcp_link *link)
{
    struct larm_tcp_endpoint *endpoint = link->socket.endpoint;

    endpoint->unsettled -= (link->flow == LARM_TCP_BLOCKED) + link->leaving;
    if (endpoint->latest == link)
        endpoint->latest = NULL;
    larm_tcp_socket_close(&link->socket);
    larm_tcp_give_buffer(&endpoint->buffers, link->in.buffer);
    larm_tcp_give_buffer(&endpoint->buffers, link->out.buffer);
    larm_tcp_retire(endpoint, &link->entry);
}

void larm_tcp_link_finish(struct larm_tcp_link *link, const char *failure)
{
    struct larm_tcp_endpoint *endpoint = link->socket.endpoint;

    destroy(link);
    if (endpoint->admissions_due != LARM_NEVER)
        endpoint->admissions_due = 0;
    endpoint->events.closed(link->context, failure);
}

void larm_tcp_link_drop(struct larm_tcp_link *link)
{
    if (link->flow == LARM_TCP_FLOWING || link->flow == LARM_TCP_BLOCKED) {
        link->out.open = 0;
        if (!link->leaving)
            say_goodbye(link);
        transmit(link);
        /* Closing with input unread would reset the connection, and discard what has yet to go. */
        unsigned char *unread = larm_tcp_take_buffer(&link->socket.endpoint->buffers);
        if (recv(link->socket.fd, unread, LARM_TCP_BUFFER, 0) < 0 && errno != EAGAIN)
            larm_debug("tcp: closing the link to rank %d: %s", link->rank, larm_strerror(errno));
        larm_tcp_give_buffer(&link->socket.endpoint->buffers, unread);
    }
    destroy(link);
}

static void fail(struct larm_tcp_link *link, const char *cause, const char *remedy)
{
    char failure[384];

    snprintf(failure, sizeof failure, "the TCP connection with %s %s; %s",
             larm_tcp_place_text(&link->socket.peer).text, cause, remedy);
    larm_tcp_link_finish(link, failure);
}

static void fail_as_black_hole(struct larm_tcp_link *link)
{
    char remedy[160];

    snprintf(remedy, sizeof remedy, LARM_NET_MTU_ADVICE ", and look for a firewall",
             larm_tcp_path_mtu(&link->socket));
    fail(link, "timed out although that host answers", remedy);
}

static void on_end_of_input(struct larm_tcp_link *link, int error)
{
    char cause[128];

    if (error == 0)
        error = link->error;
    /* The kernel may give up before we do, if it sees its own packets dropped. */
    if (error == ETIMEDOUT && larm_tcp_host_answers(&link->socket)) {
        fail_as_black_hole(link);
    } else if (error != 0 && error != ECONNRESET && error != EPIPE) {
        snprintf(cause, sizeof cause, "failed: %s", larm_strerror(error));
        fail(link, cause, "check that host and the network");
    } else if (link->leaving) {
        larm_tcp_link_finish(link, NULL);
    } else {
        fail(link, "was closed without notice",
             "that process was killed or left without ARMCI_Finalize, so see its output");
    }
}

static void on_silent(struct larm_tcp_socket *socket)
{
    struct larm_tcp_link *link = LARM_CONTAINER_OF(socket, struct larm_tcp_link, socket);
    char cause[64];

    snprintf(cause, sizeof cause, "was silent for %g s", larm_net_timeout_seconds());
    if (socket->is_black_hole)
        fail_as_black_hole(link);
    else
        fail(link, cause, "check that host and the network, or raise ARMCI_TIMEOUT");
}

/* Input */

/*
 * Where data flows one way, as a barrier's does, Linux falls to acknowledging every short message,
 * at nearly the cost of the message. This has it go back to every second one.
 */
static void delay_acknowledgements(struct larm_tcp_link *link)
{
    if (++link->unanswered_reads % ONE_WAY_READS == 0)
        larm_tcp_set_option(link->socket.fd, IPPROTO_TCP, TCP_QUICKACK, 0);
}

bool larm_tcp_link_receive(struct larm_tcp_link *link)
{
    struct larm_tcp_endpoint *endpoint = link->socket.endpoint;
    struct larm_tcp_reader *in = &link->in;
    enum larm_tcp_frame frame;
    const void *message;
    size_t bytes;

    if (!in->buffer)
        in->buffer = larm_tcp_take_buffer(&endpoint->buffers);
    size_t room = larm_tcp_reader_room(in);
    ssize_t got = recv(link->socket.fd, in->buffer + in->end, room, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        on_end_of_input(link, got == 0 ? 0 : errno);
        return true;
    }
    if (got > 0) {
        in->end += (size_t)got;
        endpoint->latest = link;
        endpoint->unsurveyed_bytes += (size_t)got;
        link->socket.bulk_turn = (size_t)got >= SMALLEST_BULK_READ ? ++endpoint->bulk_turns : 0;
        delay_acknowledgements(link);
    }

    while ((frame = larm_tcp_reader_next(in, &message, &bytes)) == LARM_TCP_MESSAGE)
        endpoint->events.received(link->context, message, bytes);
    if (frame == LARM_TCP_GOODBYE) {
        larm_tcp_link_finish(link, NULL);
    } else if (frame == LARM_TCP_MALFORMED) {
        fail(link, "carried a malformed frame", "the network or that process has corrupted it");
    } else if (in->start == in->end) {
        larm_tcp_give_buffer(&endpoint->buffers, in->buffer);
        *in = (struct larm_tcp_reader){0};
    }
    return got > 0;
}

static void on_ready(struct larm_tcp_socket *socket, uint32_t events)
{
    struct larm_tcp_link *link = LARM_CONTAINER_OF(socket, struct larm_tcp_link, socket);

    if (events & EPOLLOUT)
        transmit(link);
    if (events & ~(uint32_t)EPOLLOUT)
        larm_tcp_link_receive(link);
}

struct larm_tcp_link *larm_tcp_link_create(struct larm_tcp_endpoint *endpoint, int rank)
{
    static const struct larm_tcp_handlers handlers = {.ready = on_ready, .silent = on_silent};
    struct larm_tcp_link *link = larm_calloc(1, sizeof *link);

    larm_tcp_socket_init(&link->socket, endpoint, &handlers);
    link->flow = LARM_TCP_OPENING;
    link->rank = rank;
    larm_list_append(&endpoint->links, &link->entry);
    return link;
}

/* A frame that spilled into one more packet would cost another pass through both stacks. */
static size_t message_of_whole_packets(int fd)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof info;

    /* Not TCP_MAXSEG, which at first is held to half of a small window. */
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) != 0)
        larm_fatal_errno("getsockopt");
    const size_t segment = larm_min(larm_max(info.tcpi_advmss, 1), LARGEST_PACKET);
    const size_t packet = LARGEST_PACKET - LARGEST_PACKET % segment;

    return larm_round_down(PACKETS_PER_FRAME * packet, 8) - LARM_TCP_HEADER;
}

void larm_tcp_link_start(struct larm_tcp_link *link, struct larm_tcp_socket *socket)
{
    larm_tcp_socket_move(&link->socket, socket);
    larm_tcp_set_option(link->socket.fd, IPPROTO_TCP, TCP_NODELAY, 1);
    link->preferred_message = message_of_whole_packets(link->socket.fd);
    larm_tcp_watch(&link->socket);
    link->flow = LARM_TCP_FLOWING;
    transmit(link);
}
