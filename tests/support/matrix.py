"""Which cases of the slow scenarios are left to `make test-matrix`."""

# `make test` runs these on every route and version, and most other scenarios only on Claude Code's mod.
MAIN_SCENARIOS = (
    "test_a_compaction_is_followed_by_one_verbatim_copy_of_full_notes",
    "test_the_agent_sets_a_section_and_logs",
)
ON_EVERY_CURRENT_ROUTE = (
    "test_each_compaction_in_mid_turn_leaves_one_copy_without_what_is_omitted",
    "test_resume_delivers_the_notes_as_they_are_now",
    "test_doctor_passes_and_uninstall_leaves_the_notes",
    "test_one_handover_follows_each_compaction_also_across_a_resume",
    "test_a_new_session_searches_and_resumes_the_last",
)
VARIANTS = ("oldest-mod", "oldest-hooks", "guarded", "codex-remote")
# Whole files, and single scenarios, that vary what others cover.
VARIATIONS = (
    "test_going_back.py",
    "test_host_settings.py",
    "test_installations.py",
    "test_pacing.py",
    "test_watching.py",
    "test_a_day_only_appends",
    "test_a_single_run_never_exits_before_the_mod_has_sent_its_task",
    "test_where_hooks_are_off_install_and_doctor_fail_and_name_the_setting",
    "test_an_awkward_home_works",
    "test_switching_routes_leaves_one_copy_of_everything",
    "test_a_second_copy_takes_nothing_over_until_it_is_installed",
    "test_delivery_survives_an_upgrade_of_python_and_of_the_package",
)
# These hold the two promises, against every release.
ON_EVERY_RELEASE = ("test_all_that_the_release_stored_opens_whole_while_its_daemon_still_runs",)


def is_in_matrix(file, test, parameters, latest_release):
    if test in MAIN_SCENARIOS or test in ON_EVERY_RELEASE:
        return False
    if file in VARIATIONS or test in VARIATIONS or parameters.get("release", latest_release) != latest_release:
        return True
    route = parameters.get("driver", "claude-mod")
    if test in ON_EVERY_CURRENT_ROUTE:
        return route in VARIANTS
    return route in (*VARIANTS, "opencode", "opencode2", "codex", "pi", "claude-hooks")
