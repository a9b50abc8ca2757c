"""What is remembered of a remote's URL."""

import pytest

from workfaced.sync.remote import without_password


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://me:p@ss/w0rd@example.com/a.git", "https://example.com/a.git"),
        ("https://t0ken@example.com/a.git?private_token=x", "https://example.com/a.git"),
        ("ssh://git:secret@example.com:22/a.git", "ssh://git@example.com:22/a.git"),
        ("git:secret@example.com:a.git", "git@example.com:a.git"),
        ("git@example.com:a/b.git", "git@example.com:a/b.git"),
        ("/srv/me@work/what?.git", "/srv/me@work/what?.git"),
    ],
)
def test_no_password_is_kept(url, kept):
    assert without_password(url) == kept
