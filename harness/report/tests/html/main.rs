//! The HTML pages, as text and in headless Chromium.

mod browser;
mod chromium;
mod pages;
mod samples;
mod upgrade_browser;
mod upgrade_reports;
mod upgrades;
