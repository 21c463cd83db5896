//! `image build`, on the base that `tests/setup/browser` made. The engine's cache makes it quick.

use super::docker;
use crate::support::TestHome;

#[test]
#[ignore = "needs Docker and the browser's image"]
fn building_shows_progress_and_switches_the_runtime_only_when_told() {
    let (home, image) = (TestHome::empty(), format!("cedarchest-test-build:{}", std::process::id()));
    let config = |runtime| {
        format!("\u{feff}# mine\r\n[computer_use]\r\nruntime = {runtime} # why\r\nimage = {image:?}\r\n")
    };
    home.write("config.toml", config("'none'"));
    let build = |more: &[&str]| {
        home.cli(&[&["image", "build", "--base", "cedarchest-test-base:latest"], more].concat())
    };

    let offered = build(&[]).exits(0);
    assert!(offered.stderr.contains("Step 2/") && offered.stdout.contains("--use"), "{offered:?}");
    assert_eq!(home.read("config.toml"), config("'none'"));
    build(&["--use"]).exits(0);
    assert_eq!(home.read("config.toml"), config("\"docker\""));
    docker(&["rmi", "--no-prune", &image]);

    let failed = TestHome::empty().cli(&["image", "build", "--base", "Not A Name"]).exits(1);
    assert!(failed.stderr.contains("--base"), "{failed:?}");
}
