"""Run folders. Nothing outside this package knows their files."""
