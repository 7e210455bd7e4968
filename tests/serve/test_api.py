import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.helpers import parsed
from tests.scripted import pick, shown

TOKEN = "0123456789abcdef"


def test_the_api_answers_as_the_command_line_does(serve, cli, kb):
    with httpx.Client(base_url=serve()[1]) as api:
        line = '{"id": 7, "text": "She has no Wilson disease (WD).", "ward": "B"}'
        linked = api.post("/link", json={"documents": parsed(line)}).json()["documents"]
        assert linked == parsed(cli("link", "-", "--kb", kb.folder, stdin=line).stdout)
        assert api.get("/lookup?term=insulin&type=GENE").json()["ids"] == ["EX:31"]
        assert api.get("/concepts/OMIM:277900").json()["parents"] == ["EX:1"]
        assert api.get("/concepts/EX:404").status_code == 404
        assert api.get("/health").json()["status"] == "ok"

        outside = {"text": "cold", "mentions": [{"start": 0, "end": 9}]}
        for body, status, cause in [
            ({"documents": [{}]}, 422, "documents.0.text: Field required"),
            ({"documents": [outside]}, 422, "document 1: the offsets 0-9"),
            ({"documents": [{"text": "x" * 10_000_000}]}, 413, "more than 10,000,000 bytes"),
        ]:
            reply = api.post("/link", json=body)
            assert reply.status_code == status and cause in reply.json()["detail"]
        assert api.post("/link", content=iter([b" " * 6_000_000] * 2)).status_code == 413
        for foreign in ({"host": "example.org"}, {"origin": "http://example.org"}):
            assert api.get("/review/queue", headers=foreign).status_code == 403
            assert api.post("/review/undo", headers=foreign).status_code == 403


def test_types_do_not_hold_for_a_look_up(serve):
    assert httpx.get(f"{serve('--types', 'Gene')[1]}/lookup?term=cold").json()["ids"] == ["EX:8"]


def test_any_other_address_needs_a_token(serve, cli, kb):
    assert "needs a token" in cli("serve", "--kb", kb.folder, "--host", "0.0.0.0", status=2).stderr
    with httpx.Client(base_url=serve(env=os.environ | {"LIGATE_TOKEN": TOKEN})[1]) as api:
        statuses = [
            api.get("/lookup?term=cold", headers={"authorization": f"Bearer {token}"}).status_code
            for token in ("wrong", TOKEN)
        ]
        assert statuses == [401, 200] and api.get("/review/queue").status_code == 401


def test_waiting_requests_are_batched_apart_and_overload_is_refused(serve, llm_flags, server):
    asked, released = threading.Event(), threading.Event()

    def script(request):
        asked.set()
        released.wait(60)
        return pick(shown(request)[0])

    def post(text, start, end, count=1):
        document = {"text": text, "mentions": [{"start": start, "end": end}]}
        return httpx.post(f"{url}/link", json={"documents": [document] * count}, timeout=90)

    server.script = script
    url = serve(*llm_flags)[1]
    with ThreadPoolExecutor(8) as pool:
        pool.submit(post, "MI", 0, 2)
        asked.wait(60)
        defined = pool.submit(post, "Cystic fibrosis (CF)", 17, 19, 1000)
        bare = pool.submit(post, "CF", 0, 2, 1000)
        while True:  # until both are waiting
            try:
                refused = httpx.get(f"{url}/lookup?term=tumor", timeout=0.5)
                break
            except httpx.TimeoutException:
                continue
        released.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    ids = [each.result().json()["documents"][-1]["mentions"][0]["ids"] for each in (defined, bare)]
    assert ids[0] == ["EX:3"] != ids[1]


def test_schemathesis_finds_no_server_error(serve, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{serve()[1]}/openapi.json"]
    command += ["--checks", "not_a_server_error,response_schema_conformance"]
    command += ["--max-examples", "40", "--seed", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Tested: 4" in done.stdout, done.stdout + done.stderr
