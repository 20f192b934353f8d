"""Judges the profiles that profile.test made in a directory, and prints TAP.

    profile_check.py json|page DIRECTORY HOSTILE_TEXT
"""
import html
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import traceback

folder = pathlib.Path(sys.argv[2])
# Each malformed byte becomes a replacement character; on the page, control characters do too.
hostile = re.sub("[\udc80-\udcff]", "\ufffd", sys.argv[3])
hostile_on_page = re.sub("[\x01-\x08\x0b-\x1f]", "\ufffd", hostile)
pages = {}


def load(name):
    return json.loads((folder / name).read_text(encoding="utf-8"))


def same(actual, expected):
    if actual != expected:
        raise AssertionError(f"{actual!r} is not {expected!r}")


def json_describes_the_job():
    job = load("job.json")
    same([job[key] for key in ("format", "version", "ranks", "nodes", "transport")],
         ["longarm-profile", 1, 6, 3, "tcp"])
    same(job["arguments"][1:], [hostile, "", "last"])
    same(job["settings"]["ARMCI_RANKS_PER_NODE"], "2")
    assert 0 < job["elapsed_nanoseconds"] < job["rank_nanoseconds"]
    assert job["counters"]["server.requests"] > 0


def json_counts_by_operation_and_path():
    rows = {(row["operation"], row["path"]): (row["calls"], row["bytes"])
            for row in load("job.json")["operations"] if row["operation"] in ("put", "get", "acc")}
    same(rows, {("put", "shm"): (9, 9 * 4096), ("put", "tcp"): (12, 12 * 4096),
                ("get", "shm"): (2, 16), ("get", "tcp"): (4, 32), ("acc", "shm"): (6, 6 * 64)})


def json_counts_sizes():
    sizes = load("job.json")["sizes"]
    found = {(name, limit): calls for name in ("put", "get", "acc")
             for limit, calls in zip(sizes["up_to_bytes"], sizes[name]) if calls}
    same(found, {("put", 4096): 21, ("get", 8): 6, ("acc", 64): 6})


def json_maps_traffic():
    expected = [[0] * 6 for _ in range(6)]
    for rank in range(6):
        expected[rank][(rank + 1) % 6] += (rank + 1) * 4096
        expected[rank][0] += 8
        expected[rank][rank] += 64
    same(load("job.json")["traffic"]["bytes"], expected)


def json_ranks_the_waiters():
    job = load("job.json")
    waits = [waiter["waiting_nanoseconds"] for waiter in job["waited_longest"]]
    same(sorted(waiter["rank"] for waiter in job["waited_longest"]), list(range(6)))
    same(waits, sorted(waits, reverse=True))
    same(job["waited_least"], job["waited_longest"][-1])
    assert waits[-1] > 0


def json_describes_each_rank():
    bins = load("job.json")["bins"]
    same([(row["node"], row["ranks"]) for row in bins], [(rank // 2, 1) for rank in range(6)])
    same([row["far"]["calls"] for row in bins], [6 + 4, 0, 2, 0, 4, 0])
    same([row["outgoing"]["calls"] for row in bins], [0, 2, 1, 4 + 1, 1, 6 + 1])
    assert all(row["processor_nanoseconds"] > 0 for row in bins)
    assert all(8192 <= row["peak_heap_bytes"] <= 4 * 8192 for row in bins)


def json_of_a_large_job_goes_by_node():
    traffic = load("large.json")["traffic"]
    same((traffic["by"], traffic["each"], traffic["hosts"]), ("node", 2, [hostile] * 65))
    same(sum(map(sum, traffic["calls"])), 260 * 261)


def open_pages():
    """Has Chromium load every page in a frame, and returns what page_probe.html saw there."""
    shutil.copy(pathlib.Path(__file__).with_name("page_probe.html"), folder)
    command = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
               "--disable-background-networking", "--disable-component-update", "--disable-sync",
               "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
               f"--user-data-dir={folder}/browser", "--dump-dom",
               (folder / "page_probe.html").as_uri()]
    if os.geteuid() == 0:
        command.append("--no-sandbox")
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, check=False)
    facts = re.search(r'<pre id="facts">(.+?)</pre>', result.stdout, re.S)
    if not facts:
        sys.exit(f"Chromium ended with status {result.returncode}:\n{result.stderr}")
    return json.loads(html.unescape(facts[1]))


def page_keeps_arguments_and_hosts_as_text():
    same(pages["job"]["arguments"][1:], [hostile_on_page, "", "last"])
    same(pages["large"]["hosts"], [hostile_on_page] * 11)
    same(pages["large"]["title"].split(), f"Profile of {hostile_on_page.split('/')[-1]}".split())
    for page in pages.values():
        same(page["active"], [])


def page_shows_time_by_operation():
    rows = pages["job"]["operations"]
    same([(row[5], row[7]) for row in rows if row[:2] == ["put", "tcp"]], [("12", "48 KiB")])
    bars = pages["job"]["bars"]
    same(bars, sorted(bars, reverse=True))
    assert bars[0] > 100


def page_draws_the_histogram():
    heights = pages["job"]["columns"]
    same(list(heights), ["get: 6 calls", "acc: 6 calls", "put: 21 calls"])
    assert abs(heights["put: 21 calls"] / heights["get: 6 calls"] - 21 / 6) < 0.2


def page_draws_the_heat_map():
    cells = pages["job"]["cells"]
    busiest, quiet = cells["rank 5 on rank 0: 24.01 KiB"], cells["rank 1 on rank 0: 8 B"]
    assert busiest["shade"] == 1 > cells["rank 0 on rank 1: 4 KiB"]["shade"] > quiet["shade"] > 0
    assert busiest["x"] == quiet["x"] and busiest["y"] > quiet["y"] and busiest["width"] > 20
    assert "nodes 128-129 on nodes 0-1: 20" in pages["large"]["cells"]


def page_opens_with_its_findings():
    same(pages["large"]["sections"][0], "findings")
    (claim,) = pages["large"]["findings"]
    assert claim.startswith(f"A counter of nodes 0-1 (the first on {hostile_on_page[:40]}")


def page_shows_time_by_target():
    same(sorted((row[0], row[5]) for row in pages["job"]["targets"]),
         [("rank 0", "13")] + [(f"rank {rank}", str(rank + 1)) for rank in range(1, 6)])
    same([row[0] for row in pages["large"]["targets"]][:1], ["nodes 0-1"])


def page_gives_each_colour_one_meaning():
    colours = pages["job"]["colours"]
    same(sorted(colours), ["acc", "amount", "far", "get", "near", "put"])
    same(len(set(colours.values()) - {"rgba(0, 0, 0, 0)"}), len(colours))


def page_of_an_earlier_release_has_the_same_transfers():
    same(pages["old"]["columns"], pages["job"]["columns"])
    same(pages["old"]["cells"].keys(), pages["job"]["cells"].keys())


def page_fits_a_desk_and_a_phone():
    same({name: page["overflows"] for name, page in pages.items()},
         {"job": False, "large": False, "narrow": False, "old": False})


if sys.argv[1] == "page":
    pages = open_pages()
cases = [case for name, case in list(globals().items())
         if name.startswith(sys.argv[1] + "_") and callable(case)]
for number, case in enumerate(cases, 1):
    try:
        case()
        print(f"ok {number} - {case.__name__}")
    except (AssertionError, LookupError, OSError, ValueError):
        print(traceback.format_exc().encode("ascii", "replace").decode())
        print(f"not ok {number} - {case.__name__}")
print(f"1..{len(cases)}")
