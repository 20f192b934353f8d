"""Follows steps.c under qemu-aarch64's debugger stub, and lists what each step does to memory."""

import re
import socket
import struct
import subprocess
import time
from collections import namedtuple

# kind is "R", "W", "RW" for an atomic instruction, or a barrier: "SY", "LD" or "ST".
Event = namedtuple("Event", "kind address acquire release exclusive",
                   defaults=(None, False, False, False))

LINK, STACK, COUNTER = 30, 31, 32
EXCLUSIVE_MASK, LOAD_EXCLUSIVE, STORE_EXCLUSIVE = 0x3FE00000, 0x08400000, 0x08000000
MOST_INSTRUCTIONS = 5000


class Stub:
    """As much of GDB's remote protocol as it takes to step."""

    def __init__(self, path, emulator):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(120)
        while self.socket.connect_ex(path) != 0:
            if emulator.poll() is not None:
                raise RuntimeError("the emulator did not start")
            time.sleep(0.05)

    def ask(self, question):
        self.socket.sendall(f"${question}#{sum(question.encode()) % 256:02x}".encode())
        answer = b""
        while not (match := re.search(rb"\$(.*)#..", answer)):
            more = self.socket.recv(4096)
            if not more:
                raise RuntimeError("the program ended early")
            answer += more
        self.socket.sendall(b"+")
        return match[1].decode()

    def run_to(self, address):
        for question in (f"Z0,{address:x},4", "c", f"z0,{address:x},4"):
            self.ask(question)

    def word_at(self, address):
        return int.from_bytes(bytes.fromhex(self.ask(f"m{address:x},4")), "little")

    def follow_call(self):
        """Each instruction until the function returns, with the registers before it."""
        executed = []
        for _ in range(MOST_INSTRUCTIONS):
            registers = struct.unpack_from("<33Q", bytes.fromhex(self.ask("g")))
            if executed and registers[COUNTER] == executed[0][1][LINK]:
                return executed
            at = registers[COUNTER]
            executed.append((self.word_at(at), registers))
            if executed[-1][0] & EXCLUSIVE_MASK != LOAD_EXCLUSIVE:
                self.ask("s")
                continue
            # A stop between the two would make the store fail, every time.
            while executed[-1][0] & EXCLUSIVE_MASK != STORE_EXCLUSIVE:
                at += 4
                executed.append((self.word_at(at), registers))
            self.run_to(at + 4)
        raise RuntimeError("a step does not return")


def disassemble(words, scratch):
    (scratch / "code").write_bytes(struct.pack(f"<{len(words)}I", *words))
    listing = subprocess.check_output(
        ["aarch64-linux-gnu-objdump", "-Dz", "-bbinary", "-maarch64", scratch / "code"], text=True)
    return re.findall(r"(?m)^ *[0-9a-f]+:\t\w+ \t(\S+)\t?(.*)", listing)


def address_in(operands, registers):
    """That of [base], [base, #offset] or [base, index, extension #shift]."""
    base, *rest = re.search(r"\[(\w\w+.*?)\]", operands.split("}")[-1])[1].split(", ")
    address = registers[STACK if base == "sp" else int(base[1:])]
    if not rest:
        return address
    if rest[0].startswith("#"):
        return address + int(rest[0][1:], 0)
    index = registers[int(rest[0][1:])]
    if rest[0].startswith("w"):
        index %= 2**32
        if rest[1].startswith("sxtw") and index >= 2**31:
            index -= 2**32
    shift = int(rest[1].partition("#")[2] or 0) if rest[1:] else 0
    return (address + (index << shift)) % 2**64


def event_of(mnemonic, operands, registers):
    if mnemonic == "dmb":
        return Event({"ish": "SY", "ishld": "LD", "ishst": "ST"}[operands])
    if match := re.fullmatch(r"(?:swp|cas|ld(?:add|clr|set|eor))(a?)(l?)[bh]?", mnemonic):
        return Event("RW", address_in(operands, registers), bool(match[1]), bool(match[2]))
    if mnemonic.startswith(("ld", "st")) and "[" in operands:
        return Event("R" if mnemonic.startswith("ld") else "W", address_in(operands, registers),
                     mnemonic.startswith(("ldar", "ldaxr")), mnemonic.startswith(("stlr", "stlxr")),
                     "xr" in mnemonic)
    return None


def trace(emulator_command, program, scratch):
    """Returns the addresses of the block's data and flag, and each step's events by its name."""
    path = str(scratch / "stub")
    emulator = subprocess.Popen([*emulator_command, "-g", path, program],
                                stdout=subprocess.PIPE, text=True)
    try:
        stub = Stub(path, emulator)
        stub.ask("c")
        addresses, *functions = [line.split() for line in emulator.stdout]
        steps = {}
        for name, function in functions:
            stub.run_to(int(function, 16))
            words, states = zip(*stub.follow_call())
            listing = disassemble(words, scratch)
            if len(listing) != len(states):
                raise RuntimeError(f"cannot read the instructions of {name}")
            events = (event_of(*text, state) for text, state in zip(listing, states))
            steps[name] = [event for event in events if event]
        return int(addresses[0], 16), int(addresses[1], 16), steps
    finally:
        emulator.kill()
        emulator.wait()
