"""What sessions have shown of a profile: whether the mod runs there, and what it is allowed."""

from msgspec import structs

from workfaced.hosts.claude_code import config, policy
from workfaced.hosts.claude_code.plugin import Plugin
from workfaced.session.context import Context
from workfaced.store.local.records import Record

# By then a mod that runs has said hello. The net's SessionStart comes before that.
HELLO_SECONDS = 10
_WITHOUT_MOD = (
    "so there is no /workface, tool or panel; notes still arrive. `workface install{}` gives you all but the panel."
)


class ModHealth(Record, frozen=True):
    kind = "ModHealth"

    # When a session began of which only the net has spoken; 0 if the mod has since.
    missing_since: float = 0
    # Whether the organisation's guard is seated. Compactions then pass the mod by.
    is_guarded: bool = False
    tool_refusal: str = ""
    # The last thing that the owner was told, so that each is told once.
    told: str = ""


def profile(context: Context) -> str:
    return config.config_dir(context.envelope.env, context.home)


def of(context: Context) -> ModHealth:
    return context.services.records.get(ModHealth, profile(context))


def save(context: Context, health: ModHealth) -> None:
    if health != of(context):
        context.services.records.put(profile(context), health)


def at_session_start(context: Context, is_net: bool) -> tuple[str, ...]:
    """Notes that hooks have begun a session, and returns what the owner has yet to hear of the installation."""
    health, installed = of(context), Plugin(context.services.places, profile(context), context.home).installed()
    version, notice = config.version_in(context.envelope.env.get("AI_AGENT", "")), ""
    if not is_net:
        if installed and installed.is_for_old_host and version >= config.FIRST_WITH_MOD:
            notice = (
                f"Claude Code {config.dotted(version)} can run the panel and the brief. `workface install` adds them."
            )
    elif version and version < config.FIRST_WITH_MOD:
        notice = f"Claude Code {config.dotted(version)} is too old for the mod, {_WITHOUT_MOD.format('')}"
    elif (rules := policy.read(profile(context), context.cwd)).mods_off:
        notice = f"{rules.mods_off}, {_WITHOUT_MOD.format('')}"
    elif not (rules.is_managed or health.is_guarded or (installed and installed.is_guarded)) or is_missing(context):
        notice = f"Claude Code is not running the workface mod, {_WITHOUT_MOD.format(' --hooks-only')}"
    since = health.missing_since or context.now if is_net else 0
    save(context, structs.replace(health, missing_since=since, told=notice or health.told))
    return (notice,) if notice and notice != health.told else ()


def is_missing(context: Context) -> bool:
    health = of(context)
    return bool(health.missing_since) and context.now - health.missing_since > HELLO_SECONDS
