//! The model, the races, the leases and history once more, with each home moved into a fleet. What looks at a workspace's
//! folder stays behind, since a fleet has none.

macro_rules! again {
    ($($module:ident::$test:ident,)*) => {$(
        #[test]
        #[ignore = "needs PostgreSQL"]
        fn $test() {
            crate::support::postgres::on_postgres(super::$module::$test);
        }
    )*};
}

again! {
    seeded::files_refusals_and_history_follow_the_model_through_errors_and_crashes,
    leases::a_lease_lasts_ninety_seconds_and_a_frozen_holder_cannot_write_after_losing_it,
    leases::a_clock_that_jumps_never_gives_a_workspace_two_writers,
    leases::a_second_gateway_waits_for_a_live_holder_and_not_for_a_dead_one,
    leases::an_unattached_workspace_expires_stays_readable_and_can_be_renewed,
    leases::only_the_gateway_with_the_instance_lock_reconciles_until_it_goes,
    leases::a_session_ends_when_idle_or_at_its_deadline_but_not_while_paused,
    leases::a_revoked_workspace_shows_its_status_only,
    races::two_gateways_a_terminal_and_an_admins_fences_never_lose_or_share_a_revision,
    races::a_stopped_process_loses_its_lease_on_time_and_cannot_write_when_it_goes_on,
    races::a_holder_that_hangs_while_starting_keeps_the_workspace_for_the_start_budget_and_no_longer,
    history::every_revision_can_be_read_and_the_whole_workspace_brought_back,
    history::history_pages_can_end_inside_a_revision,
    history::a_files_history_keeps_max_bytes_oldest_out_first_and_says_when_a_version_is_gone,
    history::a_purged_file_does_not_keep_the_others_from_being_restored,
    history::deleting_a_workspace_erases_its_files_and_history_from_the_database_too,
    editing::an_edit_changes_only_its_match_and_a_failed_one_nothing,
    editing::two_clients_editing_one_file_lose_nothing,
    editing::search_finds_any_script_and_is_bounded_and_fenced,
    editing::a_range_of_lines_is_read_with_the_whole_files_hash,
}
