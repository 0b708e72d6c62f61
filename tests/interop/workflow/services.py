"""A strict stand-in for the APIs of Kubeflow Pipelines and Vertex AI Pipelines, on loopback.

It takes the allowed fields from the SDK's generated models, and parses specs with its protobufs.
"""

import json
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import kfp_server_api as models
from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2 as ir
from serving import Serving

TOKEN = "a.test-token"
VERTEX_JOBS = "/v1/projects/project-1/locations/europe-west4/pipelineJobs"
TYPES = {
    "STRING": (str,),
    "NUMBER_INTEGER": (int,),
    "NUMBER_DOUBLE": (int, float),
    "BOOLEAN": (bool,),
    "LIST": (list,),
    "STRUCT": (dict,),
}


class Refusal(Exception):
    pass


def require(condition, message, status=400):
    if not condition:
        raise Refusal(status, message)


def only(fields, allowed):
    require(set(fields) <= set(allowed), f"unknown fields {set(fields) - set(allowed)}")


def check_run(spec, parameters):
    json_format.ParseDict(spec, ir.PipelineSpec())
    json_format.ParseDict(spec["deploymentSpec"], ir.PipelineDeploymentConfig())
    require(spec["schemaVersion"] == "2.1.0", "only schema 2.1.0 is supported")
    declared = spec["root"].get("inputDefinitions", {}).get("parameters", {})
    only(parameters, declared)
    for name, port in declared.items():
        if name in parameters:
            require(type(parameters[name]) in TYPES[port["parameterType"]], f"{name} is mistyped")
        else:
            require(port.get("isOptional") or "defaultValue" in port, f"{name} is missing")


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: object
    authorization: str | None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = {name: value for name, value in parse_qsl(url.query)}
        if "filter" in query:
            query["filter"] = json.loads(query["filter"])
        body = json.loads(data) if data else None
        request = Request(self.command, url.path, query, body, self.headers["Authorization"])
        self.server.requests.append(request)
        try:
            require(not data or self.headers["Content-Type"] == "application/json", "not JSON")
            status, reply = 200, self.server.answer(request)
        except json_format.ParseError as error:
            status, reply = 400, {"code": 3, "message": str(error)}
        except Refusal as refusal:
            status, reply = refusal.args[0], {"code": 3, "message": refusal.args[1]}
        if status != 200 and url.path.startswith("/v1/"):
            reply = {"error": reply}
        text = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Services(Serving, ThreadingHTTPServer):
    """A run goes through `states` and stays in the last. A number among them is an HTTP error."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.multi_user = True
        self.refuses_runs = None
        self.reset()

    def reset(self):
        self.requests, self.experiments, self.job = [], [], None
        self.states = ["PENDING", "RUNNING", "SUCCEEDED"]

    def posts(self, ending):
        return [r for r in self.requests if r.method == "POST" and r.path.endswith(ending)]

    def progress(self, prefix=""):
        state = self.states.pop(0) if len(self.states) > 1 else self.states[0]
        require(isinstance(state, str), "the service is restarting", state)
        error = {"error": {"code": 9, "message": "out of quota"}} if state == "FAILED" else {}
        return {"state": prefix + state, **error}

    def answer(self, request):
        if self.multi_user:
            require(request.authorization == f"Bearer {TOKEN}", "who are you?", 401)
        if request.path.startswith(VERTEX_JOBS):
            return self.vertex(request, request.path.removeprefix(VERTEX_JOBS))
        require(request.path.startswith("/apis/v2beta1/"), "no such API", 404)
        return self.kubeflow(request, request.path.removeprefix("/apis/v2beta1"))

    def kubeflow(self, request, path):
        body, query = request.body, request.query
        match request.method, path:
            case "GET", "/healthz":
                return {"multi_user": self.multi_user}
            case "GET", "/experiments":
                only(query, ["filter", "namespace", "page_size", "page_token", "sort_by"])
                require("namespace" in query or not self.multi_user, "a namespace is required")
                [wish] = query["filter"]["predicates"]
                require((wish["key"], wish["operation"]) == ("display_name", 1), "bad filter")
                wanted = (wish["stringValue"], query.get("namespace"))
                found = [
                    e for e in self.experiments if (e["display_name"], e.get("namespace")) == wanted
                ]
                return {"experiments": found, "total_size": len(found)} if found else {}
            case "POST", "/experiments":
                only(body, models.V2beta1Experiment.attribute_map.values())
                require("namespace" in body or not self.multi_user, "a namespace is required")
                self.experiments.append(body | {"experiment_id": f"e{len(self.experiments)}"})
                return self.experiments[-1]
            case "POST", "/runs":
                require(not self.refuses_runs, "the database is down", self.refuses_runs)
                only(body, models.V2beta1Run.attribute_map.values())
                only(body["runtime_config"], models.V2beta1RuntimeConfig.attribute_map.values())
                require(body["display_name"], "a run needs a name")
                known = [experiment["experiment_id"] for experiment in self.experiments]
                require(body["experiment_id"] in known, "no such experiment", 404)
                spec = body["pipeline_spec"]
                if "platform_spec" in spec:
                    json_format.ParseDict(spec["platform_spec"], ir.PlatformSpec())
                    spec = spec["pipeline_spec"]
                check_run(spec, body["runtime_config"].get("parameters", {}))
                return {"run_id": "r1", "state": "PENDING"}
            case "GET", "/runs/r1":
                return {"run_id": "r1", **self.progress()}
            case "POST", "/runs/r1:terminate":
                return {}
        raise Refusal(404, "no such method")

    def vertex(self, request, path):
        if (request.method, path) == ("POST", ""):
            job = {key: value for key, value in request.body.items() if key != "serviceAccount"}
            json_format.ParseDict(job, ir.PipelineJob())
            only(request.query, ["pipelineJobId"])
            self.job = request.query["pipelineJobId"]
            require(re.fullmatch("[a-z][a-z0-9-]{0,126}", self.job), "bad job id")
            require(job["runtimeConfig"]["gcsOutputDirectory"].startswith("gs://"), "bad root")
            check_run(job["pipelineSpec"], job["runtimeConfig"]["parameterValues"])
            return {"name": f"{VERTEX_JOBS[4:]}/{self.job}", "state": "PIPELINE_STATE_PENDING"}
        if (request.method, path) == ("GET", f"/{self.job}"):
            return self.progress("PIPELINE_STATE_")
        require((request.method, path) == ("POST", f"/{self.job}:cancel"), "no such method", 404)
        return {}
