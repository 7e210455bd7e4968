"""Which server a spec names, and which key may go to it."""

import ipaddress
import os
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import openai

from ligate.errors import InputError
from ligate.llm.protocol import BackendMisnamed

_OPENAI = "https://api.openai.com/v1"
_CONNECT_SECONDS = 4.0


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server. It holds the name of the key's variable, never the key."""

    url: str
    key_variable: str | None
    #: Whether this is OpenAI's or Azure's own service, rather than a compatible server.
    official: bool
    azure_version: str | None = None

    @classmethod
    def named(cls, provider: str, url: str | None, key_variable: str | None) -> "Endpoint":
        if provider == "azure":
            url = _checked(url or os.environ.get("AZURE_OPENAI_ENDPOINT"))
            resource, version = url.partition("/openai/")[0], os.environ.get("OPENAI_API_VERSION")
            url = resource if version else f"{resource}/openai/v1"
            return cls(url, key_variable or "AZURE_OPENAI_API_KEY", True, version)
        # OPENAI_BASE_URL is how a user of OpenAI's library says where their key should go.
        home = _checked(os.environ.get("OPENAI_BASE_URL") or _OPENAI)
        url = _checked(url or home)
        has_key = url == _OPENAI or (url == home and "OPENAI_API_KEY" in os.environ)
        return cls(url, key_variable or ("OPENAI_API_KEY" if has_key else None), url == _OPENAI)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def connect(self, timeout: float) -> openai.OpenAI:
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else "unused"
        if not key or not (key.isascii() and key.isprintable()):
            remedy = "Set it to your key. For a server of your own, give its --llm-url."
            raise BackendMisnamed(f"the variable {self.key_variable} holds no key", remedy)
        settings: dict[str, Any] = {
            "api_key": key,
            "max_retries": 0,  # tenacity retries; both together would multiply the attempts
            "timeout": openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            # Neither a redirect nor a proxy may take the text somewhere that was not named.
            "http_client": openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not self.is_loopback
            ),
        }
        if self.azure_version:
            version = self.azure_version
            return openai.AzureOpenAI(azure_endpoint=self.url, api_version=version, **settings)
        client = openai.OpenAI(base_url=self.url, **settings)
        if self.key_variable != "OPENAI_API_KEY":
            # The library also reads an account's names and extra headers from the environment.
            client.organization = client.project = None
            client._custom_headers = {}
        return client


def _checked(url: str | None) -> str:
    if not url:
        remedy = "Give --llm-url https://NAME.openai.azure.com, or set AZURE_OPENAI_ENDPOINT."
        raise InputError("azure: needs the address of your resource", remedy)
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("the LLM's URL is not a web address", "Write http://127.0.0.1:8080/v1.")
    if parts.username or parts.password or parts.query:
        remedy = "Leave them out, and name the variable that holds a key with --llm-key-env."
        raise InputError("the LLM's URL holds a login or a query", remedy)
    return url.rstrip("/").removesuffix("/chat/completions")
