"""All uses of Textual's private API. Verified against Textual 8.2.8; pyproject.toml allows its patch releases."""
