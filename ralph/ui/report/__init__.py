"""The morning after: one set of facts, shown in the terminal, as Markdown and as a page."""
