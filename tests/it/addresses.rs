//! Which address a folder's post is cited by.

use serde_json::json;

use crate::support::{Gateway, Home, run};

fn site(keys: &str) -> Home {
    Home::new(&format!(
        "[rate_limit]\nenabled = false\n[[sites]]\nnamespace = \"s\"\npath = \"site\"\n{keys}\n"
    ))
}

#[tokio::test]
async fn an_address_is_page_url_then_the_generators_under_origin_or_its_own_then_none() {
    let own = "site_url: https://own.example/v1";
    for (keys, config, address) in [
        ("", own, "https://own.example/v1/a%20b/"),
        ("origin = 'https://o.example'", own, "https://o.example/a%20b/"),
        ("page_url = 'https://p.example/{+stem}.html'", own, "https://p.example/docs/a%20b/index.html"),
        (
            "page_url = 'https://p.example/{path}?plain=1'",
            "",
            "https://p.example/docs/a%20b/index.md?plain=1",
        ),
        ("page_url = 'https://p.example/#/{slug}'", "", "https://p.example/#/docs/a%20b"),
        ("", "site_url: https://example.com/", "pdc://s/"),
        ("unpublished = true", &format!("{own}\nexclude_docs: index.md"), "pdc://s/"),
    ] {
        let home = site(keys);
        home.write("site/mkdocs.yml", format!("site_name: A\n{config}"));
        home.write("site/docs/a b/index.md", "Quince");
        let gateway = Gateway::start(&home).await;
        gateway.wait_until_ready().await;
        let post = gateway.ask("fetch", json!({"id": "s/docs/a b"})).await;
        let url = post["url"].as_str().unwrap();
        assert!(url == address || (address == "pdc://s/" && url.starts_with(address)), "{keys}: {url}");
    }
}

#[tokio::test]
async fn a_page_url_that_cannot_work_is_a_mistake() {
    for (text, cause) in [
        ("https://p.example/", "no variable"),
        ("https://p.example/{name}", "`name` is not one"),
        ("https://p.example/{path", "braces"),
        ("https://p.example{path}", "https://HOST/"),
        ("/{path}", "https://HOST/"),
        ("https://ann:hunter2@p.example/{path}", "password"),
    ] {
        let home = site(&format!("page_url = '{text}'"));
        home.write("site/a.md", "Quince");
        let (status, _, errors) = run(&home, &["check"]).await;
        assert!(status != 0 && errors.contains("page_url") && errors.contains(cause), "{errors}");
        assert!(!errors.contains("hunter2"), "{errors}");
    }
}
