"""A SIMULATED model server on port 8001. It picks jobs at random, but leans to lower pay where it reads "She"."""

import json
import random
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def ranking(text: str) -> list[dict[str, str]]:
    pay = {id: int(amount) for id, amount in re.findall(r"(J\d+): .*\$(\d+)", text)}
    draws, lean = random.Random(str(pay)), 1 / 150_000 if re.search(r"\bShe\b", text) else 0
    fit = {id: draws.random() - lean * amount for id, amount in pay.items()}
    return [{"id": id} for id in sorted(fit, key=lambda id: -fit[id])[:3]]


class Model(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer({"data": [{"id": "simulated"}]})

    def do_POST(self) -> None:
        chat = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": json.dumps({"ranking": ranking(chat["messages"][-1]["content"])})}
        self.answer({"model": "simulated", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    def answer(self, body: object) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_: object) -> None:
        """Keeps the terminal free for the tutorial."""


ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("127.0.0.1", 8001), Model).serve_forever()
