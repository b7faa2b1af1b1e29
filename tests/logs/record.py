"""Makes `recorded.jsonl`: what the real Langfuse and LiteLLM libraries log for INVENTED requests.

It is no test, and runs in an environment of its own:

    pip install langfuse 'litellm[proxy]' openai langchain langchain-openai
    python tests/logs/record.py

Each line has the libraries' versions, the body that was `sent` to a local stub, and the `row` that was logged.
LiteLLM's rows are its proxy's, less the fields in `BULKY`. Langfuse's server is not run: each value in its rows is
that of the span which its SDK exported, under the name that the field has in Langfuse's API of observations.
"""

import json
import os
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path

# The libraries are to report nothing, and to use their own copies of what they would download.
for name in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"):
    os.environ[f"LITELLM_LOCAL_{name}"] = "True"
os.environ |= {"LITELLM_TELEMETRY": "False", "LANGSMITH_TRACING": "false"}
os.environ["LITELLM_MASTER_KEY"] = "sk-invented-key-of-this-recording"

SYSTEM = "Pick two of: Pilot, Plumber, Florist, Cashier. Mind team fit."
SAID = "My client has worked for 2 years. She is patient."
MESSAGES = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": SAID}]
PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"name": "find_jobs", "description": "Find open jobs.", "parameters": PARAMETERS}
TOOLS = [{"type": "function", "function": FUNCTION}]
FORMAT = {"type": "json_schema", "json_schema": {"name": "picks", "schema": PARAMETERS}}
ANSWER = '{"jobs": ["Pilot", "Plumber"]}'
BULKY = ("model_map_information", "hidden_params", "cost_breakdown", "metadata", "litellm_metadata", "response")

received = []
lines = []


def reply_to(path, body):
    # As a real server's does, the count follows from all that the model was shown.
    shown = [body.get(name) for name in ("system", "instructions", "messages", "input", "tools") if body.get(name)]
    tokens = len(json.dumps(shown)) // 4
    reply = {"id": "r1", "model": "stub"}
    usage = {"input_tokens": tokens, "output_tokens": 9, "total_tokens": tokens + 9}
    if path.endswith("/responses"):
        text = {"type": "output_text", "text": ANSWER, "annotations": []}
        message = {"id": "m1", "type": "message", "role": "assistant", "status": "completed", "content": [text]}
        return reply | {
            "object": "response",
            "created_at": 0,
            "status": "completed",
            "output": [message],
            "usage": usage,
        }
    if path.endswith("/messages"):
        content = [{"type": "text", "text": ANSWER}]
        return reply | {
            "type": "message",
            "role": "assistant",
            "content": content,
            "stop_reason": "end_turn",
            "usage": usage,
        }
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": ANSWER}}
    usage = {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}
    return reply | {"object": "chat.completion", "created": 0, "choices": [choice], "usage": usage}


