"""The control service's rules that no case in testdata/ reaches."""

import elitea_policy as ep


def test_roles_hold_only_in_their_project():
    admin = ep.Principal(1, "admin", project_id=7)
    assert ep.may(admin, "safety.suspend", 7)
    assert not ep.may(admin, "safety.suspend", 8)


def test_a_suspended_toolkit_type_reaches_a_run():
    suspension = ep.Suspension(1, "toolkit_type", toolkit_type="slack")
    types = ep.suspended_toolkit_types([suspension])
    run = ep.Policy().start_run(tier="low", run_id="r1", suspended_toolkit_types=types)
    assert run.before_tool("c1", "slack", "send_message", {}).kind == "refuse"


def test_streaks_trip_the_breaker_and_many_trips_are_a_storm():
    streak = ep.longest_streak("r1", [{"tool": "get_issue", "failed": True}] * 3)
    assert streak == ep.Streak("r1", "get_issue", 3)
    trip = ep.Policy().judge_breaker("high", {"streak": streak}, {"tool_failure_streak": 3})
    assert trip.tool_name == "get_issue"
    assert (ep.Policy().is_storm([trip]), ep.Policy().is_storm([trip] * 100)) == (False, True)


def test_an_unattended_pause_needs_an_owner_to_wait_for():
    facts = {"origin": "schedule", "on_approval_required": "notify_and_wait"}
    assert ep.handle_pause(**facts, has_owner=True) == "notify_and_wait"
    assert ep.handle_pause(**facts, has_owner=False) == "fail"
