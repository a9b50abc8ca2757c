"""What sessions have shown of a profile: whether the mod runs there, and what it is allowed."""

from msgspec import structs

from workfaced.data.record import Record
from workfaced.hosts.claude_code import config, policy
from workfaced.hosts.claude_code.plugin import Installed, Plugin
from workfaced.pipeline import Pipeline

# By then a mod that runs has said hello. The backup hooks' SessionStart comes before that.
HELLO_SECONDS = 10
_WITHOUT_MOD = "so there is no /workface, tool or panel; notes still arrive. `{}` gives you all but the panel."


class ModHealth(Record, frozen=True):
    kind = "ModHealth"
    # When a session began of which only the backup hooks have spoken; 0 if the mod has since.
    missing_since: float = 0
    # Whether the organisation's guard is seated. Compactions then pass the mod by.
    is_guarded: bool = False
    tool_refusal: str = ""
    # The last thing that the owner was told, so that each is told once.
    told: str = ""

    def is_mod_missing(self, now: float) -> bool:
        return bool(self.missing_since) and now - self.missing_since > HELLO_SECONDS


def profile(pipeline: Pipeline) -> str:
    return config.config_dir(pipeline.request.env, pipeline.request.home)


def installed(pipeline: Pipeline) -> Installed | None:
    return Plugin.of(pipeline.services.places, profile(pipeline), pipeline.request.home).installed()


def load(pipeline: Pipeline) -> ModHealth:
    return pipeline.services.records.get(ModHealth, profile(pipeline))


def save(pipeline: Pipeline, health: ModHealth) -> None:
    if health != load(pipeline):
        pipeline.save(health, profile(pipeline))


def at_session_start(pipeline: Pipeline, cwd: str | None, is_backup: bool) -> str:
    """Record that hooks have begun a session, and return what the owner has yet to hear of the installation."""
    health = load(pipeline)
    version = config.version_in(pipeline.request.env.get("AI_AGENT", ""))
    if is_backup:
        notice = _why_the_mod_is_silent(pipeline, health, version, cwd)
        missing_since = health.missing_since or pipeline.request.now
    else:
        notice = _offer_of_the_mod(pipeline, version)
        missing_since = 0
    save(pipeline, structs.replace(health, missing_since=missing_since, told=notice or health.told))
    return "" if notice == health.told else notice


def _offer_of_the_mod(pipeline: Pipeline, version: tuple[int, ...]) -> str:
    record = installed(pipeline)
    if record and record.is_for_old_host and version >= config.FIRST_WITH_MOD:
        return f"Claude Code {config.dotted(version)} can run the panel and the brief. `workface install` adds them."
    return ""


def _why_the_mod_is_silent(pipeline: Pipeline, health: ModHealth, version: tuple[int, ...], cwd: str | None) -> str:
    """Return the reason for the owner; or nothing if a guard explains it, and the mod may yet say hello."""
    if version and version < config.FIRST_WITH_MOD:
        return f"Claude Code {config.dotted(version)} is too old for the mod, {_WITHOUT_MOD.format('workface install')}"
    rules = policy.read(profile(pipeline), cwd)
    if rules.mods_off:
        return f"{rules.mods_off}, {_WITHOUT_MOD.format('workface install')}"
    record = installed(pipeline)
    may_be_guarded = rules.is_managed or health.is_guarded or (record and record.is_guarded)
    if may_be_guarded and not health.is_mod_missing(pipeline.request.now):
        return ""
    return f"Claude Code is not running the workface mod, {_WITHOUT_MOD.format('workface install --hooks-only')}"
