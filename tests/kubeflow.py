"""A stand-in for Kubeflow's REST API, since its backend cannot run without a cluster."""

import json
import threading
import uuid
from contextlib import contextmanager
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import yaml

import aerodet as api

TOKEN, PROFILE = "a-token", "a-profile"


class Backend(BaseHTTPRequestHandler):
    """Multi-user, so it wants the token and a namespace."""

    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, query = url.path.removeprefix("/apis/v2beta1/").split("/"), dict(parse_qsl(url.query))
        if path != ["healthz"] and self.headers.get("Authorization") != f"Bearer {TOKEN}":
            self.send_response(401)
            self.end_headers()
            return
        answer = json.dumps(self.answer(path, query, body)).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET

    def answer(self, path, query, body):
        versions, runs = self.server.versions, self.server.runs
        match self.command, *path:
            case _, "healthz":
                return {"multi_user": True}
            case "GET", "pipelines":
                name = json.loads(query["filter"])["predicates"][0]["stringValue"]
                return (
                    {"pipelines": [{"pipeline_id": name}]} if name in versions and query["namespace"] == PROFILE else {}
                )
            case "POST", "pipelines", "upload" | "upload_version":
                parts = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body)
                spec = next(yaml.load_all(parts.get_payload(0).get_payload(decode=True), yaml.CSafeLoader))
                pipeline = query.get("pipelineid", query["name"])
                versions.setdefault(pipeline, {})[query["name"]] = spec
                return {"pipeline_id": pipeline, "pipeline_version_id": query["name"]}
            case "GET", "pipelines", pipeline, "versions":
                newest = dict.fromkeys(["display_name", "pipeline_version_id"], list(versions[pipeline])[-1])
                return {"pipeline_versions": [newest], "total_size": len(versions[pipeline])}
            case "GET", "experiments":
                return {"experiments": [{"experiment_id": query["namespace"]}]}
            case "GET", "experiments", id:
                return {"experiment_id": id}
            case "POST", "runs":
                run = json.loads(body) | {"run_id": str(uuid.uuid4()), "created_at": "2027-01-01T00:00:00Z"}
                version = run["pipeline_version_reference"]
                inputs = versions[version["pipeline_id"]][version["pipeline_version_id"]]["root"]["inputDefinitions"]
                for key, value in run["runtime_config"]["parameters"].items():
                    assert value in inputs["parameters"][key].get("literals", [value])
                runs[run["run_id"]] = run | {"state": self.server.state}
                return run
            case "GET", "runs":
                return {"runs": list(runs.values())[::-1]}
            case "GET", "runs", id:
                return runs[id] | {
                    "run_details": {"task_details": [{"display_name": "Train", "state": runs[id]["state"]}]}
                }
            case "POST", "runs", action:
                runs[action.removesuffix(":terminate")]["state"] = "CANCELED"
                return {}

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Backend)
    server.versions, server.runs, server.state = {}, {}, "SUCCEEDED"
    server.host = api.Kubeflow(f"http://127.0.0.1:{server.server_port}", PROFILE, TOKEN)
    server.options = ["--host", server.host.url, "--namespace", PROFILE, "--token", TOKEN]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
