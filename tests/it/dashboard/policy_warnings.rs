//! The Policies page warns as `policy check` does, and shows a rule as it was written.

use super::{Visitor, home};

#[test]
fn the_page_has_the_warnings_of_check_and_each_rule_as_written() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    let reports = r#"@id("reports") forbid (principal, action == Action::"write", resource) when { context.path like "Reports*" };"#;
    home.write("policies/a.cedar", reports);
    let page = ada.page("/policies");
    assert!(page.contains("Reports*") && !page.contains(r#"id="warnings""#));

    let env = r#"@id("env") forbid (principal, action == Action::"read_file", resource) when { context.path like "*/.env" };"#;
    home.write("policies/b.cedar", env);
    home.write("policies/c.cedar", reports.replace("\"reports", "\"marked").replace("Reports*", "<blink>"));
    let page = ada.page("/policies");
    assert!(page.contains("2 warnings") && page.contains("reads the same files"), "{page}");
    assert!(page.contains("&lt;blink&gt;") && !page.contains("<blink>"));
}
