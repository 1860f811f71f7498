//! Finds, installs, verifies and caches upstream programs.
