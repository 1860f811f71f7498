//! The page and the summary of an upgrade, in a browser of a phone's width and of a desk's.

use pulldown_cmark::{Options, Parser};
use serde_json::{Value, json};
use upgauge_model::result::CaseResult;
use upgauge_report::html;
use upgauge_report::markdown::{self, Summary};

use crate::chromium::Chromium;
use crate::upgrades::{edited, fleet};

const NONE: [Value; 0] = [];
const WIDTHS: [u32; 2] = [390, 1440];
const MARKUP: &str = "</details></code><img src=x onerror=alert(1)><script>alert(1)</script> &amp; \"'><!-- \
                      **bold** _it_ ~~no~~ [a](https://a.invalid) ![b](c) `tick` ``` | \\| # @all $x$ \
                      aVeryLongWordThatNoPhoneHasRoomForOnOneLineAndThatMustBeBrokenSomewhereOrOther";
const ELEMENTS: &str = "[...document.querySelectorAll('body *:not(svg *)')].map(it => it.tagName)";

/// A Service's name, an image, a label's value, a ref and a file's name all have this text.
fn saying(text: &str) -> CaseResult {
    let quoted = json!(text).to_string();
    let places = json!({format!("Service/default/{text}"): {"file": text, "line": 7}});
    let spec = format!(r#""spec":{{"places":{places},"filesUrl":"https://forge.invalid/a/","scenario""#);
    edited("selector-has-version", |recording| {
        let recording = ["storefront", "registry.invalid/shop:2", "2.0.0"]
            .iter()
            .fold(recording, |recording, word| recording.replace(&format!("\"{word}\""), &quoted));
        let described = format!("to {}.", &quoted[1..quoted.len() - 1]);
        recording.replacen("to v2.", &described, 1).replacen(r#""spec":{"scenario""#, &spec, 1)
    })
}

fn press(browser: &mut Chromium, key: &str, code: u32, text: &str) {
    for kind in ["keyDown", "keyUp"] {
        let event = json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
        browser.call("Input.dispatchKeyEvent", event);
    }
}

#[test]
fn names_and_values_stay_text_and_fit_at_both_widths_in_light_and_dark() {
    let mut browser = Chromium::start();
    browser.open(&html::case(&saying(MARKUP)));
    browser.middle(".timeline");
    browser.wait_for("document.querySelector('.plot .lane')");
    let mut backgrounds = Vec::new();
    for (width, scheme) in WIDTHS.into_iter().flat_map(|width| [(width, "light"), (width, "dark")]) {
        browser.resize(width);
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        browser.call("Emulation.setEmulatedMedia", features);
        browser.wait_for(&format!(
            "innerWidth === {width} && document.querySelector('.plot .lane')?.getBBox().width < {width}"
        ));
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true, "{width}");
        let visible = "[...document.querySelectorAll('.diff > *, .facts dd, .lanes > *')]\
                       .every(it => it.scrollWidth <= it.clientWidth + 1 && it.getBoundingClientRect().right <= innerWidth)";
        assert_eq!(browser.evaluate(visible), true, "{width}");
        backgrounds.push(browser.evaluate("getComputedStyle(document.body).backgroundColor"));
    }
    assert_ne!(backgrounds[0], backgrounds[1]);
    for part in ["header p", ".findings p b", ".findings a[rel]", ".diff ins", ".release .facts", ".lanes"] {
        assert!(browser.text(part).contains(MARKUP), "{part}: {}", browser.text(part));
    }
    assert_eq!(browser.count(".lanes .down"), 1);
    let link = browser.evaluate("document.querySelector('.findings a[rel]').href").to_string();
    assert!(link.starts_with("\"https://forge.invalid/a/%3C/details") && link.ends_with("#L7\""), "{link}");
    assert_eq!(browser.complaints(), NONE);

    let elements = browser.evaluate(ELEMENTS);
    let mut plain = Chromium::start();
    plain.open(&html::case(&saying("plain")));
    plain.middle(".timeline");
    plain.wait_for("document.querySelector('.plot .lane')");
    assert_eq!(elements, plain.evaluate(ELEMENTS));
}

#[test]
fn names_and_values_stay_text_in_the_summary_once_it_is_rendered() {
    let rendered = |text: &str| {
        let (results, notes) = ([saying(text)], [text.to_owned()]);
        let summary =
            Summary { exit: results[0].exit(), results: &results, notes: &notes, error: Some(text) };
        let (source, mut page) =
            (markdown::summary(&summary), "<!doctype html><meta charset=utf-8>".to_owned());
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        pulldown_cmark::html::push_html(&mut page, Parser::new_ext(&source, options));
        let mut browser = Chromium::start();
        browser.open(&page);
        browser
    };
    let mut browser = rendered(MARKUP);
    for part in ["ul", "pre", "h3 + ul code ~ code", "table", "a", "details pre"] {
        let shown = browser.text(part).replace('\u{2060}', "");
        assert!(shown.contains(MARKUP), "{part}: {shown}");
    }
    assert_eq!(browser.complaints(), NONE);
    assert_eq!(browser.evaluate(ELEMENTS), rendered("plain").evaluate(ELEMENTS));
}

#[test]
fn the_keyboard_leads_from_a_finding_to_its_diff_in_a_folded_release() {
    // The larger page defers what its folds hold.
    for (width, releases, finding) in [(WIDTHS[0], 8, 6), (WIDTHS[1], 60, 7)] {
        let mut browser = Chromium::start();
        browser.open(&html::case(&fleet(releases)));
        browser.resize(width);
        let link = format!("document.querySelectorAll('.findings dd a')[{finding}]");
        let target = format!("document.querySelector({link}.hash)");
        assert_eq!(browser.count(&format!("#release-{finding}:not([open])")), 1);
        browser.evaluate("document.querySelector('nav a').focus()");
        let reached = (0..30).any(|_| {
            press(&mut browser, "Tab", 9, "");
            browser.evaluate(&format!("document.activeElement === {link}")) == true
        });
        assert!(reached);
        press(&mut browser, "Enter", 13, "\r");
        browser.wait_for("document.querySelector(':target ins')?.checkVisibility()");
        browser.wait_for(&format!(
            "{target}.matches(':target') && Math.abs({target}.getBoundingClientRect().top - 700) <= 700"
        ));
        assert!(browser.text(":target").contains(&format!("Service/tenant-{finding}/storefront")));
        assert!(browser.text(":target .diff").contains("spec.selector.version- 1.0.0+ 2.0.0"));
        assert_eq!(browser.complaints(), NONE);
    }
}

#[test]
fn a_deferred_release_opens_with_its_text_intact_with_and_without_javascript() {
    let mut result = fleet(60);
    let markup = format!("</noscript>{MARKUP}");
    result.changes.as_mut().unwrap().releases[50].objects[0].object.clone_from(&markup);
    for is_disabled in [false, true] {
        let mut browser = Chromium::start();
        browser.call("Emulation.setScriptExecutionDisabled", json!({"value": is_disabled}));
        browser.open(&html::case(&result));
        assert_eq!(browser.count("#object-50-0"), u64::from(is_disabled));
        browser.click("#release-50 > summary");
        browser.wait_for("document.querySelector('#object-50-0 ins')?.checkVisibility()");
        assert_eq!((browser.text("#object-50-0 b"), browser.count("img")), (markup.clone(), 0));
        assert_eq!(browser.complaints(), NONE);
    }
}
