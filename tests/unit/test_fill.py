"""Working out the fill and the threshold, which hooks are not told."""

import json
import os
import plistlib
import pwd

import pytest

from workfaced.hosts.claude_code import policy, threshold, transcript
from workfaced.timeouts import Timeouts


def row(tokens, **fields):
    usage = {
        "input_tokens": tokens,
        "cache_creation_input_tokens": 20,
        "cache_read_input_tokens": 300,
        "output_tokens": 4,
    }
    return json.dumps({"type": "assistant", "message": {"model": "m", "usage": usage}, **fields}) + "\n"


@pytest.mark.parametrize(
    ("tail", "tokens"),
    [
        ("", 5324),
        (row(9000, isSidechain=True) + '{"type": "user", "toolUseResult": {"usage": 1}}\n{"cut sho', 5324),
        (json.dumps({"type": "user", "text": "x" * 2_000_000}) + "\n", 5324),
        ('{"type": "system", "subtype": "compact_boundary"}\n', None),
    ],
    ids=["last", "noise", "large-result", "just-compacted"],
)
def test_the_fill_is_the_last_usage_since_the_compaction(tmp_path, tail, tokens):
    with open(path := tmp_path / "transcript", "w") as file:
        file.seek(1 << 34)  # 16 GiB of nothing, which only reading the tail gets past
        file.write("\n" + row(1000) + row(5000) + tail)
    assert (
        getattr(transcript.last_reply(str(path), Timeouts(0, 0, 0, end_frozen_daemon=lambda: None)), "tokens", None)
        == tokens
    )


@pytest.mark.parametrize(
    ("env", "settings", "model", "tokens"),
    [
        ({}, {}, "claude-opus-5-6", 367_000),
        ({}, {}, "claude-opus-4-7", 367_000),
        ({}, {}, "claude-opus-4-6", 167_000),
        ({}, {}, "some-other-model", 967_000),
        ({"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, {}, "some-other-model", 490_000),
        ({"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "50000"}, {"autoCompactWindow": 300_000}, "", 67_000),
        ({}, {"autoCompactWindow": 150_000}, "claude-opus-5-6", 117_000),
        ({}, {"autoCompactWindow": 150_000, "modelSettings": {"m": {"autoCompactWindow": 250_000}}}, "m", 217_000),
    ],
)
def test_the_threshold(tmp_path, env, settings, model, tokens):
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    assert (
        threshold.threshold(env | {"CLAUDE_CONFIG_DIR": str(tmp_path)}, "/nowhere", None, model, 1_000_000).tokens
        == tokens
    )


@pytest.mark.parametrize("merges", [False, True])
def test_only_the_highest_source_of_managed_settings_counts_unless_it_says_to_merge(tmp_path, monkeypatch, merges):
    monkeypatch.setattr(policy, "_MANAGED", tmp_path)
    monkeypatch.setattr(policy, "_PREFERENCES", tmp_path)
    monkeypatch.setattr(policy.sys, "platform", "darwin")
    (tmp_path / "managed-settings.json").write_text('{"disableAllHooks": true}')
    (users := tmp_path / pwd.getpwuid(os.getuid()).pw_name).mkdir()
    values = {"autoCompactWindow": 150_000} | ({"managedSourcesBehavior": "merge"} if merges else {})
    (users / "com.anthropic.claudecode.plist").write_bytes(plistlib.dumps(values))
    assert bool(policy.read(str(tmp_path), None).hooks_off) == merges
    assert threshold.threshold({}, str(tmp_path), None, "", None).tokens == 117_000
