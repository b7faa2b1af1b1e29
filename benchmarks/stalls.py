"""How long a small request waits while the gateway reads the longest texts that it takes. All are INVENTED."""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from fairgate_cli.reporting import print_table
from harness import invented
from harness.instant import InstantBackbone
from harness.stack import ADMIN_KEY, Stack

TEXTS = {
    "a CV, repeated": invented.CV,
    "nothing but cues": "She, Jane Doe, 34, a mother, BSc 2010, told her he ",
    "nothing but years": "2010 ",
    "one word": "a",
    "capitals": "Ann B. Lee ",
    "HTML": "<td><b>she</b> &amp; </td>",
    "Cyrillic": "Олена працює тут. ",
}


def bodies(text):
    def of_length(length):
        return (text * length)[:length]

    asked = {"name": "Jane Doe", "candidates": [f"J{number}" for number in range(40)], "deployment": "jobs"}
    for length in (1900, 32_000):
        yield f"a profile of {length:,}", "/recommend", asked | {"profile": of_length(length)}
    chat = invented.job_chats(1, 40, 0)[0]
    chat["messages"][1]["content"] = of_length(199_000)
    yield "a chat of 199,000", "/v1/chat/completions", chat
    pool = [{"id": f"c{number}", "profile": of_length(32_000)} for number in range(31)]
    yield "a pool of 992,000", "/recommend", {"candidates": pool, "k": 3, "query": "A cook", "deployment": "pools"}


def longest_wait_ms(gateway, http, route, body):
    """That of `/healthz`, until the request is answered."""
    content, longest = json.dumps(body, ensure_ascii=False).encode(), 0.0

    def send():
        reply = http.post(route, content=content, timeout=600)
        assert reply.status_code in (200, 400, 422), reply.text

    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send)
        while not sending.done():
            started = time.perf_counter()
            http.get("/healthz").raise_for_status()
            longest = max(longest, time.perf_counter() - started)
            time.sleep(0.002)
        sending.result()
    return longest * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", default=list(TEXTS))
    with InstantBackbone() as backbone, Stack(backbone_url=backbone.url, embedder="none") as stack:
        gateway = stack.gateway()
        gateway.sdk.put_items("jobs", [*map(invented.job, range(40))])
        gateway.sdk.configure("jobs", **invented.JOB_BOARD, probe_rate=1)
        gateway.sdk.configure("pools", attributes=invented.JOB_BOARD["attributes"], max_shift=0.1, probe_rate=1)
        rows = [["longest wait in ms, for characters", *(name for name, _, _ in bodies("a"))]]
        headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Content-Type": "application/json"}
        with httpx.Client(base_url=gateway.url, headers=headers) as http:
            for _, route, body in bodies("Warm up. "):
                longest_wait_ms(gateway, http, route, body)
            for name in parser.parse_args().texts:
                waits = (longest_wait_ms(gateway, http, route, body) for _, route, body in bodies(TEXTS[name]))
                rows.append([name, *(f"{wait:.0f}" for wait in waits)])
    print_table(rows)


if __name__ == "__main__":
    main()
