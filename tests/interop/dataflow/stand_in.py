"""Dataflow's REST API on loopback. Requests and replies must both fit Google's description."""

import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import execution
from discovery import Violation, check, check_request, require
from serving import Serving

PAGE_SIZE = 2
ENDED = ("DONE", "FAILED", "CANCELLED", "DRAINED")


class Refusal(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


@dataclass
class Job:
    id: str
    request: dict
    state: str = "PENDING"
    messages: list = field(default_factory=list)
    metrics: list = field(default_factory=list)
    requested: list = field(default_factory=list)

    def say(self, text, importance="BASIC"):
        # Three at a time share their instant.
        time = f"2030-01-01T00:00:{len(self.messages) // 3:02}.500Z"
        message = {"id": str(len(self.messages)), "time": time, "messageText": text}
        self.messages.append(message | {"messageImportance": f"JOB_MESSAGE_{importance}"})

    def count(self, step, name, value):
        for context in ({"step": step}, {"step": step, "tentative": "true"}):
            key = {"origin": "user", "name": name, "context": context}
            self.metrics.append({"name": key, "scalar": value})

    def view(self, whole=True):
        summary = {"id": self.id, "currentState": f"JOB_STATE_{self.state}"}
        return summary | (self.request if whole else {"name": self.request["name"]})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent else None
        try:
            require(not sent or self.headers.get_content_type() == "application/json", "its type")
            status, reply = 200, self.server.answer(self.command, url.path, query, body)
        except Refusal as refusal:
            status, reply = refusal.status, {"error": {"message": refusal.message}}
        except Violation as violation:
            self.server.violations.append(str(violation))
            status, reply = 400, {"error": {"message": str(violation)}}
        if reply is not None:
            text = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


class Dataflow(Serving, ThreadingHTTPServer):
    """Jobs stay as a test sets them, or really run if `executes` is set.

    `faults[METHOD]` lists what befalls the next calls: a status, or "lose_reply".
    """

    def __init__(self, gcs, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.gcs, self.folder = gcs, folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.jobs, self.calls, self.violations = [], [], []
        self.faults = defaultdict(list)
        self.executes = False
        # The description says both that a repeated creation fails and that it returns the job.
        self.conflicts = False

    def answer(self, verb, path, query, body):
        method, parameters = check_request(verb, path, query, body)
        require("location" in parameters, "the regional endpoint is the one to use")
        name = method["id"].partition(".jobs.")[2].replace(".", "_")
        self.calls.append(name)
        fault = self.faults[name].pop(0) if self.faults[name] else None
        if isinstance(fault, int):
            raise Refusal(fault, f"injected fault {fault}")
        if "jobId" in parameters:
            (job,) = (job for job in self.jobs if job.id == parameters["jobId"])
            reply = getattr(self, name)(job, query, body)
        else:
            reply = getattr(self, name)(parameters, query, body)
        check(reply, method["response"], "reply")
        return None if fault == "lose_reply" else reply

    def create(self, parameters, _query, request):
        require(re.fullmatch("[a-z]([-a-z0-9]{0,1022}[a-z0-9])?", request["name"]), "its name")
        require(request["projectId"] == parameters["projectId"], "the projects differ")
        for job in self.jobs:
            if job.request["name"] == request["name"] and job.state not in ENDED:
                if self.conflicts:
                    raise Refusal(409, "There is already an active job with this name")
                return job.view()
        pipeline = execution.staged_pipeline(request, self.gcs)
        job = Job(f"2030-01-01_00_00_00-{len(self.jobs)}", request)
        self.jobs.append(job)
        if self.executes:
            threading.Thread(target=self.run, args=(job, pipeline), daemon=True).start()
        return job.view()

    def run(self, job, pipeline):
        job.state = "RUNNING"
        try:
            for counter in execution.execute(job.request, pipeline, self.gcs, self.folder):
                job.count(*counter)
            job.state = "DONE"
        except Exception as error:
            job.say(f"Error message from worker: {error}", "ERROR")
            job.say("Workflow failed.", "ERROR")
            job.state = "FAILED"

    def list(self, _parameters, query, _body):
        start = int(query.get("pageToken", 0))
        page = {"jobs": [job.view(whole=False) for job in self.jobs[start : start + 1]]}
        return page | ({"nextPageToken": str(start + 1)} if start + 1 < len(self.jobs) else {})

    def get(self, job, query, _body):
        return job.view(whole=query.get("view") == "JOB_VIEW_ALL")

    def update(self, job, _query, request):
        state = request["requestedState"].removeprefix("JOB_STATE_")
        require(state in ("CANCELLED", "DRAINED"), f"{state} cannot be requested")
        if state == "DRAINED":
            require(job.request["type"] == "JOB_TYPE_STREAMING", "only streaming jobs drain")
            require(job.state == "RUNNING", "only a running job drains")
        job.requested.append(state)
        job.state = "DRAINING" if state == "DRAINED" else "CANCELLING"
        return job.view(whole=False)

    def messages_list(self, job, query, _body):
        messages = [item for item in job.messages if item["time"] >= query.get("startTime", "")]
        start = int(query.get("pageToken", 0))
        end = start + PAGE_SIZE
        page = {"jobMessages": messages[start:end]}
        return page | ({"nextPageToken": str(end)} if end < len(messages) else {})

    def getMetrics(self, job, _query, _body):
        return {"metrics": job.metrics}
