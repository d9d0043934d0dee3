"""Runs jobs that each kill themselves with SIGKILL part of the way through.

The first line of stdin is a job to run whole, which loads all that is slow; its count of SQL statements is
printed. The second lists the jobs to kill. Each is a fork of this process, and their statuses are printed.
"""

import asyncio
import json
import os
import signal
import time
from pathlib import Path

from ctxchat.chat.api import Chat
from ctxchat.chat.host import Host, ReplyStreamed
from ctxchat.chat.opening import ChatOptions, open_services, open_session
from ctxchat.import_export.importing import import_file
from ctxchat.store.sessions import Store

AT_ONCE = 8  # most of their time goes in waiting for the server


def die():
    os.kill(os.getpid(), signal.SIGKILL)


class Fuse(Host):
    """Kills at the job's Nth SQL statement, or so many seconds into a reply, and notes what it had seen."""

    def __init__(self, job):
        self.job, self.statements, self.lit = job, 0, False
        self.arrivals = Path(job["home"], "arrivals").open("a", buffering=1)  # noqa: SIM115

    def light(self, store):
        self.lit = True
        store.db._connection.set_trace_callback(self.count)

    def count(self, statement):
        self.statements += 1
        if self.statements == self.job.get("statement"):
            die()

    def notify(self, update):
        if isinstance(update, ReplyStreamed) and self.lit and "seconds" in self.job:
            if not self.arrivals.tell():
                self.deadline = time.monotonic() + self.job["seconds"]
                # On the loop that saves the reply, so that a busy machine delays both alike.
                asyncio.get_running_loop().call_later(self.job["seconds"], die)
            print(json.dumps([self.deadline - time.monotonic(), update.text]), file=self.arrivals)


async def chat(job, fuse):
    start = ChatOptions(
        {"model": "openai/scripted", "budget": 600}, {"base_url": job["url"]}, allowed_tools=["do"]
    )
    services = open_services(start)
    opened = Chat(open_session(services, start, fuse))
    for line in job["before"]:
        assert not (await opened.submit(line)).error
    fuse.light(services.store)
    for line in job["lines"]:
        assert not (await opened.submit(line)).error
    await services.aclose()


def run(job):
    os.environ["CTXCHAT_HOME"] = job["home"]
    fuse = Fuse(job)
    if "file" in job:
        fuse.light(store := Store(Path(job["home"], "sessions.db")))
        import_file(store, Path(job["file"]))
    else:
        asyncio.run(chat(job, fuse))
    return fuse.statements


def main():
    print(run(json.loads(input())), flush=True)
    jobs = json.loads(input())
    running, statuses = {}, {}
    while len(statuses) < len(jobs):
        if len(running) < AT_ONCE and (index := len(running) + len(statuses)) < len(jobs):
            if not (pid := os.fork()):
                run(jobs[index])
                os._exit(0)
            running[pid] = index
        else:
            pid, status = os.wait()
            statuses[running.pop(pid)] = os.waitstatus_to_exitcode(status)
    print(json.dumps([statuses[index] for index in range(len(jobs))]))


if __name__ == "__main__":
    main()
