"""What a person or an agent asks for, one file a noun. Importing a file declares its verbs."""

from workfaced.commands import (  # noqa: F401
    check,
    edit,
    export,
    finishing,
    history,
    listing,
    log,
    owner,
    recall,
    receipts,
    recover,
    redact,
    search,
    sections,
    show,
    tranches,
    trust,
    undo,
)
