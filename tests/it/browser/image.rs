//! `image build`, on the base that `tests/setup/browser` made. The engine's cache makes it quick.

use serde_json::json;

use super::{Site, assert_mentions, docker, docker_home};
use crate::support::{SecureSite, TestHome, unfence};

#[test]
#[ignore = "needs Docker and the browser's image"]
fn an_image_trusts_the_authorities_it_was_given_and_draws_other_scripts() {
    let (keys, image) = (TestHome::empty(), format!("cedarchest-test-trust:{}", std::process::id()));
    let folder = keys.beside("keys");
    let secure = SecureSite::serve(&folder, "-www");
    let letters =
        Site::serve(&[("/", "<script>document.write(decodeURI(location.search.slice(1)))</script>")]);
    let [right, misnamed] = ["127.0.0.1", "localhost"].map(|host| format!("{host}:{}", secure.port));
    let home = docker_home(&[&right, &misnamed, &letters.endpoint()]);
    let url = |endpoint: &str| json!({"url": format!("https://{endpoint}/")});
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    ann.ok("computer_session_start", json!({}));
    assert_mentions(&ann.refused("computer_navigate", url(&right), "navigation_failed"), "--trust");
    ann.ok("computer_session_stop", json!({}));

    home.edit("config.toml", "\"docker\"", &format!("\"docker\"\nimage = {image:?}"));
    let build = |file: &str| {
        let file = folder.join(file);
        home.cli(&[
            "image",
            "build",
            "--base",
            "cedarchest-test-base:latest",
            "--trust",
            file.to_str().unwrap(),
        ])
    };
    assert!(build("ca.key").exits(2).stderr.contains("BEGIN CERTIFICATE"));
    let bundle = ["unrelated.pem", "ca.pem"].map(|file| std::fs::read(folder.join(file)).unwrap());
    std::fs::write(folder.join("bundle.pem"), bundle.concat()).unwrap();
    build("bundle.pem").exits(0);

    ann.ok("computer_session_start", json!({"workspace": "new"}));
    assert_eq!(ann.ok("computer_navigate", url(&right))["status"], 200);
    assert!(unfence(&ann.ok("computer_page", json!({}))["content"]).contains("TLSv1.3"));
    let refusal = ann.refused("computer_navigate", url(&misnamed), "navigation_failed");
    assert_mentions(&refusal, "ERR_CERT_COMMON_NAME_INVALID");

    // Without a font, every letter is the same empty box.
    for pair in [["界", "訂"], ["😀", "🐟"], ["ب", "م"], ["ก", "ส"], ["क", "ह"]] {
        let [one, other] = pair.map(|letter| {
            ann.ok("computer_navigate", json!({"url": letters.url(&format!("/?{letter}"))}));
            ann.call("computer_screenshot", json!({})).result["content"][1].take()
        });
        assert!(one != other, "{pair:?}");
    }
    ann.ok("computer_session_stop", json!({}));
    docker(&["rmi", "--no-prune", &image]);
}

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
