"""Typing into a host's terminal UI."""

from support.api import Reply

READY = {"codex": "›", "opencode": "m scripted", "pi": "200k"}


def answered(driver, terminal, prompt):
    reply = f"reply-{len(driver.api.requests)}"
    driver.api.always["main"] = lambda request: prompt in request.text and Reply(reply)
    terminal.send(prompt)
    terminal.wait(reply)
    return driver.sent
