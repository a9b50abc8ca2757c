"""Applies the settings that the owner has made in /config, and checks the colours that the panel is to draw."""

from collections.abc import Mapping
from functools import lru_cache

from msgspec import structs

from workfaced import settings
from workfaced.store.config import Config

_THEME_KEYS = (
    "text inverseText inactive subtle suggestion remember success error warning merged claude permission planMode "
    "autoAccept promptBorder bashBorder ide diffAdded diffRemoved diffAddedDimmed diffRemovedDimmed diffAddedWord "
    "diffRemovedWord"
)


def apply(config: Config, options: Mapping[str, object], source: str) -> Config:
    """Return `config` with each good option applied, and a line for each bad one. An empty option is unset."""
    before = _with_good_colors(config)
    given = {name: value for name, value in options.items() if value != ""}
    if not given:
        return before
    values, problems = settings.overlay(before.settings, given, source)
    return _without_bad_colors(Config(values, before.problems + problems), source, before.settings)


@lru_cache(maxsize=1)
def _with_good_colors(config: Config) -> Config:
    return _without_bad_colors(config, "config.toml", settings.Settings())


def _without_bad_colors(config: Config, source: str, fallback: settings.Settings) -> Config:
    # One colour that the host does not know would blank the whole panel.
    for role, color in config.settings.colors().items():
        if color not in _THEME_KEYS.split() and not settings.TERMINAL_COLOR.fullmatch(color):
            name = f"color_{role}"
            problem = f"{color[:40]!r} is not a theme key, a terminal colour name or a hex colour"
            mended = structs.replace(config.settings, **{name: getattr(fallback, name)})
            config = Config(mended, (*config.problems, f"{source}: `{name}` is ignored. {problem}."))
    return config
