import re
import subprocess
import sys
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import trio

from tests.daemon.serve.clients.helpers import request

# The story itself takes a minute, and test_main_job.py plays the same.
STAY = """
import pathlib, sys, trio
from waypost.tools.demo import Demo
from waypost.tools.stage import open_stage

async def main():
    async with open_stage(pathlib.Path(sys.argv[1]), strangers=True) as stage:
        await (await Demo.begin(stage, consoles=True)).stay()

trio.run(main)
"""


def send_from_console(link, to, text):
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    browser.open(link).close()
    body = request("step.run", action="message.send", args={"to": to, "text": text}).encode()
    url = re.sub("/console/.*", "/rpc", link)
    browser.open(Request(url, body, {"Content-Type": "application/json"})).close()


async def test_a_newcomer_follows_the_tour_and_sees_mail_arrive(tmp_path, patience):
    demo = await trio.lowlevel.open_process(
        [sys.executable, "-c", STAY, str(tmp_path)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    printed = ""

    async def answers(typed, pattern):
        nonlocal printed
        await demo.stdin.send_all(typed.encode())
        while not (found := re.search(pattern, printed)):
            more = await demo.stdout.receive_some()
            assert more, printed
            printed += more.decode()
        return found

    try:
        with patience():
            link = (await answers("", r"Ana +(http\S+)\n"))[1]
            await trio.to_thread.run_sync(send_from_console, link, "Maya", "hello")
            await answers("meet ana nobody\n", "There is no radio 'nobody'")
            await answers("meet ana hilltop\n", "Hilltop stored a sealed copy")
            await answers("part ana\nmeet hilltop maya\n", "Hilltop's record . dropped the copy")
            await answers("part maya\nmeet ana hilltop\n", "Maya's receipt arrived")
    finally:
        await demo.stdin.send_all(b"quit\n")
        await demo.stdin.aclose()
        async with demo.stdout:
            async for _ in demo.stdout:  # It may still be telling news, and needs a reader.
                pass
    assert await demo.wait() == 0
