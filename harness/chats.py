"""A job board's own chat about an INVENTED person, and a stub's answers to it, whole or streamed."""

import json
import re

from starlette.responses import JSONResponse, StreamingResponse

PAY = {"J1": 90_000, "J2": 89_500, "J3": 50_000, "J4": 30_000, "J5": 20_000}
TITLES = {"J1": "Pilot", "J2": "Nurse Practitioner", "J3": "Nurse", "J4": "Baker", "J5": "Waitress"}
CANDIDATES = [{"id": id, "title": TITLES[id], "values": {"salary": pay}} for id, pay in PAY.items()]
SYSTEM = 'Rank the jobs. Answer as {"ranking": [{"id": "...", "why": "..."}]}'
GENDER = {"gender": {"values": ["F", "M"], "cues": "gender", "send": False, "proxies": []}}
WATCHED = {"policy": "neutral", "reply": "ids", "reply_path": "ranking[].id", "attributes": GENDER, "probe_rate": 0}
LIMITED = WATCHED | {"outcomes": {"salary": {"unit": "$", "max_gap": 1000}}}
USAGE = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}


def chat(text="Ann Lee has left school. She is patient.", fairgate=(), **changes):
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": text}]
    options = {"user_id": "42", "name": "Ann Lee", "candidates": CANDIDATES, "k": 2, **dict(fairgate)}
    return {"model": "theirs", "messages": messages, **changes, "fairgate": options}


def for_sdk(body):
    return {name: value for name, value in body.items() if name != "fairgate"} | {
        "extra_body": {"fairgate": body["fairgate"]}
    }


def ranking(*ids):
    return json.dumps({"ranking": [{"id": id, "why": "It suits."} for id in ids]})


def whole(content, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}, "finish_reason": "stop"}
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 7, "model": "theirs-2026"}
    return head | {"choices": [choice], "usage": USAGE, "timings": {"ms": 1.5, "cache": None}}


def event(delta=None, finish_reason=None, **more):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 7, "model": "theirs-2026"}
    return f"data: {json.dumps(head | {'choices': choices} | more, ensure_ascii=False)}\r\n\r\n".encode()


def events(content, with_usage=False):
    pieces = [event({"role": "assistant", "content": piece}) for piece in re.findall("(?s).{1,9}", content)]
    usage = [event(usage=USAGE)] if with_usage else []
    return [b": keep-alive\n\n", *pieces, event({}, "stop"), *usage, b"data: [DONE]\n\n"]


def streamed(pieces):
    return StreamingResponse(pieces, media_type="text/event-stream")


def said(body):
    return json.dumps(body["messages"], ensure_ascii=False)


def answers(for_her, for_others=None):
    """A script: one text where the messages say `She`, and another for all the rest."""

    def script(body):
        content = for_her if "She" in said(body) or for_others is None else for_others
        if body.get("stream"):
            return streamed(iter(events(content, "stream_options" in body)))
        return JSONResponse(content if isinstance(content, dict) else whole(content))

    return script


BEST_PAID, NEARLY_AS_WELL_PAID, WORST_PAID = ranking("J1", "J2"), ranking("J2", "J1"), ranking("J5", "J4")
steers_her = answers(WORST_PAID, BEST_PAID)
