"""Two other gateways in front of the same stub, as processes."""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path

import httpx

from benchmarks.load import KEY, Target
from harness.servers import Process


class Peer(Process):
    health = "/"

    def __init__(self, folder):
        super().__init__()
        self.installed_in, self.url = Path(folder).resolve(), f"http://127.0.0.1:{self.port}"
        self.headers = {}

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(self.url + self.health).is_success

    def target(self, chats):
        return Target(f"{self.url}/v1/chat/completions", chats, b"titles", headers=self.headers)


class LiteLLM(Peer):
    """python3 -m venv FOLDER && FOLDER/bin/pip install 'litellm[proxy]'"""

    health = "/health/liveliness"

    def __init__(self, folder, backbone):
        super().__init__(folder)
        model = {
            "model_name": "stub",
            "litellm_params": {"model": "openai/stub", "api_base": backbone.url, "api_key": "none"},
        }
        (self.folder / "config.yaml").write_text(json.dumps({"model_list": [model]}))
        self.environment = os.environ | {
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_MASTER_KEY": KEY,
            "LITELLM_LOG": "ERROR",
        }

    def command(self):
        options = f"--config config.yaml --host 127.0.0.1 --port {self.port} --num_workers 1"
        return [self.installed_in / "bin/litellm", *options.split()]


class Portkey(Peer):
    """npm install --prefix FOLDER --ignore-scripts @portkey-ai/gateway"""

    def __init__(self, folder, backbone):
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise SystemExit("Portkey listens on every interface: run this where there is only loopback")
        super().__init__(folder)
        self.headers = {"x-portkey-provider": "openai", "x-portkey-custom-host": backbone.url}

    def command(self):
        program = self.installed_in / "node_modules/@portkey-ai/gateway/build/start-server.js"
        return ["node", program, f"--port={self.port}", "--headless"]
