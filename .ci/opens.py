"""Start the installed workbench, and fetch its page."""

import re
import subprocess
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

command = ["treewright", "open", "credit.csv", "--target", "class", "--no-browser"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        address = re.search(r"http\S+", server.stdout.readline())[0]
        opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        assert b"<script" in opener.open(address, timeout=60).read()
    finally:
        server.kill()
