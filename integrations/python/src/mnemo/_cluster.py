"""Finds a cluster as kubectl or a Pod does, and gives httpx what it needs to call that."""

import os
import ssl
from collections.abc import Generator
from pathlib import Path
from typing import Any

import httpx2
from kubernetes import config
from kubernetes.client import Configuration

from .errors import UnavailableError

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")

# The manager gives up on a call after 45 seconds, and its answer says more than a timeout would.
_TIMEOUT = httpx2.Timeout(60, connect=10)


class Cluster(httpx2.Auth):
    def __init__(self, kubeconfig: str | os.PathLike[str] | None, context: str | None) -> None:
        self._config = Configuration()
        named = kubeconfig or os.environ.get("KUBECONFIG")
        default = Path("~/.kube/config").expanduser()
        try:
            if named or context or default.exists():
                self.namespace = self._load(os.fspath(named or default), context)
            else:
                config.load_incluster_config(self._config)
                self.namespace = _POD_NAMESPACE.read_text().strip()
        except config.ConfigException as error:
            where = f"the kubeconfig {named or default}"
            raise UnavailableError(f"found no cluster in {where}, or as a Pod would: {error}") from error

    def _load(self, files: str, context: str | None) -> str:
        config.load_kube_config(files, context, self._config, persist_config=False)
        contexts, current = config.list_kube_config_contexts(files)
        chosen = next((c for c in contexts if c["name"] == context), current)
        return str(chosen["context"].get("namespace") or "default")

    def http_options(self) -> dict[str, Any]:
        tls = ssl.create_default_context(cafile=self._config.ssl_ca_cert)
        if not self._config.verify_ssl:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        if self._config.cert_file:
            tls.load_cert_chain(self._config.cert_file, self._config.key_file)
        host, proxy = self._config.host, self._config.proxy
        return {"base_url": host, "proxy": proxy, "verify": tls, "auth": self, "timeout": _TIMEOUT}

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        # Asking for the token each time lets the library renew it.
        if token := self._config.get_api_key_with_prefix("BearerToken"):
            request.headers["Authorization"] = token
        if self._config.tls_server_name:
            request.extensions["sni_hostname"] = self._config.tls_server_name
        yield request
