"""How the work in a git project is going. docs/health.md gives each formula."""
