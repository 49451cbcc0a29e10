"""The server lets in only its own page, and a bad request changes nothing."""

import json

import pytest

from playing import Player, experiment, files_in, request, served

JSON = {"Content-Type": "application/json"}
FOLLOWED_LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}


@pytest.mark.parametrize("classroom", [False, True])
def test_only_the_own_page_with_the_whole_link_gets_in(classroom):
    with served(experiment(), classroom=classroom) as link:
        origin, before = link.rsplit("/", 2)[0], files_in()
        for url in (origin, f"{origin}/rules", f"{origin}/é/", f"{link[:-2]}/", f"{link[:-1]}x/"):
            assert request("GET", url).status_code == 403
        for headers in (
            {"Origin": "http://other.test"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
            FOLLOWED_LINK,
        ):
            reply = request("POST", f"{link}join", json={"name": "Ann"}, headers=headers)
            assert (reply.status_code, "other sites" in reply.text) == (403, True)
        assert not request("GET", link, headers=FOLLOWED_LINK | {"Sec-Fetch-Dest": "iframe"}).ok
        assert request("GET", link, headers={"Host": "other.test"}).ok == classroom
        assert request("GET", f"{link}..%2Fserver.py").status_code == 404
        assert files_in() == before
        page = request("GET", link[:-1], headers=FOLLOWED_LINK)
        assert (page.url, page.ok) == (link, True)
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    with served(experiment(), "other") as other:
        assert other.split("/")[3] != link.split("/")[3]


def test_a_malformed_request_gets_a_clear_error_and_changes_nothing():
    with served(experiment(keywords={"stop": True})) as link:
        player = Player(link)
        assert "No trial is under way" in player.post("look", target=(0, 0)).text
        screen, before = player.send("next"), files_in()
        good = {"token": player.token, "step": 1, "duration": 1, "time": 1}
        look = good | {"target": [0, 0]}
        targets = [None, [0], [2, 0], ["0", 0], [True, 0], [float("nan"), 0], [10**400, 0]]
        cases = [
            *(("look", look | {"target": each}, "target must be") for each in targets),
            *(("look", look | {"time": each}, "time must be") for each in (-1, "1", 1e99)),
            *(("answer", good | {"answer": x}, "answer must be") for x in (None, -1, 3, 0.5, "0")),
            *(("join", {"name": x}, "1 to 40") for x in ("", " ", "x" * 41, "\x1b[0m", "\ud800")),
            ("join", {"name": 7}, "name must be text"),
            ("look", look | {"step": True}, "step must be"),
            ("look", look | {"token": []}, "token must be"),
            ("look", look | {"token": "other"}, "no participant"),
            ("look", look | {"more": 1}, "with the fields"),
            ("look", good, "with the fields"),
            ("look", [], "JSON object"),
            ("peek", look, "Post to one of"),
            ("join", {"name": "x" * 5000}, "body size"),
        ]
        bodies = [(kind, json.dumps(message), text) for kind, message, text in cases]
        bodies += [("look", body, "JSON object") for body in (b"", b"{", b"\xff", b"[" * 4000)]
        for kind, body, text in bodies:
            reply = request("POST", link + kind, data=body, headers=JSON)
            assert (reply.status_code // 100, text in reply.text) == (4, True), (body, reply.text)
        assert request("POST", f"{link}look", data=json.dumps(look)).status_code == 415
        assert (player.send("resume"), files_in()) == (screen, before)
