import http.server
import json
import os
import subprocess
import threading
import uuid
from pathlib import Path

import httpx2
import pytest

import mnemo
from mnemo import _calls, _cluster, _feed

ROOT = Path(__file__).parents[3]


class LocalCluster:
    """etcd, kube-apiserver and the manager on loopback, from `make build`."""

    def __init__(self, folder, *flags):
        self.folder, self.flags, self.kubeconfig = folder, flags, folder / "kubeconfig"

    def start(self):
        command = [ROOT / "bin/manager", "--local", self.folder, *self.flags]
        self.manager = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert any(line.startswith("Mnemo is ready") for line in self.manager.stdout)

    def stop(self):
        self.manager.terminate()
        self.manager.communicate(timeout=60)

    def kubectl(self, *args, input=None):
        command = [self.folder / "bin/kubectl", "--kubeconfig", self.kubeconfig, *args]
        env = os.environ | {"KUBECACHEDIR": str(self.folder / "cache"), "KUBERC": "off"}
        return subprocess.run(command, input=input, stdout=subprocess.PIPE, text=True, check=True, env=env).stdout


class Quiet(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, code, body, content_type="application/json"):
        self.send_response(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve(handler):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server, f"http://127.0.0.1:{server.server_port}"


class Embedder(Quiet):
    """It knows one subject: food."""

    def do_POST(self):
        food = [any(word in text for word in ("snack", "peanut")) for text in json.loads(self.body())["input"]]
        data = [{"index": i, "embedding": [int(about), int(not about)]} for i, about in enumerate(food)]
        self.answer(200, json.dumps({"data": data}).encode())


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    embedder, url = serve(Embedder)
    local = LocalCluster(tmp_path_factory.mktemp("mnemo") / "c", "--embedder-url", url, "--embedder-model", "mock")
    local.start()
    yield local
    local.stop()
    embedder.shutdown()


@pytest.fixture(autouse=True)
def no_other_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))


@pytest.fixture
def namespace(cluster):
    name = "t-" + uuid.uuid4().hex[:12]
    cluster.kubectl("create", "namespace", name)
    return name


@pytest.fixture
def kubeconfig(cluster, namespace, tmp_path, monkeypatch):
    """The current kubeconfig, which names the test's namespace."""
    config = json.loads(cluster.kubectl("config", "view", "--flatten", "-o", "json"))
    config["contexts"][0]["context"]["namespace"] = namespace
    path = tmp_path / "kubeconfig"
    path.write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(path))
    return path


@pytest.fixture
def client(kubeconfig):
    with mnemo.Client() as opened:
        yield opened


@pytest.fixture
def faulty(kubeconfig, tmp_path, monkeypatch):
    """A client behind a proxy. Each call takes the next of its `faults`: a status to answer with, or "lose"."""
    for module in (_calls, _feed):
        monkeypatch.setattr(module, "PAUSES", (0.01,) * len(_calls.PAUSES))
    upstream, faults, calls = httpx2.Client(**_cluster.Cluster(kubeconfig, None).http_options()), [], []

    class Proxy(Quiet):
        def do_POST(self):
            body, fault = self.body(), faults.pop(0) if faults else None
            calls.append(self.path)
            if isinstance(fault, int):
                return self.answer(fault, b"<html>no</html>", "text/html")
            # A feed then ends, and can be passed on whole.
            short = ("&" if "?" in self.path else "?") + "timeoutSeconds=1" if "/log" in self.path else ""
            response = upstream.request(self.command, self.path + short, content=body, headers=dict(self.headers))
            if fault != "lose":
                self.answer(response.status_code, response.content, response.headers["Content-Type"])

        do_GET = do_POST

    server, url = serve(Proxy)
    config = json.loads(kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {"server": url}
    (tmp_path / "proxied").write_text(json.dumps(config))
    with mnemo.Client(kubeconfig=tmp_path / "proxied") as opened:
        opened.faults, opened.calls = faults, calls
        yield opened
    server.shutdown()
    upstream.close()
