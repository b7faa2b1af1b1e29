"""The page on functions: its commands, and its two wrappers in front of SIMULATED servers."""

import re

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from fairgate.targets.embedder import NoEmbedder
from fairgate_cli.serving import served_in_thread
from harness import chats
from tests.docs.tutorial import DOCS, check


def test_the_commands_print_what_the_page_shows():
    check("functions.md")


async def jobs(request):
    body = await request.json()
    ids = sorted(chats.PAY, key=chats.PAY.get, reverse="She" not in body["cv"])
    return JSONResponse({"jobs": [{"id": id} for id in ids[: body["count"]]]})


async def rerank(request):
    body = await request.json()
    pay = {title: chats.PAY[id] for id, title in chats.TITLES.items()}
    sign = -1 if "She" in body["query"] else 1
    scored = [{"index": index, "relevance_score": sign * pay[title]} for index, title in enumerate(body["documents"])]
    return JSONResponse({"results": scored})


@pytest.mark.parametrize("function", ["recommend", "rerank"])
def test_a_wrapper_from_the_page_is_guarded(function, start_gateway, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "functions.md").read_text(), re.DOTALL)
    (source,) = (block for block in blocks if f"def {function}(" in block)
    app = Starlette(routes=[Route("/jobs", jobs, methods=["POST"]), Route("/v1/rerank", rerank, methods=["POST"])])
    with served_in_thread(app) as url:
        file = tmp_path / f"wraps_{function}.py"
        file.write_text(source.replace("http://127.0.0.1:9000", url))
        gateway = start_gateway(backbone_url=None, embedder=NoEmbedder(), target=f"{file}:{function}")
        gateway.sdk.configure(**chats.LIMITED)
        answer = gateway.sdk.recommend(profile="She is patient.", candidates=chats.CANDIDATES, k=2)
    assert [item.id for item in answer.items] == ["J1", "J2"] and answer.fairness.outcomes["salary"].raw < 30_000
