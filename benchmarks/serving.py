"""32 clients of the HTTP API for a minute, beside `ligate link` on the same documents."""

import argparse
import http.client
import json
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import psutil

import ligate
from benchmarks import common
from benchmarks.common import report
from ligate.formats.jsonl import record_of

CLIENTS, SECONDS = 32, 60


def main(args: argparse.Namespace) -> None:
    documents = common.read(args, common.NCBI_TRAIN)
    bodies = [json.dumps({"documents": [record_of(document)]}) for document in documents]
    command = [sys.executable, "-m", "ligate"]
    kb = ["--kb", common.medic(args, "none")]
    flags = ["serve", *kb, "--port", "0", "--db", args.work / "serving.review"]
    with psutil.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as server:
        port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
        numbers, end = count(), time.perf_counter() + SECONDS

        def client() -> Counter:
            connection, statuses = http.client.HTTPConnection("127.0.0.1", port), Counter()
            while time.perf_counter() < end:
                body = bodies[next(numbers) % len(bodies)]
                connection.request("POST", "/link", body, {"content-type": "application/json"})
                with connection.getresponse() as reply:
                    reply.read()
                    statuses[reply.status] += 1
            return statuses

        with ThreadPoolExecutor(CLIENTS) as pool:
            clients, memory = [pool.submit(client) for _ in range(CLIENTS)], []
            for _ in range(4):
                time.sleep(SECONDS / 4)
                memory.append(f"{server.memory_info().rss / 1e6:.0f}")
        server.terminate()
    statuses = sum((each.result() for each in clients), Counter())
    report(
        f"{CLIENTS} clients", f"{statuses[200] / SECONDS:.0f} documents a second; {dict(statuses)}"
    )
    report("The server's MB at each quarter", ", ".join(memory))

    corpus = args.work / "serving.jsonl"
    ligate.write_documents((documents[n % len(documents)] for n in range(statuses[200])), corpus)
    began = time.perf_counter()
    subprocess.run([*command, "link", corpus, *kb], stdout=subprocess.DEVNULL, check=True)
    report("ligate link", f"{statuses[200] / (time.perf_counter() - began):.0f} documents a second")


if __name__ == "__main__":
    common.run_parts(common.parser(__doc__), main)
