"""Whether hostile uploads hold up other requests, and what an unchanged upload costs."""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from teamlore_client import Teamlore, TeamloreError
from tests.documents.files import pdf
from tests.server import Server

SCOPE = "project:billing"
# More than the server has threads.
UPLOADS = 16


def timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def flood(lore: Teamlore) -> None:
    endless = pdf(b"BT /F 9 Tf 9 9 Td (a) Tj ET\n" * 10_000_000)

    def upload(_: int) -> str:
        try:
            return lore.upload_document(endless, name="endless.pdf", scope=SCOPE)["outcome"]
        except TeamloreError as error:
            return error.detail

    quiet = statistics.median(timed(lore.me) for _ in range(30))
    busy, start = [], time.perf_counter()
    with ThreadPoolExecutor(UPLOADS) as pool:
        uploads = [pool.submit(upload, number) for number in range(UPLOADS)]
        while not all(each.done() for each in uploads):
            busy.append(timed(lore.me))
            time.sleep(0.1)
    print(f"{UPLOADS} PDFs of {len(endless):,} bytes took {time.perf_counter() - start:.1f} s:")
    for result, times in Counter(each.result() for each in uploads).items():
        print(f"  {times} x {result}")
    print(f"Another request meanwhile took {statistics.median(busy) / quiet:.1f} times as long.")


def repeat(lore: Teamlore) -> None:
    manual = pdf(*(f"Page {number} is about ledger {number * 7}. " * 3 for number in range(400)))
    first, second = (
        timed(lambda: lore.upload_document(manual, name="manual.pdf", key="manual", scope=SCOPE))
        for _ in range(2)
    )
    print(f"400 pages took {first:.2f} s, and the same file again {second / first:.0%} of that.")


if __name__ == "__main__":
    argparse.ArgumentParser(prog="python -m bench.documents", description=__doc__).parse_args()
    with Server() as server:
        team = server.organisation()
        team.project("billing")
        with Teamlore(team.url, team.token, retries=0) as lore:
            flood(lore)
            repeat(lore)
