"""The op `panel`: what the terminal panel asks for, and what it gets."""

from typing import Literal

from msgspec import Struct

from workfaced.notes.highlight import Span
from workfaced.view.notes import View
from workfaced.view.overview import Overview, SessionSummary

Tab = Literal["overview", "notes", "handover"]


class PanelRequest(Struct, frozen=True, kw_only=True):
    tab: Tab = "notes"
    # The tranche is the one with this id, which lasts through a rename; else of this name; else of this folder.
    tranche_id: str = ""
    name: str = ""
    cwd: str | None = None
    # The session whose side the owner has chosen to see.
    session: str = ""
    # The tranches that are on the screen. Only they get their details, which take a look at git.
    in_view: tuple[str, ...] = ()


class Details(Struct, frozen=True):
    """What the overview says of a tranche beyond its line in `list`."""

    # Its size, the live state's age, and the commits since.
    figures: list[Span]
    last_log_line: str


class OpenTranche(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    # Those that have not ended, and the one whose side this is.
    sessions: list[SessionSummary]
    session: str | None
    # These two are empty if the notes cannot be read.
    header: list[Span] = []
    view: View | None = None
    handover: str = ""
    brief: str = ""


class PanelContent(Struct, frozen=True, kw_only=True):
    # With no tranche to show, it is the overview, whatever was asked for.
    tab: Tab = "overview"
    tranche: OpenTranche | None = None
    overviews: list[Overview] = []
    details: dict[str, Details] = {}
    without_tranche: list[SessionSummary] = []
    warnings: list[str] = []
    # Why the tranche that was asked for is not shown.
    refusal: str = ""
    colors: dict[str, str] = {}
    home: str = ""