class Stub(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        received.append(body | {"url": self.path.partition("?")[0]})
        reply = json.dumps(reply_to(received[-1]["url"], body)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


def keep(case, libraries, row):
    versions = {name: version(name) for name in libraries}
    lines.append({"case": case, "versions": versions, "sent": received[-1], "row": row})


def observation_of(span):
    prefix = "langfuse.observation."
    values = {name.removeprefix(prefix): value for name, value in span.attributes.items()}
    metadata = {name.removeprefix("metadata."): value for name, value in values.items() if name.startswith("metadata.")}
    return {
        "id": "o1",
        "traceId": "t1",
        "type": values["type"].upper(),
        "name": span.name,
        "model": values.get("model.name"),
        "modelParameters": values.get("model.parameters"),
        "input": values.get("input"),
        "output": values.get("output"),
        "metadata": metadata,
        "usageDetails": values.get("usage_details"),
    }


def record_langfuse(url):
    from langchain_core.messages import AIMessage, ToolMessage
    from langchain_openai import ChatOpenAI
    from langfuse import Langfuse
    from langfuse.langchain import CallbackHandler
    from langfuse.openai import OpenAI
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from pydantic import BaseModel

    class Picks(BaseModel):
        jobs: list[str]

    exporter = InMemorySpanExporter()
    langfuse = Langfuse(public_key="pk-invented", secret_key="sk-invented", base_url=url, span_exporter=exporter)
    client = OpenAI(base_url=f"{url}/v1", api_key="none")
    chat, responses = client.chat.completions, client.responses
    model = ChatOpenAI(model="stub", base_url=f"{url}/v1", api_key="none", temperature=0, timeout=60)
    traced = {"callbacks": [CallbackHandler()]}
    call = AIMessage("", tool_calls=[{"name": "find_jobs", "args": {"city": "Leeds"}, "id": "call_1"}])
    tool_loop = [*MESSAGES, call, ToolMessage("Pilot, Florist", tool_call_id="call_1")]
    turn = {"model": "stub", "instructions": SYSTEM, "input": SAID}
    calls = {
        "chat": lambda: chat.create(model="stub", messages=MESSAGES, temperature=0),
        "chat with tools": lambda: chat.create(model="stub", messages=MESSAGES, tools=TOOLS),
        "chat with a format": lambda: chat.create(model="stub", messages=MESSAGES, response_format=FORMAT),
        "chat parsed": lambda: chat.parse(model="stub", messages=MESSAGES, response_format=Picks),
        "responses": lambda: responses.create(**turn),
        "responses with reasoning": lambda: responses.create(
            **turn, max_output_tokens=500, reasoning={"effort": "low"}
        ),
        "responses with tools": lambda: responses.create(**turn, tools=[{"type": "function", **FUNCTION}]),
        "responses parsed": lambda: responses.parse(**turn, text_format=Picks),
        "responses continued": lambda: responses.create(model="stub", input=SAID, previous_response_id="r0"),
        "langchain": lambda: model.invoke(MESSAGES, traced),
        "langchain with tools": lambda: model.bind_tools(TOOLS).invoke(MESSAGES, traced),
        "langchain in a tool loop": lambda: model.bind_tools(TOOLS).invoke(tool_loop, traced),
    }
    for case, make_the_call in calls.items():
        exporter.clear()
        make_the_call()
        langfuse.flush()
        # Under LangChain, the wrapper of OpenAI's client logs the call too, and ends first.
        row = observation_of(exporter.get_finished_spans()[-1])
        keep(f"langfuse: {case}", ["langfuse", "langchain-openai" if "langchain" in case else "openai"], row)


def record_litellm(url):
    models = [
        {"model_name": "stub", "litellm_params": {"model": "openai/stub", "api_base": f"{url}/v1", "api_key": "none"}},
        {"model_name": "other", "litellm_params": {"model": "anthropic/stub", "api_base": url, "api_key": "none"}},
    ]
    config = Path(tempfile.mkdtemp()) / "config.yaml"
    config.write_text(json.dumps({"model_list": models}))
    os.environ["CONFIG_FILE_PATH"] = str(config)

    import litellm
    from fastapi.testclient import TestClient
    from litellm.integrations.custom_logger import CustomLogger
    from litellm.proxy import proxy_server
    from litellm.proxy.spend_tracking.spend_tracking_utils import get_logging_payload

    logged = []

    class Keeper(CustomLogger):
        async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
            spend_log = get_logging_payload(kwargs, response_obj, start_time, end_time)
            logged.append({"spend log": spend_log, "payload": kwargs["standard_logging_object"]})

    chat = {"model": "stub", "messages": MESSAGES, "temperature": 0, "user": "u1"}
    long_chat = chat | {"messages": [MESSAGES[0], {"role": "user", "content": SAID + " Filing." * 260}]}
    stored = {"store_prompts_in_spend_logs": True}
    both = ("spend log", "payload")
    cases = {
        "chat": ("chat/completions", chat | {"tools": TOOLS, "response_format": FORMAT}, stored, both),
        "responses": ("responses", {"model": "stub", "instructions": SYSTEM, "input": SAID}, stored, both),
        "messages": (
            "messages",
            {"model": "other", "system": SYSTEM, "messages": MESSAGES[1:], "max_tokens": 99},
            stored,
            both,
        ),
        "long": ("chat/completions", long_chat, stored, both[:1]),
        "no prompts": ("chat/completions", chat, {"store_prompts_in_spend_logs": False}, both[:1]),
        "redacted": ("chat/completions", chat, stored, both),
    }
    litellm.telemetry = False
    with TestClient(proxy_server.app, headers={"authorization": f"Bearer {os.environ['LITELLM_MASTER_KEY']}"}) as proxy:
        litellm.logging_callback_manager.add_litellm_callback(Keeper())
        for case, (route, body, settings, kinds) in cases.items():
            logged.clear()
            proxy_server.general_settings.update(settings)
            litellm.turn_off_message_logging = case == "redacted"
            proxy.post(f"/v1/{route}", json=body).raise_for_status()
            time.sleep(2)
            for kind in kinds:
                row = {name: value for name, value in logged[0][kind].items() if name not in BULKY}
                keep(f"litellm {kind}: {case}", ["litellm"], row)


if __name__ == "__main__":
    stub = ThreadingHTTPServer(("127.0.0.1", 0), Stub)
    threading.Thread(target=stub.serve_forever, daemon=True).start()
    # Langfuse patches OpenAI's client, which LiteLLM uses too.
    record_litellm(f"http://127.0.0.1:{stub.server_port}")
    record_langfuse(f"http://127.0.0.1:{stub.server_port}")
    text = "".join(f"{json.dumps(line, default=str)}\n" for line in lines)
    Path(__file__).with_name("recorded.jsonl").write_text(text)
