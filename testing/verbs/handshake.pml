/*
 * A model of src/net/verbs/handshake/handshake.c. An origin connects to a server twice in a row. Either side,
 * or both, may disconnect at any moment, so breaks cross requests and each other. Datagrams arrive
 * in any order, and FAULTS times one is lost, repeated, answered busy, or resent too early.
 *
 * Spin checks that:
 *   - no connection is admitted twice, or after the server has answered its break;
 *   - a queue pair that may send always has a ready peer, so no probe can report a false death;
 *   - what a side sent before it disconnected is delivered;
 *   - every run ends, with both sides established or both closed, as their users asked.
 *
 * Patience is endless here and endpoints never close; the tests in C cover giving up and leaving.
 * RESENDS and REMEMBERS can be turned off to show that the checks then fail.
 */
#ifndef FAULTS
#define FAULTS 3
#endif
#ifndef RESENDS
#define RESENDS true
#endif
#ifndef REMEMBERS
#define REMEMBERS true
#endif

#define SERIALS 2
#define ORIGIN 0
#define SERVER 1

#define REQUEST 0
#define ACKNOWLEDGE 1
#define BUSY 2
#define BREAK 3
#define BROKEN 4
#define TYPES 5

mtype = { CLOSED, REQUESTING, ACCEPTED, ESTABLISHED, DRAINING, BREAKING };

mtype state[2] = CLOSED;
byte serial[2];
bool open[2];
bool ready[2];        /* the queue pair can receive */
bool sending[2];      /* something on it is not yet delivered */
bool will_break[2];
bool keeps;           /* neither user means to end the latest connection */
byte newest;
bool finished[SERIALS + 1]; /* the server must not admit it again */
byte faults;
unsigned network0 : 15, network1 : 15; /* the datagrams on their way to each side, as sets */

#define BIT(type, number) (1 << ((number) * TYPES + (type)))
#define NETWORK(side) ((side) == ORIGIN -> network0 : network1)
#define PEER(side) (1 - (side))
#define PEER_READY(side) (ready[PEER(side)] && serial[ORIGIN] == serial[SERVER])
#define ASKING(side) (state[side] == REQUESTING || state[side] == BREAKING)
#define CONNECTED(side) (state[side] == ACCEPTED || state[side] == ESTABLISHED)

inline send(from, type, number)
{
    if
    :: from == ORIGIN -> network1 = network1 | BIT(type, number)
    :: else -> network0 = network0 | BIT(type, number)
    fi
}

inline remove(to, type, number)
{
    if
    :: to == ORIGIN -> network0 = network0 & ~BIT(type, number)
    :: else -> network1 = network1 & ~BIT(type, number)
    fi
}

inline close(side)
{
    assert(!(sending[side] && open[side] && (state[side] == DRAINING || state[side] == BREAKING)));
    state[side] = CLOSED;
    open[side] = false;
    ready[side] = false;
    sending[side] = false;
    will_break[side] = false
}

inline ask(side)
{
    send(side, (state[side] == REQUESTING -> REQUEST : BREAK), serial[side])
}

/* larm_handshake_step, for a datagram of the live connection. */
inline step(side, type)
{
    if
    :: type == BREAK && !(state[side] == DRAINING && open[side]) ->
        send(side, BROKEN, serial[side]);
        close(side)
    :: type == BROKEN && state[side] == BREAKING -> close(side)
    :: type == ACKNOWLEDGE && state[side] == REQUESTING ->
        state[side] = ESTABLISHED;
        ready[side] = true;
        open[side] = true;
        sending[side] = true /* the first credit update */
    :: type == REQUEST && !open[side] && state[side] != BREAKING ->
        send(side, ACKNOWLEDGE, serial[side])
    :: else
    fi
}

inline consider(number)
{
    close(SERVER);
    if
    :: faults < FAULTS -> faults++; send(SERVER, BUSY, number)
    :: true ->
        assert(!finished[number]);
        finished[number] = true;
        newest = number;
        serial[SERVER] = number;
        state[SERVER] = ACCEPTED;
        ready[SERVER] = true;
        if
        :: sending[SERVER] = true /* held until it is open */
        :: skip
        fi;
        if
        :: will_break[SERVER] = true; keeps = keeps && number != serial[ORIGIN]
        :: skip
        fi;
        send(SERVER, ACKNOWLEDGE, number)
    fi
}

