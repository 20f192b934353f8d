/*
 * The front of a node's segment. It holds the job's tables, and is where the node's ranks meet
 * during start and end, so that only their leader need talk to other nodes.
 */
#ifndef LARM_NODE_LOBBY_H
#define LARM_NODE_LOBBY_H

#include "base/util.h"

#define LARM_LOBBY_NOTE_BYTES 64
#define LARM_LOBBY_VERDICT_BYTES 192

/*
 * Maps the lobby of that segment. It has a seat for each rank of the launcher's host, by place, and
 * address_bytes for each server that the job could have.
 */
void larm_lobby_open(int segment_fd, size_t address_bytes);
void larm_lobby_close(void);
/* What the lobby takes of the segment; 0 unless it is open. */
size_t larm_lobby_bytes(void);

/* For larm_topology_attach. */
void *larm_lobby_topology(void);
/* By the number of the server. */
void *larm_lobby_addresses(void);

/* ---- Who belongs to the node. Of a rank and its leader, whichever decides first prevails. ---- */

/* False if the leader has withdrawn the caller's seat. */
bool larm_lobby_take_seat(void);
/* For the leader: waits until that seat is taken, or withdraws it once may_come returns false. */
void larm_lobby_await_seat(int place, bool (*may_come)(const void *context), const void *context);
/* For the leader, once every seat that it offered is taken or withdrawn. */
void larm_lobby_close_seating(void);
/* Waits for that. */
void larm_lobby_await_seating(void);
bool larm_lobby_is_seated(int place);

/* ---- Rounds, which every rank of the job calls. They wait as larm_boot_await does. ---- */

/*
 * Each rank leaves a note. The leader makes a record of its node's notes, exchanges that with the
 * other leaders, and draws a verdict from all the records, which every rank of its node gets.
 */
struct larm_lobby_round {
    size_t note_bytes; /* at most LARM_LOBBY_NOTE_BYTES */
    size_t record_bytes;
    size_t verdict_bytes; /* at most LARM_LOBBY_VERDICT_BYTES */
    /* notes are by local rank, and records by node. What these write begins as zeroes. */
    void (*compose)(const void *context, const void *notes, void *record);
    /* May write the tables, which no other rank reads meanwhile. */
    void (*digest)(const void *context, const void *records, void *verdict);
    const void *context;
};

/* The leader must have read larm_topology's nodes. */
void larm_lobby_play(const struct larm_lobby_round *round, const void *note, void *verdict);
/* Returns once every rank of the job has called it. */
void larm_lobby_barrier(const char *call);

#endif
