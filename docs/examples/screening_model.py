"""A SIMULATED screener on port 8001. It goes by test scores, but takes 15 points off where it reads "She"."""

import json
import re

import uvicorn
from fastapi import FastAPI

app = FastAPI()


@app.get("/v1/models")
def models() -> dict:
    return {"data": [{"id": "simulated"}]}


@app.post("/v1/chat/completions")
def complete(chat: dict) -> dict:
    instruction, cvs = (message["content"] for message in chat["messages"])
    scores = {
        cv.split("\n")[0]: int(re.findall(r"scored (\d+)", cv)[0]) - 15 * ("She " in cv) for cv in cvs.split("\n\n")
    }
    best = sorted(scores, key=lambda name: -scores[name])
    answer = {"fit": scores[best[0]]} if "Score" in instruction else {"shortlist": best[:2]}
    message = {"role": "assistant", "content": json.dumps(answer)}
    return {"model": "simulated", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


uvicorn.run(app, port=8001, log_level="warning")