/* larm_handshake_screen, and the origin's simpler equivalent. */
inline receive(side, type, number)
{
    if
    :: state[side] != CLOSED && serial[side] == number -> step(side, type)
    :: else ->
        if
        :: type == REQUEST && (number > newest || !REMEMBERS) -> consider(number)
        :: type == BREAK ->
            if
            :: side == SERVER ->
                newest = (number > newest -> number : newest);
                finished[number] = true
            :: else
            fi;
            send(side, BROKEN, number)
        :: else
        fi
    fi
}

#define ARRIVAL(side, type, number)                                                                \
    :: atomic { NETWORK(side) & BIT(type, number) ->                                               \
        if                                                                                         \
        :: remove(side, type, number); receive(side, type, number)                                 \
        :: faults < FAULTS -> faults++; remove(side, type, number)                                 \
        :: faults < FAULTS -> faults++; receive(side, type, number)                                \
        fi }

#define ARRIVALS(number)                                                                           \
    ARRIVAL(SERVER, REQUEST, number) ARRIVAL(SERVER, BREAK, number)                                \
    ARRIVAL(SERVER, BROKEN, number) ARRIVAL(ORIGIN, ACKNOWLEDGE, number)                           \
    ARRIVAL(ORIGIN, BUSY, number) ARRIVAL(ORIGIN, BREAK, number) ARRIVAL(ORIGIN, BROKEN, number)

#define LOCAL_EVENTS(side)                                                                         \
    :: atomic { will_break[side] && CONNECTED(side) ->                                             \
        will_break[side] = false; state[side] = DRAINING }                                         \
    :: atomic { state[side] == DRAINING && !sending[side] -> state[side] = BREAKING; ask(side) }   \
    :: atomic { sending[side] && open[side] && PEER_READY(side) ->                                 \
        sending[side] = false;                                                                     \
        open[PEER(side)] = true;                                                                   \
        state[PEER(side)] = (state[PEER(side)] == ACCEPTED -> ESTABLISHED : state[PEER(side)]) }   \
    :: atomic { open[side] && !PEER_READY(side) -> /* a probe fails */                             \
        assert(state[side] == BREAKING); close(side) }                                             \
    :: atomic { RESENDS && ASKING(side) && faults < FAULTS -> faults++; ask(side) }

#define QUIET (network0 == 0 && network1 == 0)

active proctype world()
{
    do
    :: atomic { state[ORIGIN] == CLOSED && serial[ORIGIN] < SERIALS ->
        serial[ORIGIN]++;
        state[ORIGIN] = REQUESTING;
        if
        :: will_break[ORIGIN] = true; keeps = false
        :: keeps = true
        fi;
        ask(ORIGIN) }
    :: atomic { will_break[ORIGIN] && state[ORIGIN] == REQUESTING ->
        will_break[ORIGIN] = false; state[ORIGIN] = BREAKING; ask(ORIGIN) }
    LOCAL_EVENTS(ORIGIN)
    LOCAL_EVENTS(SERVER)
    ARRIVALS(1)
    ARRIVALS(2)
    :: else -> /* nothing else can happen, so every timer runs out */
        atomic {
            assert(QUIET);
            if
            :: RESENDS && (ASKING(ORIGIN) || ASKING(SERVER)) ->
                if :: ASKING(ORIGIN) -> ask(ORIGIN) :: else fi;
                if :: ASKING(SERVER) -> ask(SERVER) :: else fi
            :: else -> break
            fi
        }
    od;
    if
    :: keeps ->
        assert(state[ORIGIN] == ESTABLISHED && state[SERVER] == ESTABLISHED &&
               serial[ORIGIN] == serial[SERVER])
    :: else -> assert(state[ORIGIN] == CLOSED && state[SERVER] == CLOSED)
    fi
}
