"""A scripted server with OpenAI's API, on loopback. It is for faults and for plumbing."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content=None, *, calls=(), finish="stop", prompt_tokens=100, **message):
    if isinstance(content, dict):
        content = json.dumps(content)
    message |= {"role": "assistant", "content": content}
    if calls:
        message["tool_calls"] = [
            {
                "id": f"x{n}",
                "type": "function",
                "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
            }
            for n, (name, a) in enumerate(calls)
        ]
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 10}
    return 200, {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def pick(choice, relation="exact", search=None, **settings):
    return completion({"choice": choice, "relation": relation, "search": search}, **settings)


def error(status, message="", headers=None, **details):
    return status, {"error": {"message": message, **details}}, headers or {}


def prompt(request):
    return request["messages"][1]["content"]


def shown(request):
    """The ids of a prompt's candidates."""
    return re.findall(r'^(\S+:\S+) "', prompt(request), re.MULTILINE)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.heads.append((self.path, {k.lower(): v for k, v in self.headers.items()}))
        reply = self.server.script(request)
        if reply is None:
            self.close_connection = True
            return
        status, body, *headers = reply
        is_text = isinstance(body, str)
        content = (body if is_text else json.dumps(body)).encode()
        self.send_response(status)
        kind = "text/html" if is_text else "application/json"
        for name, value in {"Content-Type": kind, **dict(*headers)}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """`script` takes a request, and gives (status, body[, headers]), or None to hang up."""

    request_queue_size = 128

    def __init__(self, script=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script or (lambda request: pick(shown(request)[0]))
        self.requests, self.heads = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def replies(self, *replies):
        """Give these replies in turn, and then the last one for ever."""
        queue = list(replies)
        self.script = lambda request: queue.pop(0) if len(queue) > 1 else queue[0]

    def handle_error(self, request, address):
        pass  # a client that timed out has hung up

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()
